const barAt = (event) => event.target.closest?.(".bars a");
const barsBeside = (bar) => [...bar.parentNode.children];
let anchor = null;

function between(a, b) {
  const bars = barsBeside(a);
  const ends = [bars.indexOf(a), bars.indexOf(b)];
  return bars.slice(Math.min(...ends), Math.max(...ends) + 1);
}

function choose(bars) {
  for (const bar of document.querySelectorAll(".chosen")) bar.classList.remove("chosen");
  for (const bar of bars) bar.classList.add("chosen");
}

document.addEventListener("pointerdown", (event) => {
  anchor = event.button === 0 ? barAt(event) : null;
});

document.addEventListener("pointerover", (event) => {
  if (anchor && barAt(event)) choose(between(anchor, barAt(event)));
});

document.addEventListener("dragstart", (event) => {
  if (barAt(event)) event.preventDefault();
});

for (const end of ["pointerup", "pointercancel"]) {
  document.addEventListener(end, () => {
    const chosen = [...document.querySelectorAll(".chosen")];
    anchor = null;
    choose([]);
    if (chosen.length > 1 && end === "pointerup") {
      const url = new URL(chosen[0].getAttribute("href"), location.href);
      url.searchParams.set("until", chosen.at(-1).dataset.until);
      location.assign(url);
    }
  });
}

// The chart is one stop for Tab, and arrows move within it.
document.addEventListener("keydown", (event) => {
  const bar = barAt(event);
  const next = bar && {
    ArrowLeft: bar.previousElementSibling, ArrowRight: bar.nextElementSibling, Home: barsBeside(bar)[0], End: barsBeside(bar).at(-1),
  }[event.key];
  if (next && !event.altKey && !event.metaKey) {
    event.preventDefault();
    next.focus();
  }
});
