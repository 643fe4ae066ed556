// Making elements. Strings always become text nodes, so a title that holds markup stays text.

/** Make an element. Attributes named "on…" are listeners. Attributes and children that are null or false are left out. */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else if (isPresent(value)) made.setAttribute(name, value);
  }
  fill(made, ...children);
  return made;
}

/** Replace an element's children. */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter(isPresent));
}

/** Make a thin bar that is filled to a share from 0 to 1. */
export function bar(share) {
  const filled = element("span");
  filled.style.width = `${100 * Math.min(Math.max(share || 0, 0), 1)}%`;
  return element("span", { class: "bar" }, filled);
}

/** Make the top of a screen: a small label, the title, and anything below it. */
export function heading(label, title, ...below) {
  return element(
    "header",
    { class: "heading" },
    label && element("p", { class: "label" }, label),
    element("h1", { tabindex: -1 }, element("bdi", {}, title)),
    below,
  );
}

function isPresent(value) {
  return value !== null && value !== undefined && value !== false;
}
