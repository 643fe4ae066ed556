// The first screen: the counts, the activity, what is popular, and some users to start from.

import { ask } from "../api.js";
import { activityChart } from "../chart.js";
import { element, heading } from "../dom.js";
import { emptyBecause, filterBar } from "../filters.js";
import * as format from "../format.js";
import { card, deferred, listPanel } from "../panel.js";
import { currentFilters } from "../route.js";
import { measure, rankedRow, row, userLink } from "../rows.js";
import { chartSql } from "../sql.js";

const TERMS = {
  links: "Liked by the same people",
  two_steps: "Linked through a third item",
  words: "Described like the user’s items",
  borrowed: "Linked from look-alikes of a new item",
  next: "Comes next after the latest items",
  neighbors: "Liked by similar users",
  popular: "Popular",
  hot: "Popular lately",
};

export function overviewScreen(_, { facets }) {
  return [
    heading(null, "Overview"),
    deferred(statusTiles),
    card("Activity", null, deferred(activity)),
    filterBar(facets),
    element("div", { class: "grid three" }, trendingPanel(), popularPanel(), usersPanel()),
    card("Blend", "How much each kind of evidence counts in a score", deferred(blend)),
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

async function blend() {
  const { summary, terms } = await ask("blend");
  const [origin] = summary.split(": ");
  const heaviest = Math.max(...terms.map(({ weight }) => weight));
  const termRow = ({ term, weight }) =>
    row({ name: TERMS[term], end: [format.number(weight), " ", measure(weight / heaviest, `Weight ${weight}`)] });
  return [
    element("p", {}, `The blend is ${origin}.`),
    element("ul", { class: "rows blend" }, terms.map(termRow)),
  ];
}

/** Make the row of a popular item. Until anything is rated, the newest items stand in, with no scores. */
function chartRow(entry, entries) {
  const isUnrated = entry.rank === 1 && entry.score === 0;
  return rankedRow(entry, entries, isUnrated ? "None of these is rated yet. Until anything is, the newest come first." : null);
}

function trendingPanel() {
  return listPanel({
    title: "Trending",
    about: "What draws the most interest lately",
    endpoint: "popular",
    args: { trending: true, ...currentFilters() },
    row: chartRow,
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
    row: chartRow,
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
