// One page of rows.

import { $, element, shownValue } from "./elements.js";
import { PAGE_ROWS } from "./questions.js";
import { shownTime } from "./times.js";

/** `total` counts the rows that were selected. `buckets` says what the page holds instead of them, if so. */
export function showTable(page, view, total, buckets) {
  const descending = view.order === "DESC";
  const withGroup = (group, [time, ...values]) => (page.groupingTags ? [time, group, ...values] : [time, ...values]);
  const found = Object.entries(page.data)
    .flatMap(([key, { rows }]) => rows.map((row) => withGroup(key, row)))
    .sort(([one], [other]) => (descending ? other - one : one - other));
  const rows = found.slice(0, PAGE_ROWS).map(([time, ...values]) => [shownTime(time), ...values]);
  const headers = withGroup("group", page.headers);
  const classes = headers.map((_, n) => (rows.some((row) => isNumeric(row[n])) ? "number" : ""));

  // The first heading stays, as its button may have the focus.
  const first = $("order").parentElement;
  first.ariaSort = descending ? "descending" : "ascending";
  $("order").textContent = `${headers[0]} (UTC) ${descending ? "↓" : "↑"}`;
  while (first.nextSibling) first.nextSibling.remove();
  first.after(...headers.map((header, n) => element("th", { className: classes[n] }, header)).slice(1));
  const body = rows.map((row) => element("tr", {}, ...row.map((value, n) => cell(value, classes[n]))));
  $("table").tBodies[0].replaceChildren(...body);

  const skipped = view.page * PAGE_ROWS;
  const [from, to, all] = [skipped + 1, skipped + rows.length, total].map((n) => n.toLocaleString("en"));
  const position = buckets ? `${buckets}, rows ${from} to ${to}` : `Rows ${from} to ${to} of ${all}`;
  $("position").textContent = rows.length ? position : "There are no rows on this page";
  $("previous").disabled = skipped === 0;
  $("next").disabled = found.length <= PAGE_ROWS;
}

const isNumeric = (value) => typeof value === "number" || JSON.isRawJSON?.(value);

function cell(value, className) {
  if (value === null) return element("td", { className: `${className} muted`, title: "null" }, "–");
  const text = Array.isArray(value) ? `[${value.map(shownValue).join(", ")}]` : shownValue(value);
  return element("td", { className, title: text }, text);
}
