// The controls that filter every list on a screen. The names of the filters are in route.js.

import { element } from "./dom.js";
import { change, clearFilters, currentFilters } from "./route.js";

/** Make the controls for those filters that the catalog has values for. */
export function filterBar(facets) {
  const filters = currentFilters();
  return element(
    "div",
    { class: "filters", role: "group", "aria-label": "Filters" },
    choice("genre", "Genre", facets.genres, filters.genre),
    isFiltered() && element("button", { class: "quiet", onclick: clearFilters }, "Clear filters"),
  );
}

export function isFiltered() {
  return Object.keys(currentFilters()).length > 0;
}

/** Say why a list is empty: because of the filters if there are any, or else for this reason. */
export function emptyBecause(reason) {
  return isFiltered() ? "Nothing passes these filters." : reason;
}

function choice(name, label, values, chosen = []) {
  const offered = [...new Set([...values, ...chosen])].sort((a, b) => a.localeCompare(b));
  if (!offered.length) return null;

  const select = element(
    "select",
    { id: `filter-${name}`, onchange: () => change({ [name]: select.value || null }) },
    element("option", { value: "" }, "Any"),
    offered.map((value) => element("option", { value }, value)),
  );
  select.value = chosen[0] ?? "";
  return element("div", { class: "field" }, element("label", { for: select.id }, label), select);
}
