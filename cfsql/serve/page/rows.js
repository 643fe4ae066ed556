// The rows of lists, and the links in them.

import { ask } from "./api.js";
import { bar, element } from "./dom.js";
import * as format from "./format.js";
import { load } from "./panel.js";
import { addressOf } from "./route.js";

const SHARES_SHOWN = 6;

export function itemLink(movie, title) {
  return element("a", { href: addressOf("item", { movie }) }, element("bdi", {}, format.itemName(movie, title)));
}

export function userLink(user) {
  return element("a", { href: addressOf("user", { user }) }, "User ", element("bdi", {}, user));
}

/** Make a list item: a rank, a name, something at the end of its line, and a note below. */
export function row({ rank, name, end, note }) {
  return element(
    "li",
    {},
    rank && element("span", { class: "rank" }, rank),
    element("div", { class: "name" }, name),
    element("div", { class: "end" }, end),
    note && element("div", { class: "note" }, note),
  );
}

/** Make a bar that is filled to a share from 0 to 1, and tells its figure to the pointer and to screen readers. */
export function measure(share, figure) {
  return element("span", { class: "measure", role: "img", title: figure }, bar(share));
}

/** Make the row of an item in a ranked list, with its score as a bar. */
export function rankedRow(entry, entries, note = null) {
  const end = entries[0].score > 0 && measure(entry.score / entries[0].score, `Score ${format.score(entry.score)}`);
  return row({ rank: entry.rank, name: itemLink(entry.movie, entry.title), end, note });
}

/**
 * Say why an entry of `recommend` is listed: in a few words, and behind "Why?" by the shares of its score.
 * `person` holds the `user` or the `rated` movies that the list was asked for.
 */
export function reasons(entry, person) {
  const body = element("div", { class: "deferred" });
  const explain = async () => [
    shareList(await ask("explain", { ...person, movie: entry.movie })),
    entry.from_users.length > 0 &&
      element("p", {}, "Neighbors behind it: ", withCommas(entry.from_users.map(userLink))),
  ];
  const ontoggle = (event) => event.target.open && load(body, explain);
  return [
    element("p", { class: "reason" }, mainReason(entry)),
    element("details", { class: "why", ontoggle }, element("summary", {}, "Why?"), body),
  ];
}

function mainReason(entry) {
  if (entry.because) return ["Because of ", itemLink(entry.because, entry.because_title)];
  return entry.from_users.length ? "Liked by users with similar taste" : "Popular with everyone";
}

/** Spell the words that link movies. Genres and tags lose the mark of their field. */
export function wordList(words) {
  const distinct = new Set(words.map((word) => word.replace(/^(genre|tag):/, "")));
  return withCommas([...distinct].map((word) => element("bdi", {}, word)));
}

function withCommas(parts) {
  return parts.map((part, place) => [place > 0 && ", ", part]);
}

function shareList(shares) {
  const inFavor = shares.filter((share) => share.contribution > 0);
  if (!inFavor.length) return element("p", {}, "Nothing in the history leads here. It fills up the list.");

  const total = sumOf(inFavor);
  const line = (source, contribution) =>
    element("li", {}, element("span", {}, source), bar(contribution / total), format.percent(contribution / total));
  const rest = inFavor.slice(SHARES_SHOWN);
  return element(
    "ul",
    { class: "shares", "aria-label": "What speaks for it" },
    inFavor.slice(0, SHARES_SHOWN).map((share) => line(sourceOf(share), share.contribution)),
    rest.length > 0 && line(`${format.number(rest.length)} more`, sumOf(rest)),
  );
}

function sumOf(shares) {
  return shares.reduce((sum, share) => sum + share.contribution, 0);
}

function sourceOf(share) {
  const words = share.words.length > 0 && element("span", { class: "muted" }, ", by ", wordList(share.words));
  if (share.movie !== null) return [itemLink(share.movie, share.title), words];
  if (share.user !== null) return [userLink(share.user), ", a neighbor"];
  return "Popular now";
}
