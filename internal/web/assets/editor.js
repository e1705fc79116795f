import { show } from "./live.js";

// Proxies refuse URLs that are much longer.
const longestURL = 7000;
const form = document.getElementById("editor");
const draft = document.getElementById("draft");
const gutter = document.getElementById("gutter");
let timer = 0;
let onlyHere = false; // the draft is in no URL, so leaving would lose it

function numberLines() {
  gutter.textContent = draft.value.split("\n").map((_, i) => i + 1).join("\n");
  gutter.scrollTop = draft.scrollTop;
}

async function compare() {
  const fields = new URLSearchParams(new FormData(form));
  if (!(await show(form.action, { method: "POST", body: fields }))) {
    document.querySelector(".lint").replaceChildren(Object.assign(document.createElement("li"), {
      className: "problem", textContent: "The server did not answer, so this draft has not been checked.",
    }));
  }
}

function remember() {
  const url = `${form.action}?${new URLSearchParams(new FormData(form))}`;
  onlyHere = url.length > longestURL;
  history.replaceState(null, "", onlyHere ? form.action : url);
}

if (form) {
  numberLines();
  if ("incomplete" in document.body.dataset) compare();
  draft.addEventListener("scroll", () => { gutter.scrollTop = draft.scrollTop; });
  draft.addEventListener("input", () => {
    numberLines();
    onlyHere = true;
    clearTimeout(timer);
    timer = setTimeout(() => {
      document.getElementById("outcome").replaceChildren();
      remember();
      compare();
    }, 350);
  });
  form.addEventListener("submit", () => {
    clearTimeout(timer);
    onlyHere = false;
  });
  addEventListener("beforeunload", (event) => {
    if (onlyHere) event.preventDefault();
  });
  document.addEventListener("click", ({ target }) => {
    const { line, column } = target.dataset ?? {};
    if (!line) return;
    const lines = draft.value.split("\n");
    const caret = [...lines.slice(0, line - 1), [...(lines[line - 1] ?? "")].slice(0, column - 1).join("")].join("\n").length;
    draft.focus();
    draft.setSelectionRange(caret, caret);
    draft.scrollTop = (line - 5) * parseFloat(getComputedStyle(draft).lineHeight);
  });
}
