// Spelling numbers, dates and names.

export const number = new Intl.NumberFormat("en", { maximumFractionDigits: 2 }).format;
export const percent = new Intl.NumberFormat("en", { style: "percent" }).format;
const threeDigits = new Intl.NumberFormat("en", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 }).format;
const days = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeZone: "UTC" });

export function score(value) {
  return Math.abs(value) >= 100 ? number(Math.round(value)) : threeDigits(value);
}

export function day(time) {
  return days.format(new Date(time));
}

export function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** Spell a rating as stars, or as a quantity where the database holds counts. */
export function rating(value, scale) {
  return scale.isCounts ? `× ${number(value)}` : `★ ${number(value)}`;
}

export function itemName(key, title) {
  return title || `Item ${key}`;
}
