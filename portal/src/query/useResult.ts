// A result that is read a page at a time.

import { useCallback, useEffect, useRef, useState } from "react";
import type { Column, Pieces, Row } from "../api/rows";

export interface Result {
  /** It is `paused` while there may be more rows. */
  state: "none" | "running" | "paused" | "done" | "stopped";
  columns: Column[];
  rows: Row[];
  messages: string[];
  error: Error | null;
  /** To the first page. */
  milliseconds: number;
}

const PAGE = 1000;

/** A page holds no more, however far it is scrolled. */
export const MOST_ROWS = 1_000_000;

const NONE: Result = { state: "none", columns: [], rows: [], messages: [], error: null, milliseconds: 0 };

class Reading {
  readonly stop = new AbortController();
  private readonly pieces: ReturnType<Pieces>;
  private readonly started = performance.now();
  result: Result = { ...NONE, state: "paused" };

  constructor(
    pieces: Pieces,
    private readonly show: (result: Result) => void,
  ) {
    this.pieces = pieces(this.stop.signal);
  }

  update(change: Partial<Result>) {
    this.show((this.result = { ...this.result, ...change }));
  }

  async readTo(goal: number) {
    if (this.result.state !== "paused") return this.result;
    const rows = [...this.result.rows];
    let state: Result["state"] = "paused";
    this.update({ state: "running" });
    try {
      while (state === "paused" && rows.length < Math.min(goal, MOST_ROWS)) {
        const { value: piece, done } = await this.pieces.next();
        if (done) state = "done";
        else if (piece.message) this.update({ messages: [...this.result.messages, piece.message] });
        if (piece?.columns) this.result.columns = piece.columns;
        rows.push(...(piece?.rows ?? []));
      }
      this.update({ state, rows, milliseconds: this.result.milliseconds || performance.now() - this.started });
    } catch (error) {
      this.update(
        this.stop.signal.aborted ? { state: "stopped", rows } : { state: "done", rows, error: error as Error },
      );
    }
    return this.result;
  }
}

export function useResult() {
  const [result, setResult] = useState(NONE);
  const current = useRef<Reading>(null);
  const stop = useCallback(() => {
    current.current?.stop.abort();
    if (current.current?.result.state === "paused") current.current.update({ state: "stopped" });
  }, []);
  useEffect(() => stop, [stop]);
  const start = useCallback((pieces: Pieces) => {
    current.current?.stop.abort();
    const reading: Reading = new Reading(pieces, (it) => current.current === reading && setResult(it));
    current.current = reading;
    void reading.readTo(PAGE);
  }, []);
  const more = () => void (result.rows.length < MOST_ROWS && current.current?.readTo(result.rows.length + PAGE));
  return { result, start, stop, more, all: async () => (await current.current?.readTo(Infinity)) ?? NONE };
}
