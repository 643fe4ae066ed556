// The chart of activity: a column for each day, week, month, quarter or year, whichever is the finest that fits.

import { element } from "./dom.js";
import * as format from "./format.js";

const MAX_COLUMNS = 110;
const DAY_MS = 86_400_000;
const FIRST_MONDAY = Date.UTC(1970, 0, 5);
const months = new Intl.DateTimeFormat("en", { month: "short", year: "numeric", timeZone: "UTC" });

/** Each period numbers a date with `indexOf`, and spells such a number with `label`. */
const PERIODS = [
  {
    name: "day",
    indexOf: (date) => Math.floor(date / DAY_MS),
    label: (index) => format.day(index * DAY_MS),
  },
  {
    name: "week",
    indexOf: (date) => Math.floor((date - FIRST_MONDAY) / (7 * DAY_MS)),
    label: (index) => format.day(FIRST_MONDAY + index * 7 * DAY_MS),
  },
  {
    name: "month",
    indexOf: (date) => 12 * date.getUTCFullYear() + date.getUTCMonth(),
    label: (index) => months.format(Date.UTC(Math.floor(index / 12), index % 12)),
  },
  {
    name: "quarter",
    indexOf: (date) => 4 * date.getUTCFullYear() + Math.floor(date.getUTCMonth() / 3),
    label: (index) => `Q${(index % 4) + 1} ${Math.floor(index / 4)}`,
  },
  {
    name: "year",
    indexOf: (date) => date.getUTCFullYear(),
    label: String,
  },
];

/** Make the chart from the answer of `activity`, which must have at least one day. */
export function activityChart(days) {
  const { period, columns } = inColumns(days);
  const peak = columns.reduce((best, column) => (column.ratings > best.ratings ? column : best));
  const describe = (column) => `${column.label}: ${format.counted(column.ratings, "rating")}`;
  const summary = `The busiest ${period.name} was ${describe(peak)}`;
  const caption = element("figcaption", { class: "muted" }, summary);

  function draw(column) {
    const filled = element("span");
    filled.style.height = `${(100 * column.ratings) / peak.ratings}%`;
    return element("div", { onpointerenter: () => caption.replaceChildren(describe(column)) }, filled);
  }

  const name = `Ratings by ${period.name}`;
  const onmouseleave = () => caption.replaceChildren(summary);
  const labeled = new Set([columns[0], columns[Math.floor(columns.length / 2)], columns.at(-1)]);
  return element(
    "figure",
    { class: "chart" },
    element("div", { class: "columns", role: "img", "aria-label": name, onmouseleave }, columns.map(draw)),
    element(
      "div",
      { class: "axis muted" },
      [...labeled].map((column) => element("span", {}, column.label)),
    ),
    caption,
  );
}

function inColumns(days) {
  const first = new Date(days[0].day);
  const last = new Date(days.at(-1).day);
  const lengthIn = (period) => period.indexOf(last) - period.indexOf(first) + 1;
  const period = PERIODS.find((each) => lengthIn(each) <= MAX_COLUMNS) ?? PERIODS.at(-1);

  const start = period.indexOf(first);
  const columns = Array.from({ length: lengthIn(period) }, (_, place) => ({
    label: period.label(start + place),
    ratings: 0,
  }));
  for (const { day, ratings } of days) columns[period.indexOf(new Date(day)) - start].ratings += ratings;
  return { period, columns };
}
