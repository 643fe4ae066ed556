// A panel is a card that asks one endpoint and shows the answer, or why there is none.

import { apiUrl, ask } from "./api.js";
import { element, fill } from "./dom.js";
import { currentFilters } from "./route.js";

const FIRST_ROWS = 10;
const MORE_ROWS = 20;
const MAX_ROWS = 1000;
const loading = new Set();

/** Resolve once the panels that are loading now have their answers. */
export function panelsLoaded() {
  return Promise.allSettled(loading);
}

/** Make a titled card. */
export function card(title, about, ...content) {
  const top = element("header", {}, element("h2", {}, title), about && element("p", { class: "muted" }, about));
  return element("section", { class: "card", "aria-label": title }, top, content);
}

/** Fill an element with what an async function returns, or with its error and a button to try again. */
export function load(target, produce) {
  target.setAttribute("aria-busy", "true");
  const done = produce()
    .catch((error) => failure(error, () => load(target, produce)))
    .then((content) => {
      fill(target, content);
      target.removeAttribute("aria-busy");
      loading.delete(done);
    });
  loading.add(done);
  return done;
}

/** Make an element that shows a placeholder until `produce` has its content. */
export function deferred(produce) {
  const target = element("div", { class: "deferred" });
  load(target, produce);
  return target;
}

/**
 * Make a card with a list that can be made longer.
 *
 * `row(entry, entries)` makes the list item of one entry. `empty` is said when there are none.
 * `sql`, if given, is how an app reads the list from the tables. It has no filters, so a filtered list leaves it out.
 */
export function listPanel({ title, about, endpoint, args, row, empty, sql }) {
  const body = deferred(() => rows(FIRST_ROWS));

  async function rows(n) {
    const entries = await ask(endpoint, { ...args, n });
    const more = element("button", { class: "quiet", onclick: () => showMore(n) }, "Show more");
    return [
      entries.length
        ? element(
            "ol",
            { class: "rows" },
            entries.map((entry) => row(entry, entries)),
          )
        : element("p", { class: "empty" }, empty),
      element("div", { class: "card-end" }, entries.length === n && n < MAX_ROWS && more, howToFetch(n)),
    ];
  }

  async function showMore(shown) {
    await load(body, () => rows(Math.min(shown + MORE_ROWS, MAX_ROWS)));
    const items = body.querySelectorAll(".rows > li");
    items[Math.min(shown, items.length - 1)]?.querySelector("a").focus();
  }

  function howToFetch(n) {
    const showsSql = Boolean(sql) && !Object.keys(currentFilters()).some((name) => name in args);
    return element(
      "details",
      { class: "fetch" },
      element("summary", {}, showsSql ? "Request and SQL" : "Request"),
      code(`curl '${apiUrl(endpoint, { ...args, n })}'`, "request"),
      showsSql && code(sql, "sql"),
    );
  }

  return card(title, about, body);
}

export function code(text, kind = null) {
  return element("pre", { class: kind }, element("code", {}, text));
}

function failure(error, retry) {
  return element(
    "div",
    { class: "notice", role: "alert" },
    element("p", {}, error.message),
    error.isOutage && element("button", { onclick: retry }, "Try again"),
  );
}
