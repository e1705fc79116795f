const mostOffers = 8;
let names = null;

function loadNames(url) {
  names ??= fetch(url).then((response) => response.json()).catch(() => {
    names = null;
    return {};
  });
  return names;
}

// offersFor finds what may replace the word before the caret: an event type where one is compared, or else a path.
function offersFor(before, { paths = [], types = [] }) {
  const type = before.match(/(?:\btype\s*(?:==?|!=|in\s*\((?:\s*"[^"]*"\s*,)*)|\b(?:seen|first|last)\()\s*("[^"]*|)$/i);
  const inText = /["']/.test(before.replace(/"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/g, ""));
  const word = type ? type[1] : before.match(/`?[\p{L}\p{N}_.:]*$/u)[0];
  if (!type && (inText || /^\d/.test(word) || (word === "" && before !== ""))) return { word, offers: [] };
  const bare = (text) => text.replace(/^["`]/, "").toLowerCase();
  const place = (offer) => bare(offer.text).indexOf(bare(word));
  const offers = (type ? types : paths).filter((offer) => place(offer) >= 0).sort((a, b) => place(a) - place(b));
  return { word, offers: offers.some((offer) => offer.text === word) ? [] : offers.slice(0, mostOffers) };
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function addCompletion(input) {
  const list = element("ul", { id: `${input.id}-offers`, role: "listbox", hidden: true });
  let found = { word: "", offers: [] };
  let chosen = -1;
  input.after(list);
  Object.assign(input, { role: "combobox", ariaAutoComplete: "list", ariaExpanded: false });
  input.setAttribute("aria-controls", list.id);

  function draw() {
    list.replaceChildren(...found.offers.map((offer, i) => element("li",
      { id: `${list.id}-${i}`, role: "option", ariaSelected: i === chosen, onclick: () => accept(offer) },
      element("code", {}, offer.text), element("span", { className: "quiet small" }, offer.note))));
    list.hidden = found.offers.length === 0;
    input.ariaExpanded = !list.hidden;
    input.setAttribute("aria-activedescendant", list.children[chosen]?.id ?? "");
  }

  function offer(next) {
    found = next ?? { word: "", offers: [] };
    chosen = -1;
    draw();
  }

  function accept({ text }) {
    input.setRangeText(text, input.selectionStart - found.word.length, input.selectionStart, "end");
    offer(null);
  }

  async function update() {
    const known = await loadNames(input.dataset.names);
    if (document.activeElement === input) offer(offersFor(input.value.slice(0, input.selectionStart), known));
  }

  input.addEventListener("focus", () => loadNames(input.dataset.names));
  input.addEventListener("input", update);
  input.addEventListener("click", update);
  input.addEventListener("blur", () => offer(null));
  list.addEventListener("mousedown", (event) => event.preventDefault()); // or the box would lose focus first
  input.addEventListener("keydown", (event) => {
    const count = found.offers.length;
    if (count === 0) {
      if (event.key === "ArrowDown") update();
    } else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      chosen = (event.key === "ArrowDown" ? chosen + 1 : Math.max(chosen, 0) + count - 1) % count;
      draw();
    } else if ((event.key === "Enter" && chosen >= 0) || (event.key === "Tab" && !event.shiftKey && (found.word || chosen >= 0))) {
      event.preventDefault();
      accept(found.offers[Math.max(chosen, 0)]);
    } else if (["Escape", "ArrowLeft", "ArrowRight", "Home", "End"].includes(event.key)) {
      offer(null);
    }
  });
}

const inputs = [...document.querySelectorAll("input[data-names]")];
inputs.forEach(addCompletion);

// An error's button puts the caret where the fault is. Columns count characters, and carets UTF-16 units.
document.addEventListener("click", ({ target }) => {
  const input = inputs.find((input) => input.value.trim() === target.dataset?.source?.trim());
  if (input) {
    const caret = [...input.value].slice(0, target.dataset.column - 1).join("").length;
    input.focus();
    input.setSelectionRange(caret, caret);
  }
});
