// A search box that suggests as one types. Arrows move through the suggestions, Enter picks one, and Escape closes them.

import { ask } from "./api.js";
import { element, fill } from "./dom.js";
import * as format from "./format.js";

const PAUSE_MS = 120;
const MAX_TEXT = 500;

/** Suggest items: one whose key is the text, then those with such a title, then those whose key starts so. */
export async function findItems(text) {
  const [byKey, byTitle] = await Promise.all([
    ask("find_movies", { prefix: text, n: 3 }),
    ask("search", { text, n: 7 }),
  ]);
  const titles = new Map([
    ...byKey.filter(({ key }) => key === text).map(({ key, title }) => [key, title]),
    ...byTitle.map(({ movie, title }) => [movie, title]),
    ...byKey.map(({ key, title }) => [key, title]),
  ]);
  return [...titles].map(([key, title]) => ({ kind: "item", key, name: format.itemName(key, title), note: key }));
}

/** Suggest users and items. A user whose key is the whole text comes first. */
export async function findAnything(text) {
  const [found, items] = await Promise.all([ask("find_users", { prefix: text, n: 3 }), findItems(text)]);
  const users = found.map(({ key, ratings }) => ({
    kind: "user",
    key,
    name: `User ${key}`,
    note: format.counted(ratings, "item"),
  }));
  return [...users.filter(({ key }) => key === text), ...items, ...users.filter(({ key }) => key !== text)];
}

/** Make the box. `find(text)` gives the suggestions, and `onPick` gets the one that is chosen. */
export function searchBox({ id, label, find, onPick }) {
  const list = element("ul", { id: `${id}-list`, role: "listbox", "aria-label": "Suggestions" });
  const message = element("p", { role: "status" });
  // Pressing the mouse on a suggestion would otherwise blur the input, and so close the list before the click.
  const popup = element("div", { class: "popup", onmousedown: (event) => event.preventDefault() }, list, message);
  const input = element("input", {
    id,
    type: "search",
    role: "combobox",
    placeholder: label,
    maxlength: MAX_TEXT,
    autocomplete: "off",
    spellcheck: "false",
    "aria-label": label,
    "aria-controls": list.id,
    oninput: suggestSoon,
    onfocus: suggestSoon,
    onblur: close,
    onkeydown: handleKey,
  });
  let suggestions = [];
  let suggestedFor = null;
  let active = 0;
  let timer;

  function suggestSoon() {
    clearTimeout(timer);
    if (input.value.trim()) timer = setTimeout(suggest, PAUSE_MS);
    else close();
  }

  async function suggest() {
    const text = input.value.trim();
    let found = [];
    let remark = "Nothing matches.";
    try {
      found = await find(text);
    } catch (error) {
      remark = error.message;
    }
    const isOutdated = text !== input.value.trim() || document.activeElement !== input;
    if (!isOutdated) open(text, found, remark);
  }

  function open(text, found, remarkIfNone) {
    suggestions = found;
    suggestedFor = text;
    fill(list, found.map(option));
    fill(message, !found.length && remarkIfNone);
    popup.hidden = false;
    input.ariaExpanded = "true";
    if (found.length) activate(0);
  }

  function close() {
    clearTimeout(timer);
    suggestions = [];
    suggestedFor = null;
    popup.hidden = true;
    input.ariaExpanded = "false";
    input.removeAttribute("aria-activedescendant");
  }

  function option(suggestion, place) {
    return element(
      "li",
      { id: `${id}-${place}`, role: "option", onclick: () => pick(suggestion) },
      element("bdi", {}, suggestion.name),
      element("bdi", { class: "muted" }, suggestion.note),
    );
  }

  function activate(place) {
    active = (place + suggestions.length) % suggestions.length;
    for (const item of list.children) item.ariaSelected = String(item === list.children[active]);
    input.setAttribute("aria-activedescendant", list.children[active].id);
    list.children[active].scrollIntoView({ block: "nearest" });
  }

  function pick(suggestion) {
    input.value = "";
    close();
    onPick(suggestion);
  }

  /** Enter may come before the suggestions for the last letters have. */
  async function pickActive() {
    clearTimeout(timer);
    if (suggestedFor !== input.value.trim()) await suggest();
    if (suggestedFor === input.value.trim() && suggestions.length) pick(suggestions[active]);
  }

  function handleKey(event) {
    if (event.isComposing) return;
    if (event.key === "Escape" && !popup.hidden) close();
    else if (event.key === "Enter" && input.value.trim()) pickActive();
    else if (event.key === "ArrowDown" && suggestions.length) activate(active + 1);
    else if (event.key === "ArrowUp" && suggestions.length) activate(active - 1);
    else return;
    event.preventDefault();
  }

  close();
  return element("div", { class: "search" }, input, popup);
}
