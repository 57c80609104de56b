// A result as a stream. The server computes it as it is read, so a page more runs nothing again.

import { Refusal, send } from "./http";

export interface Column {
  name: string;
  type: string;
}

/** Values are text, so that no digit is lost. */
export type Row = (string | null)[];

export interface Piece {
  columns?: Column[];
  rows?: Row[];
  message?: string;
  error?: string;
}

export interface Order {
  item: string;
  text?: string;
  /** A Delta table's folder, which the text calls `t`. */
  table?: string;
  columnsOnly?: boolean;
}

export type Pieces = (signal: AbortSignal) => AsyncGenerator<Piece>;

export const rowsOf = (order: Order): Pieces =>
  async function* (signal) {
    const body = (await send("/_muslin/rows", { json: order, signal })).body;
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = ""; reader;) {
      const { value, done } = await reader.read();
      if (done) return;
      const lines = (rest + value).split("\n");
      rest = lines.pop() ?? "";
      for (const piece of lines.map((line) => JSON.parse(line) as Piece)) {
        if (piece.error) throw new Refusal(400, piece.error);
        yield piece;
      }
    }
  };

export async function whole(pieces: Pieces, signal: AbortSignal) {
  const all = { columns: [] as Column[], rows: [] as Row[] };
  for await (const { columns, rows } of pieces(signal)) {
    all.columns = columns ?? all.columns;
    all.rows.push(...(rows ?? []));
  }
  return all;
}

export const isNumeric = (column: Column) => /^(u?int|float|decimal|double|long|short|byte)/i.test(column.type);
