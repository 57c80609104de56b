import { type Column, isNumeric, type Row } from "../api/rows";

// A spreadsheet would run text that starts so.
const FORMULA = /^[\s\uFEFF]*[=+\-@＝＋－＠]|^[\t\r\n]/;

function field(value: string | null, isNumber: boolean) {
  if (value === null || (isNumber && /^-?[\d.]+(e[+-]?\d+)?$/i.test(value))) return value ?? "";
  return `"${FORMULA.test(value) ? "'" : ""}${value.replaceAll('"', '""')}"`;
}

/** With the mark by which Excel knows UTF-8. */
export function csv(columns: Column[], rows: Row[]) {
  const numeric = columns.map(isNumeric);
  const lines = rows.map((row) => row.map((it, place) => field(it, numeric[place] ?? false)).join(","));
  return `\uFEFF${[columns.map((it) => field(it.name, false)).join(","), ...lines].join("\r\n")}\r\n`;
}
