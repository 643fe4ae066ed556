// The first screen: the counts, the activity, what is popular, and some users to start from.

import { ask } from "../api.js";
import { activityChart } from "../chart.js";
import { element, heading } from "../dom.js";
import { emptyBecause, filterBar } from "../filters.js";
import * as format from "../format.js";
import { card, deferred, listPanel } from "../panel.js";
import { currentFilters } from "../route.js";
import { rankedRow, row, userLink } from "../rows.js";
import { chartSql } from "../sql.js";

export function overviewScreen(_, { facets }) {
  return [
    heading(null, "Overview"),
    deferred(statusTiles),
    card("Activity", null, deferred(activity)),
    filterBar(facets),
    element("div", { class: "grid three" }, trendingPanel(), popularPanel(), usersPanel()),
  ];
}

async function statusTiles() {
  const [status] = await ask("status");
  const newest = status.newest_list ? `as of ${format.day(status.newest_list)}` : "none yet";
  const refresh = () => ["run ", element("code", {}, "cfsql refresh")];
  return [
    status.problem && element("p", { class: "notice", role: "alert" }, `The database needs repair: ${status.problem}.`),
    !status.lists && element("p", { class: "notice" }, "For better lists and for trends, ", refresh(), "."),
    element(
      "dl",
      { class: "tiles" },
      tile("Users", status.users),
      tile("Items", status.movies, status.hidden > 0 && `${format.number(status.hidden)} hidden`),
      tile("Ratings", status.ratings, status.scale === "counts" ? "as counts" : `from ${status.scale}`),
      tile("Stored lists", status.lists, newest),
      tile("Lists due", status.due, status.due ? refresh() : "all up to date", status.due ? "due" : "fresh"),
    ),
  ];
}

function tile(name, count, note = null, state = null) {
  return element(
    "div",
    { class: state },
    element("dt", {}, name),
    element("dd", { class: "count" }, format.number(count)),
    note && element("dd", { class: "muted" }, note),
  );
}

async function activity() {
  const days = await ask("activity");
  return days.length ? activityChart(days) : element("p", { class: "empty" }, "The ratings have no times.");
}

function trendingPanel() {
  return listPanel({
    title: "Trending",
    about: "What draws the most interest lately",
    endpoint: "popular",
    args: { trending: true, ...currentFilters() },
    row: rankedRow,
    empty: emptyBecause("Nothing has been rated yet."),
    sql: chartSql("trending_movies"),
  });
}

function popularPanel() {
  return listPanel({
    title: "Popular",
    about: "The favorites of all time",
    endpoint: "popular",
    args: currentFilters(),
    row: rankedRow,
    empty: emptyBecause("Nothing has been rated yet."),
    sql: chartSql("popular_movies"),
  });
}

function usersPanel() {
  return listPanel({
    title: "Users",
    about: "Open one to see their list",
    endpoint: "find_users",
    row: ({ key, ratings }) => row({ name: userLink(key), end: format.counted(ratings, "item") }),
    empty: "There are no users yet.",
  });
}
