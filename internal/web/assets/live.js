import { merge } from "./merge.js";

const body = document.body;
let inFlight = null;
let paused = false;
let lost = false;

async function load(url, options) {
  const response = await fetch(url, options);
  if (response.redirected) { // the token has been revoked
    location.assign(response.url);
  } else if (response.status >= 500) {
    throw new Error(response.statusText);
  } else if (response.status !== 204) {
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!page.getElementById("main")) throw new Error(response.statusText);
    options.signal.throwIfAborted();
    document.title = page.title;
    for (const fallback of [body, page].flatMap((root) => [...root.querySelectorAll("noscript")])) fallback.remove();
    merge(body, page.body);
  }
}

// show merges in the page at a URL: first what the server has at once, then the rest.
// It cancels any earlier call, and resolves to whether the server answered.
export async function show(url, options = {}) {
  inFlight?.abort();
  const { signal } = (inFlight = new AbortController());
  try {
    await load(url, { ...options, signal });
    if ("incomplete" in body.dataset) await load(url, { ...options, signal, headers: { "Daybook-Wait": "1" } });
    lost = false;
  } catch {
    if (signal.aborted) return true;
    lost = true;
    for (const note of document.querySelectorAll(".loading")) note.textContent = "The server did not answer. Reload to try again.";
  }
  inFlight = null;
  showState();
  return !lost;
}

function showState() {
  const button = document.getElementById("live");
  if (!button) return;
  button.textContent = paused ? "Paused" : isHeld() ? "Held" : lost ? "Offline" : "Live";
  button.setAttribute("aria-pressed", paused || isHeld());
  button.classList.toggle("lost", lost && !paused);
}

// Rows must not move while someone reads, selects or drags over them.
function isHeld() {
  return !getSelection().isCollapsed || document.querySelector(".tail details[open], .chosen, main a:active, #scrub:active") !== null;
}

// Polling holds no connection open, so any number of tabs work. An unchanged page costs one empty answer,
// and a page that is slow to compute is asked for less often.
async function follow() {
  const started = performance.now();
  if ("live" in body.dataset && !paused && !document.hidden && !inFlight && !isHeld()) {
    await show(location.href, { headers: { "Daybook-Wait": "1", "Daybook-Version": body.dataset.version } });
  }
  showState();
  setTimeout(follow, Math.min(1000 + 4 * (performance.now() - started), 30000));
}

document.addEventListener("click", (event) => {
  if (event.target.id === "live") {
    paused = !paused;
    showState();
  }
});

// The editor completes its own page, since its draft may not be in the URL.
if ("incomplete" in body.dataset && !document.getElementById("editor")) show(location.href, { headers: { "Daybook-Wait": "1" } });
setTimeout(follow, 1000);
