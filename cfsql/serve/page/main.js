// Shows the screen that the address names, and again whenever the address changes.

import { ask } from "./api.js";
import { fill } from "./dom.js";
import { panelsLoaded } from "./panel.js";
import { addressOf, currentRoute } from "./route.js";
import { itemScreen } from "./screens/item.js";
import { overviewScreen } from "./screens/overview.js";
import { emptyScreen, errorScreen, notFoundScreen } from "./screens/problems.js";
import { tryScreen } from "./screens/try.js";
import { userScreen } from "./screens/user.js";
import { findAnything, searchBox } from "./search.js";

const SCREENS = new Map([
  ["", overviewScreen],
  ["user", userScreen],
  ["item", itemScreen],
  ["try", tryScreen],
]);
/** The old screen stays this long for the new one's answers, so that quick ones do not flicker. */
const PATIENCE_MS = 400;

const main = document.querySelector("main");
let catalog = null;
let latestRoute = null;

/** Read what every screen needs to know, or return null while there are no users. */
async function readCatalog() {
  const [users, facets, scale] = await Promise.all([ask("find_users", { n: 1 }), ask("facets"), ask("scale")]);
  if (!users.length) return null;
  const isCounts = scale === "counts";
  const [dislike, like] = isCounts ? [-1, 1] : scale.split(" to ").map(Number);
  return { facets, scale: { isCounts, like, dislike } };
}

async function build({ screen, args }) {
  try {
    catalog ??= await readCatalog();
    if (!catalog) return emptyScreen(show);
    return await (SCREENS.get(screen) ?? notFoundScreen)(args, catalog);
  } catch (error) {
    return errorScreen(error, show);
  }
}

async function show() {
  const route = currentRoute();
  latestRoute = route;
  main.setAttribute("aria-busy", "true");
  const content = await build(route);
  await Promise.race([panelsLoaded(), new Promise((resolve) => setTimeout(resolve, PATIENCE_MS))]);
  if (route !== latestRoute) return;

  replaceScreen(content);
  main.removeAttribute("aria-busy");
  markCurrentLink(route.screen);
}

/** A new screen starts at its top. When the same one is drawn again, the focus and any typing stay where they were. */
function replaceScreen(content) {
  const focused = document.activeElement;
  const oldTitle = main.querySelector("h1")?.textContent;
  fill(main, content);
  const title = main.querySelector("h1");
  document.title = `${title.textContent} · cfsql`;

  const isFirstScreen = oldTitle === undefined;
  const isSearching = focused.id === "search" && focused.value !== "";
  if (isFirstScreen || isSearching) return;

  const isSameScreen = title.textContent === oldTitle;
  const successor = (isSameScreen && document.getElementById(focused.id)) || title;
  if (successor.type === "search") successor.value = focused.value;
  successor.focus({ preventScroll: true });
  if (!isSameScreen) scrollTo(0, 0);
}

function markCurrentLink(screen) {
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#/${screen}` ? "page" : null;
}

function open({ kind, key }) {
  location.hash = addressOf(kind, kind === "user" ? { user: key } : { movie: key });
}

const search = searchBox({ id: "search", label: "Search items and users", find: findAnything, onPick: open });
document.querySelector("search").append(search);
addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, select")) {
    event.preventDefault();
    search.querySelector("input").focus();
  }
});
addEventListener("hashchange", show);
show();
