// Asking the server.

/** A request that failed. `isOutage` tells one that may pass by itself. */
export class ApiError extends Error {
  constructor(message, status, isOutage) {
    super(message);
    this.status = status;
    this.isOutage = isOutage;
  }
}

/** Spell arguments as a query string. A list repeats its name, and what is null or undefined is left out. */
export function queryString(args) {
  const query = new URLSearchParams();
  for (const [name, values] of Object.entries(args)) {
    for (const value of [values ?? []].flat()) query.append(name, value);
  }
  return query.size ? `?${query}` : "";
}

/** Return an endpoint's address. It is relative to the page, which may be mounted below another app. */
export function apiUrl(endpoint, args = {}) {
  const url = new URL(`api/${endpoint}${queryString(args)}`, location.href);
  url.username = "";
  url.password = "";
  return url.href;
}

/** Fetch an endpoint's JSON, or throw an ApiError. */
export async function ask(endpoint, args) {
  let response;
  try {
    response = await fetch(apiUrl(endpoint, args));
  } catch {
    throw new ApiError("The server does not answer. Check that cfsql serve is still running.", 0, true);
  }
  if (response.ok) return response.json();

  const body = await response.json().catch(() => ({ detail: `The server failed with status ${response.status}.` }));
  throw new ApiError(body.detail, response.status, response.headers.has("Retry-After"));
}
