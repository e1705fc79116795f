import "./live.js";
import "./clock.js";
import "./complete.js";
import "./editor.js";
import "./zoom.js";

document.getElementById("theme").addEventListener("click", () => {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  document.cookie = `daybook_theme=${root.dataset.theme}; path=/; max-age=31536000; samesite=lax`;
});

document.addEventListener("keydown", (event) => {
  const box = document.getElementById("where") ?? document.getElementById("find");
  if (event.key === "/" && box && !event.ctrlKey && !event.metaKey && !event.target.matches("input, textarea")) {
    event.preventDefault();
    box.focus();
  }
});

// Empty fields would only clutter the URL.
document.addEventListener("formdata", ({ target, formData }) => {
  for (const [name, value] of [...formData]) {
    if (value === "" && target.method === "get") formData.delete(name);
  }
});
