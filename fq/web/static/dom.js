// Putting HTML from the server into the page, without disturbing what the user is doing there.

export const $ = (selector, root = document) => root.querySelector(selector);
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

export function on(type, selector, handle, options) {
  const listener = (event) => {
    const target = event.target.closest?.(selector);
    if (target) handle(target, event);
  };
  document.addEventListener(type, listener, options);
}

export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

// Make `old` like `fresh`, keeping the nodes that match, and with them focus, selection and scrolling.
export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if ((old.hasAttribute("data-keep") && fresh.hasAttribute("data-keep")) || old.isEqualNode(fresh)) return;
  const isUsers = (name) => name === "open" && (old.toggled || old.matches("dialog"));
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name) && !isUsers(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value && !isUsers(name)) old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

export function morphChildren(old, fresh) {
  const wanted = new Set([...fresh.children].map((child) => child.id));
  for (const child of [...old.children]) if (child.id && !wanted.has(child.id)) child.remove();
  const named = new Map([...old.children].map((child) => [child.id, child]));
  let next = old.firstChild;
  for (const node of [...fresh.childNodes]) {
    // Moving a node would take its focus, so what stands before it goes instead.
    const match = node.id ? named.get(node.id) : !next?.id && next;
    if (match && match.nodeName === node.nodeName) {
      while (next !== match && next && !next.id) next = removed(next);
      if (next === match) next = next.nextSibling;
      else old.insertBefore(match, next);
      morph(match, node);
    } else old.insertBefore(node, next);
  }
  while (next) next = removed(next);
}

function removed(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

// Call `change`. An approval that it moves ignores clicks for a moment, since they were aimed at something else.
export function update(change) {
  const places = new Map($$(".approval").map((card) => [card, card.getBoundingClientRect().top]));
  change();
  dispatchEvent(new Event("updated"));
  for (const card of $$(".approval")) {
    if (places.size === 0 || Math.abs(places.get(card) - card.getBoundingClientRect().top) < 8) continue;
    card.classList.add("settling");
    setTimeout(() => card.classList.remove("settling"), 500);
  }
}

let fading;
export function toast(message) {
  clearTimeout(fading);
  $("#toast").textContent = message;
  fading = setTimeout(() => ($("#toast").textContent = ""), 2500 + message.length * 45);
}

export function setTheme(name) {
  document.documentElement.dataset.theme = name;
  localStorage.setItem("theme", name);
  $("meta[name=theme-color]").content = getComputedStyle(document.body).backgroundColor;
}

on("click", "summary", (summary) => (summary.parentElement.toggled = true));
