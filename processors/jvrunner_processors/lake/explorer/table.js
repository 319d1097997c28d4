// One page of rows.

import { $, element, shownTime, shownValue } from "./elements.js";
import { PAGE_ROWS } from "./questions.js";

/** `total` counts the rows that were selected. `buckets` says what the page holds instead of them, if so. */
export function showTable(page, view, total, buckets) {
  const descending = view.order === "DESC";
  const found = Object.entries(page.data)
    .flatMap(([key, { rows }]) => rows.map(([time, ...values]) => ({ time, key, values })))
    .sort((one, other) => (descending ? other.time - one.time : one.time - other.time));
  const rows = found.slice(0, PAGE_ROWS);
  const [time, ...headers] = page.headers;
  const classes = headers.map((_, n) => (rows.some(({ values }) => isNumeric(values[n])) ? "number" : ""));
  const grouped = (cell) => (page.groupingTags ? [cell] : []);

  // The first heading stays, as its button may have the focus.
  const first = $("order").parentElement;
  first.ariaSort = descending ? "descending" : "ascending";
  $("order").textContent = `${time} (UTC) ${descending ? "↓" : "↑"}`;
  while (first.nextSibling) first.nextSibling.remove();
  first.after(
    ...grouped(element("th", {}, "group")),
    ...headers.map((header, n) => element("th", { className: classes[n] }, header)),
  );
  const body = rows.map(({ time, key, values }) =>
    element("tr", {}, cell(shownTime(time)), ...grouped(cell(key)), ...values.map((v, n) => cell(v, classes[n], page))),
  );
  $("table").tBodies[0].replaceChildren(...body);

  const skipped = view.page * PAGE_ROWS;
  const [from, to, all] = [skipped + 1, skipped + rows.length, total].map((n) => n.toLocaleString("en"));
  const position = buckets ? `${buckets}, rows ${from} to ${to}` : `Rows ${from} to ${to} of ${all}`;
  $("position").textContent = rows.length ? position : "There are no rows on this page";
  $("previous").disabled = skipped === 0;
  $("next").disabled = found.length <= PAGE_ROWS;
}

const isNumeric = (value) => typeof value === "number" || JSON.isRawJSON?.(value);

function cell(value, className = "", page = {}) {
  if (value === null) return element("td", { className: `${className} muted`, title: "null" }, "–");
  const text = Array.isArray(value) ? `[${value.map(shownValue).join(", ")}]` : shownValue(value);
  const rounded = page.interval && typeof value === "number" && !Number.isInteger(value);
  return element("td", { className, title: text }, rounded ? String(Number(value.toPrecision(7))) : text);
}
