// "Try it": like and dislike a few items, and watch a new visitor's list change. The picks are in the address alone.

import { ask } from "../api.js";
import { element, heading } from "../dom.js";
import { emptyBecause, filterBar } from "../filters.js";
import * as format from "../format.js";
import { card, deferred, listPanel } from "../panel.js";
import { change, currentFilters, currentRoute } from "../route.js";
import { itemLink, reasons, row } from "../rows.js";
import { findItems, searchBox } from "../search.js";

const VERDICTS = { like: "Like", dislike: "Dislike" };

export function tryScreen(args, { facets, scale }) {
  const picks = Object.keys(VERDICTS).flatMap((verdict) => args.getAll(verdict).map((movie) => ({ movie, verdict })));
  const intro = "Be a new visitor: pick a few items, and watch the list change. Nothing is stored.";
  return [
    heading(null, "Try it", element("p", { class: "muted" }, intro)),
    filterBar(facets),
    element("div", { class: "grid picks-first" }, picksCard(picks), visitorPanel(picks, scale)),
  ];
}

/** Like or dislike an item, or with null take it out of the picks. */
function judge(movie, verdict) {
  const { args } = currentRoute();
  const changes = {};
  for (const name of Object.keys(VERDICTS)) {
    changes[name] = args.getAll(name).filter((other) => other !== movie);
  }
  changes[verdict]?.push(movie);
  change(changes);
}

/** `place` names the buttons, so that the focus stays where it was when the list changes. */
function verdictButtons(movie, title, place, current = null) {
  return Object.entries(VERDICTS).map(([verdict, label]) =>
    element(
      "button",
      {
        id: `${verdict}-${place}`,
        class: verdict,
        "aria-label": `${label} ${format.itemName(movie, title)}`,
        "aria-pressed": String(verdict === current),
        onclick: () => judge(movie, verdict === current ? null : verdict),
      },
      label,
    ),
  );
}

function picksCard(picks) {
  const search = searchBox({
    id: "pick",
    label: "Add an item you like",
    find: findItems,
    onPick: ({ key }) => judge(key, "like"),
  });
  if (!picks.length) {
    const hint = element("p", { class: "empty" }, "Search for an item, or like one in the list.");
    return card("Your picks", null, search, hint);
  }
  const rows = deferred(async () => element("ul", { class: "rows" }, await Promise.all(picks.map(pickRow))));
  const startOver = () => change({ like: null, dislike: null });
  const end = element(
    "div",
    { class: "card-end" },
    element("button", { class: "quiet", onclick: startOver }, "Start over"),
  );
  return card("Your picks", "Press a choice again to take it back", search, rows, end);
}

async function pickRow({ movie, verdict }, place) {
  // An item of an old link may be gone. It still needs a row, by which it can be taken out.
  const { title } = await ask("movie", { movie }).catch(() => ({ title: null }));
  return row({ name: itemLink(movie, title), end: verdictButtons(movie, title, `pick-${place}`, verdict) });
}

function visitorPanel(picks, scale) {
  const rated = picks.map(({ movie, verdict }) => `${movie}=${scale[verdict]}`);
  const shownBefore = new Set([...document.querySelectorAll("[data-listed]")].map((item) => item.dataset.listed));

  function entryRow(entry) {
    const isNew = shownBefore.size > 0 && !shownBefore.has(entry.movie);
    const made = row({
      rank: entry.rank,
      name: [itemLink(entry.movie, entry.title), isNew && element("span", { class: "new" }, "new")],
      end: verdictButtons(entry.movie, entry.title, entry.rank),
      note: picks.length > 0 && reasons(entry, { rated }),
    });
    made.dataset.listed = entry.movie;
    return made;
  }

  return listPanel({
    title: "Your list",
    about: picks.length
      ? `From your ${format.counted(picks.length, "pick")}`
      : "What is trending, until you pick something",
    endpoint: "recommend",
    args: { ...(picks.length ? { rated } : { or_trending: true }), ...currentFilters() },
    row: entryRow,
    empty: emptyBecause("There is nothing left to recommend."),
  });
}
