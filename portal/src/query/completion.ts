// Offers the item's tables, and the columns of those that the text names.

import type { Completion, CompletionSource } from "@codemirror/autocomplete";
import type { QueryClient } from "@tanstack/react-query";
import { rowsOf, whole } from "../api/rows";
import type { Language } from "./languages";

export interface NamedTable {
  schema: string;
  name: string;
  /** Gives all its rows, in the item's language. */
  query: string;
}

export function completion(
  client: QueryClient,
  item: string,
  tables: NamedTable[],
  language: Language,
): CompletionSource {
  const columnsOf = async ({ name: table, query: text }: NamedTable): Promise<Completion[]> => {
    const { columns } = await client.fetchQuery({
      queryKey: ["schema", item, text],
      queryFn: ({ signal }) => whole(rowsOf({ item, text, columnsOnly: true }), signal),
      staleTime: Infinity,
    });
    // DAX puts a column's table in front of it.
    const bare = (name: string) => (name.startsWith(`${table}[`) ? name.slice(table.length + 1, -1) : name);
    return columns.map(({ name, type }) => ({
      label: bare(name),
      apply: language.column(bare(name), table),
      detail: `${table}, ${type}`,
      type: "property",
      boost: 2,
    }));
  };
  return async (context) => {
    const word = context.matchBefore(/[\p{L}\d_]*/u);
    if (!word || (!word.text && !context.explicit)) return null;
    const text = context.state.doc.toString().toLowerCase();
    const named = tables.filter((it) => text.includes(it.name.toLowerCase()));
    const columns = (await Promise.allSettled(named.map(columnsOf))).flatMap((it) =>
      it.status === "fulfilled" ? it.value : [],
    );
    const all = tables.map(({ name, schema }) => ({
      label: name,
      apply: language.table(name, schema),
      detail: "table",
      type: "class",
      boost: 1,
    }));
    // After a bracket or a dot, the user has begun the spelling.
    const isBegun = /[[."'`]/.test(context.state.sliceDoc(word.from - 1, word.from));
    const options = [...columns, ...all].map((it) => (isBegun ? { ...it, apply: undefined } : it));
    return { from: word.from, options, validFor: /^[\p{L}\d_]*$/u };
  };
}
