// One user: their list with its reasons, their history, and their neighbors.

import { ask } from "../api.js";
import { element, heading } from "../dom.js";
import { emptyBecause, filterBar } from "../filters.js";
import * as format from "../format.js";
import { listPanel } from "../panel.js";
import { currentFilters } from "../route.js";
import { itemLink, measure, rankedRow, reasons, row, userLink } from "../rows.js";
import { historySql, storedListSql } from "../sql.js";

export async function userScreen(args, { facets, scale }) {
  const user = args.get("user");
  const [latest] = await ask("history", { user, n: 1 });
  const lastSeen =
    latest?.rated_at && element("p", { class: "muted" }, `Last active on ${format.day(latest.rated_at)}`);
  return [
    heading(null, `User ${user}`, lastSeen),
    filterBar(facets),
    element(
      "div",
      { class: "grid two" },
      recommendedPanel(user),
      element("div", { class: "stack" }, historyPanel(user, scale), neighborsPanel(user)),
    ),
  ];
}

function recommendedPanel(user) {
  return listPanel({
    title: "Recommended",
    about: "Their list, from the ratings as they are now",
    endpoint: "recommend",
    args: { user, ...currentFilters() },
    row: (entry, entries) => rankedRow(entry, entries, reasons(entry, { user })),
    empty: emptyBecause("There is nothing left to recommend."),
    sql: storedListSql(user),
  });
}

function historyPanel(user, scale) {
  return listPanel({
    title: "History",
    about: "What they had, the latest first",
    endpoint: "history",
    args: { user },
    row: (past) =>
      row({
        name: itemLink(past.movie, past.title),
        end: [
          past.rated_at && element("time", { datetime: past.rated_at }, format.day(past.rated_at)),
          element("span", { class: "rating" }, format.rating(past.rating, scale)),
        ],
      }),
    empty: "They have rated nothing yet.",
    sql: historySql(user),
  });
}

function neighborsPanel(user) {
  return listPanel({
    title: "Neighbors",
    about: "The users with the most similar taste",
    endpoint: "neighbors",
    args: { user },
    row: (neighbor, neighbors) =>
      row({
        name: userLink(neighbor.user),
        end: [
          `${format.number(neighbor.overlap)} in common`,
          measure(neighbor.similarity / neighbors[0].similarity, `Similarity ${format.score(neighbor.similarity)}`),
        ],
      }),
    empty: "Nobody shares an item with them yet.",
  });
}
