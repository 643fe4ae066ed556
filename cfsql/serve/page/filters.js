// The controls that filter every list on a screen. The names of the filters are in route.js.

import { element } from "./dom.js";
import { change, clearFilters, currentFilters } from "./route.js";

/** Make the controls. A filter that the catalog has no values for gets none. */
export function filterBar(facets) {
  const filters = currentFilters();
  return element(
    "div",
    { class: "filters", role: "group", "aria-label": "Filters" },
    labelFilter("genre", "Genre", facets.genres, filters.genre),
    labelFilter("tag", "Tag", facets.tags, filters.tag),
    yearsFilter(facets.years, filters.years),
    variedFilter(filters.varied),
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

function labelFilter(name, caption, labels, chosen = []) {
  const offered = [...new Set([...labels, ...chosen])].sort((a, b) => a.localeCompare(b));
  if (!offered.length) return null;
  return field(
    caption,
    dropDown(name, offered, chosen[0], (label) => change({ [name]: label || null })),
  );
}

/** Neither end offers a year that would put it on the wrong side of the other. */
function yearsFilter(years, [span] = [".."]) {
  if (years.length < 2) return null;
  const [from, to = from] = span.split("..");
  const choose = (start, end) => change({ years: start || end ? `${start}..${end}` : null });
  const starts = years.filter((year) => !to || year <= Number(to));
  const ends = years.filter((year) => year >= Number(from));
  return [
    field(
      "From year",
      dropDown("from", starts, from, (year) => choose(year, to)),
    ),
    field(
      "To year",
      dropDown("to", ends, to, (year) => choose(from, year)),
    ),
  ];
}

function variedFilter([varied] = []) {
  const box = element("input", {
    id: "filter-varied",
    type: "checkbox",
    checked: varied === "true",
    onchange: () => change({ varied: box.checked || null }),
  });
  return element("label", { class: "check", title: "Pass over items that are very like one above them" }, box, "Varied");
}

/** `onChoose` gets the chosen value, which is empty for "Any". */
function dropDown(name, values, chosen, onChoose) {
  const select = element(
    "select",
    { id: `filter-${name}`, onchange: () => onChoose(select.value) },
    element("option", { value: "" }, "Any"),
    values.map((value) => element("option", { value }, value)),
  );
  select.value = chosen ?? "";
  return select;
}

function field(caption, control) {
  return element("div", { class: "field" }, element("label", { for: control.id }, caption), control);
}
