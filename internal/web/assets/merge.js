// merge makes a node like another, in place, so that focus, selection, typed text and
// open rows all survive. Children are matched by id, or else by position. One with
// data-keep belongs to a script, and is left alone.
export function merge(node, wanted) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== wanted.nodeValue) node.nodeValue = wanted.nodeValue;
    return;
  }
  // A box that completes has attributes and a list that only its script knows.
  if (node.matches("[data-keep], .combo")) return;
  if (wanted.hasAttribute("data-pending")) {
    node.classList.add("stale");
    return;
  }
  for (const { name } of [...node.attributes]) {
    if (name !== "open" && !wanted.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  mergeChildren(node, wanted);
}

function mergeChildren(parent, wanted) {
  const children = [...wanted.childNodes];
  const wantedIds = new Set(children.map((child) => child.id));
  const byId = new Map();
  for (const child of [...parent.children].filter((child) => child.id)) {
    if (wantedIds.has(child.id)) byId.set(child.id, child);
    else child.remove();
  }
  let next = parent.firstChild;
  for (const child of children) {
    // Text that is left over from a part that has gone must not put the elements out of step.
    while (child.nodeType === Node.ELEMENT_NODE && next?.nodeType === Node.TEXT_NODE) next = drop(next);
    let match = byId.get(child.id);
    if (match) {
      // Moving the match instead would take its focus away.
      while (next && next !== match && !next.id) next = drop(next);
    } else if (!child.id && !next?.id && next?.nodeName === child.nodeName) {
      match = next;
    }
    if (match) merge(match, child);
    else if (byId.size > 0 && child.matches?.("li[id], tr[id], details[id]")) child.classList.add("fresh");
    if (match && match === next) next = next.nextSibling;
    else parent.insertBefore(match ?? child, next);
  }
  while (next) next = drop(next);
}

function drop(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}
