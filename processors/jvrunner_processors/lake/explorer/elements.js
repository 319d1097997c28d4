// Builds the page's parts. Text always goes in as text, never as markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Gives `parent` a child for each key, and returns them. Those that it has already stay, and so keep the focus. */
export function showEach(parent, keys, make) {
  const present = new Map([...parent.children].map((child) => [child.key, child]));
  for (const [key, child] of present) if (!keys.includes(key)) child.remove();
  return keys.map((key, n) => {
    const child = present.get(key) ?? Object.assign(make(key), { key });
    if (parent.children[n] !== child) parent.insertBefore(child, parent.children[n] ?? null);
    return child;
  });
}

/** `choices` has pairs of a value and its words. A link may hold another value, which then joins them. */
export function showChoice(select, value, choices, wordsForOther = value) {
  const words = new Map([[value, wordsForOther], ...choices]);
  const values = new Set([...choices.map(([each]) => each), value]);
  showEach(select, [...values], (each) => new Option(words.get(each), each));
  if (select.value !== value) select.value = value;
}

export const asChoices = (values) => values.map((value) => [value, value]);

export const chip = (value) => element("label", {}, element("input", { type: "checkbox", value }), value);

export function say(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
  $(id).hidden = !text;
}

export const counted = (count, unit) => `${count.toLocaleString("en")} ${unit}${count === 1 ? "" : "s"}`;

export const shownValue = (value) => (typeof value === "object" ? JSON.stringify(value) : String(value));
export const numberOf = (value) => (value === null ? null : Number(value.rawJSON ?? value));
