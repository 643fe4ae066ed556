// All that a screen shows follows from the address, such as #/user?user=7&genre=Comedy.
// So every link can be shared, and the back button works.

import { queryString } from "./api.js";

/** The arguments that filter lists. They go to the server as they are, and stay on from screen to screen. */
const FILTERS = ["genre", "tag", "years", "varied"];

/** Return the name of the current screen, and its arguments. */
export function currentRoute() {
  const [, screen, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return { screen, args: new URLSearchParams(query) };
}

/** Return the filters that are set, each with a list of values. */
export function currentFilters() {
  const { args } = currentRoute();
  return Object.fromEntries(FILTERS.filter((name) => args.has(name)).map((name) => [name, args.getAll(name)]));
}

/** Return the address of a screen, with the current filters. */
export function addressOf(screen, args = {}) {
  return `#/${screen}${queryString({ ...args, ...currentFilters() })}`;
}

/** Go to the current screen with some arguments replaced. Null removes one. */
export function change(changes) {
  const { screen, args } = currentRoute();
  const kept = Object.fromEntries([...args.keys()].map((name) => [name, args.getAll(name)]));
  location.hash = `#/${screen}${queryString({ ...kept, ...changes })}`;
}

export function clearFilters() {
  change(Object.fromEntries(FILTERS.map((name) => [name, null])));
}
