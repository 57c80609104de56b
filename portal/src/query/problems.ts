// Finds, in a query, the place that an error's message speaks of.

import type { Diagnostic } from "@codemirror/lint";
import { lineSpan } from "../parts/Editor";

// As the engine, Spark, Kusto, DAX and SQL Server write a line, with a column where they give one.
const PLACES = [
  /Line: (\d+), Column: (\d+)/,
  /line (\d+),? (?:pos|column|offset) (\d+)/i,
  /position=(\d+):(\d+)/,
  /\((\d+), ?(\d+)\)/,
  /\bLine (\d+)/,
];

const NAMED = /'([^'\n]+)'|`([^`\n]+)`|"([^"\n]+)"|(?:named|found:?) ([\w.]*\w)/g;

export function problemIn(text: string, message: string): Diagnostic {
  const [, line, column] = PLACES.map((it) => it.exec(message)).find(Boolean) ?? [];
  const span = line ? lineSpan(text, Number(line) || 1) : { start: 0, from: 0, to: text.length };
  const at = (from: number, length: number) => ({
    from,
    to: Math.min(from + length, text.length),
    severity: "error" as const,
    message,
  });
  if (column) {
    const from = Math.max(Math.min(span.start + Number(column), span.to) - 1, 0);
    // Some count columns from 0.
    const start = from + Number(/\s/.test(text[from] ?? "") && from + 1 < span.to);
    return at(start, /^[\p{L}\d_]+/u.exec(text.slice(start))?.[0].length ?? 1);
  }
  for (const name of [...message.matchAll(NAMED)].map((it) => it.slice(1).find(Boolean) ?? "")) {
    const found = text.toLowerCase().indexOf(name.toLowerCase(), span.from);
    if (found >= 0) return at(found, name.length);
  }
  return at(span.from, span.to - span.from);
}
