// Words and numbers, and putting them on the page as plain text.

const MOST_LISTED = 4;
const TONES = {
  working: "good", committing: "good", running: "good", done: "good",
  "waiting for room": "warn", blocking: "warn", "held up": "warn", "no answer": "warn",
  failed: "bad",
};

export const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
export const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
export const plural = (count, unit) => (count === 1 ? unit : `${unit}s`);
export const counted = (count, unit) => `${whole(count)} ${plural(count, unit)}`;
export const sum = (items, key) => items.reduce((total, each) => total + each[key], 0);
export const byId = (id) => document.getElementById(id);

export function listed(names) {
  const shown = names.length > MOST_LISTED + 1 ? [...names.slice(0, MOST_LISTED), `${names.length - MOST_LISTED} more`] : names;
  return new Intl.ListFormat("en-GB").format(shown);
}

export function duration(seconds) {
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${Math.floor(seconds % 60)} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** A copy of a template, and its parts by name. */
export function instance(template) {
  const element = byId(template).content.firstElementChild.cloneNode(true);
  const parts = [...element.querySelectorAll("[data-part]")].map((part) => [part.dataset.part, part]);
  return { element, ...Object.fromEntries(parts) };
}

/** Text that is the same is left alone, since replacing it would end a selection. */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function writeOrHide(element, text) {
  write(element, text);
  element.hidden = !text;
}

export function badge(element, state) {
  write(element, state);
  element.className = `badge ${TONES[state] ?? "muted"}`;
}
