// How each language is highlighted, and how it spells names.

import { MSSQL, sql, StandardSQL } from "@codemirror/lang-sql";
import { StreamLanguage } from "@codemirror/language";
import type { Extension } from "@codemirror/state";

export interface Language {
  syntax: () => Extension;
  table: (name: string, schema: string) => string;
  column: (name: string, table: string) => string;
}

/** For the languages that the editor has no grammar of. */
function words(keywords: string, comment: RegExp, tokens: [RegExp, string][]) {
  const known = new Set(keywords.split(" "));
  return StreamLanguage.define({
    languageData: { commentTokens: { line: "//" } },
    token(stream) {
      if (stream.match(comment)) return "comment";
      const special = tokens.find(([pattern]) => stream.match(pattern));
      if (special) return special[1];
      if (stream.match(/^\d[\w.]*/)) return "number";
      if (!stream.match(/^[\p{L}_][\p{L}\d_]*(-(away|rename|expand|series))?/u)) return (stream.next(), null);
      return known.has(stream.current().toLowerCase())
        ? "keyword"
        : stream.peek() === "("
          ? "variableName.function"
          : null;
    },
  });
}

const KQL =
  "and as asc between by contains count desc distinct extend has in join kind let limit lookup make-series mv-expand on or order parse print project project-away project-rename range render search sort startswith summarize take top union where with";
const DAX = "asc at by column define desc evaluate in measure not order return start table var";

const quoted = (open: string, close: string) => (name: string) =>
  /^[a-z_]\w*$/i.test(name) ? name : open + name.replaceAll(close, close + close) + close;

function dialect(syntax: () => Extension, name: (name: string) => string): Language {
  return {
    syntax,
    column: name,
    table: (table, schema) => (schema && schema !== "dbo" ? `${name(schema)}.` : "") + name(table),
  };
}

const kqlName = (name: string) => (/^[a-z_]\w*$/i.test(name) ? name : `[${JSON.stringify(name)}]`);
const daxTable = quoted("'", "'");

export const LANGUAGES = {
  SQL: dialect(() => sql({ dialect: StandardSQL }), quoted('"', '"')),
  "Spark SQL": dialect(() => sql({ dialect: StandardSQL }), quoted("`", "`")),
  "T-SQL": dialect(() => sql({ dialect: MSSQL }), quoted("[", "]")),
  KQL: {
    syntax: () => words(KQL, /^\/\/.*/, [[/^(["'])(\\.|(?!\1).)*\1?/, "string"]]),
    table: kqlName,
    column: kqlName,
  },
  DAX: {
    syntax: () =>
      words(DAX, /^(\/\/|--).*/, [
        [/^"[^"]*"?/, "string"],
        [/^('[^']*'?|\[[^\]]*\]?)/, "propertyName"],
      ]),
    table: daxTable,
    column: (name, table) => `${daxTable(table)}[${name.replaceAll("]", "]]")}]`,
  },
  Text: { syntax: () => [], table: (name) => name, column: (name) => name },
} satisfies Record<string, Language>;

export type LanguageName = keyof typeof LANGUAGES;

const OF_TYPE: Record<string, LanguageName> = {
  Lakehouse: "SQL",
  MirroredDatabase: "SQL",
  Warehouse: "T-SQL",
  SQLDatabase: "T-SQL",
  SQLEndpoint: "T-SQL",
  KQLDatabase: "KQL",
  SemanticModel: "DAX",
};

export function languagesOf(itemType: string, routes: string[]): LanguageName[] {
  const hasSpark = itemType === "Lakehouse" && routes.some((it) => it.includes("/livyapi/"));
  return [OF_TYPE[itemType] ?? "Text", ...(hasSpark ? (["Spark SQL"] as const) : [])];
}
