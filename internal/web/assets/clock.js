import { show } from "./live.js";

const slider = document.getElementById("scrub");
const box = document.getElementById("as-of");

// Swedish happens to spell times as the server reads them.
const spell = (seconds) => new Date(seconds * 1000).toLocaleString("sv-SE", { timeZone: document.body.dataset.zone });

slider?.addEventListener("input", () => {
  const atEnd = slider.max - slider.value <= (slider.max - slider.min) / 1000;
  box.value = atEnd ? "" : spell(Math.ceil(slider.value));
});

slider?.addEventListener("change", () => {
  const url = new URL(location.pathname, location.href);
  url.search = new URLSearchParams(new FormData(slider.form));
  history.replaceState(null, "", url);
  show(url);
});
