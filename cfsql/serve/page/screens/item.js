// One item: what the catalog says about it, and the lists that start from it.

import { ask } from "../api.js";
import { element, heading } from "../dom.js";
import { emptyBecause, filterBar } from "../filters.js";
import * as format from "../format.js";
import { listPanel } from "../panel.js";
import { addressOf, currentFilters } from "../route.js";
import { rankedRow, wordList } from "../rows.js";
import { similarSql, togetherSql } from "../sql.js";

const WORDS_SHOWN = 12;
const THIN_BELOW = 20;

export async function itemScreen(args, { facets, scale }) {
  const item = await ask("movie", { movie: args.get("movie") });
  return [
    heading(["Item ", element("bdi", {}, item.movie)], format.itemName(item.movie, item.title), details(item, scale)),
    filterBar(facets),
    element(
      "div",
      { class: "grid halves" },
      similarPanel(item),
      togetherPanel(item.movie),
      nextPanel(item.movie, scale),
    ),
  ];
}

function details(item, scale) {
  const mean = format.number(item.mean_rating);
  const facts = [
    item.year,
    item.ratings ? format.counted(item.ratings, "user") : "No ratings yet",
    item.ratings && (scale.isCounts ? `${mean} each on average` : `★ ${mean} on average`),
    item.group && `Group ${item.group}`,
  ];
  const labels = [...item.genres, ...item.tags].map((label) => element("li", {}, element("bdi", {}, label)));
  return [
    element("p", { class: "muted" }, facts.filter(Boolean).join(" · ")),
    item.hidden && element("p", { class: "notice" }, "This item is hidden, so it is in no list."),
    item.description && element("p", { class: "description", dir: "auto" }, item.description),
    labels.length > 0 && element("ul", { class: "chips", "aria-label": "Genres and tags" }, labels),
    item.words.length > 0 &&
      element("p", { class: "words" }, "Linked by these words: ", wordList(item.words.slice(0, WORDS_SHOWN))),
    element("a", { class: "button", href: addressOf("try", { like: item.movie }) }, "Try it as a visitor’s first pick"),
  ];
}

function similarPanel({ movie, ratings, words }) {
  return listPanel({
    title: "Similar",
    about: words.length > 0 && ratings < THIN_BELOW ? "What is described or rated alike" : "What the same people rate alike",
    endpoint: "similar",
    args: { movie, ...currentFilters() },
    row: rankedRow,
    empty: emptyBecause("Nothing is similar yet."),
    sql: similarSql(movie),
  });
}

function togetherPanel(movie) {
  return listPanel({
    title: "Bought with it",
    about: "What shares its baskets or, if it is in none, its users",
    endpoint: "together",
    args: { movie, ...currentFilters() },
    row: rankedRow,
    empty: emptyBecause("Nothing goes with it yet. cfsql refresh links the baskets."),
    sql: togetherSql(movie),
  });
}

function nextPanel(movie, scale) {
  return listPanel({
    title: "Recommended next",
    about: "What a new visitor gets after liking this",
    endpoint: "recommend",
    args: { rated: `${movie}=${scale.like}`, ...currentFilters() },
    row: rankedRow,
    empty: emptyBecause("There is nothing else to recommend."),
  });
}
