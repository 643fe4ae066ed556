// The screens for when there is nothing to show. Each says what to do.

import { element, heading } from "../dom.js";
import { code } from "../panel.js";

export function emptyScreen(retry) {
  return problem("There are no ratings yet", howToStart(), retryButton(retry));
}

export function notFoundScreen() {
  return notFound("This link leads to no screen.");
}

export function errorScreen(error, retry) {
  const said = element("p", { class: "notice", role: "alert" }, error.message);
  if (error.isOutage) return problem("The data is out of reach", said, retryButton(retry));
  if (error.status === 503) {
    // Other causes, such as a missing grant or an old revision, name a cure of their own.
    const isMissing = error.message.includes("run cfsql import");
    return problem("The database is not ready", said, isMissing && howToStart(), retryButton(retry));
  }
  if (error.status === 404) return notFound("This user or item is not in the database. It may have been removed.");
  return problem("This cannot be shown", said, overviewLink());
}

function notFound(explanation) {
  return problem("Not found", element("p", {}, `${explanation} Search above for a title or a key.`), overviewLink());
}

function problem(title, ...content) {
  return element("div", { class: "problem card" }, heading(null, title), content);
}

function howToStart() {
  return [
    element("p", {}, "To start, import your ratings, orders or events and make the lists. In a terminal:"),
    code("cfsql import ratings.csv\ncfsql refresh"),
    element("p", { class: "muted" }, "Give both the same --db as cfsql serve."),
  ];
}

function retryButton(retry) {
  return element("button", { onclick: retry }, "Look again");
}

function overviewLink() {
  return element("a", { class: "button", href: "#/" }, "Go to the overview");
}
