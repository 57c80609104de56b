// Spark SQL, through Livy. A lakehouse's session serves every later query, until it has idled out.

import type { Item } from "./catalog";
import { call, Refusal } from "./http";
import type { Pieces } from "./rows";

interface Result {
  schema: { fields: { name: string; type: string | { type: string } }[] };
  data: unknown[][];
  truncated: boolean;
}

interface Statement {
  id: number;
  state: string;
  output?: { status: string; evalue?: string; data?: { "application/json"?: Result } };
}

const ENDED = ["dead", "killed", "error", "shutting_down", "success"];

async function pause(signal: AbortSignal) {
  await new Promise((resolve) => setTimeout(resolve, 100));
  signal.throwIfAborted();
}

export const sparkRows = (item: Item, code: string): Pieces =>
  async function* (signal) {
    const sessions = `/v1/workspaces/${item.workspaceId}/lakehouses/${item.id}/livyapi/versions/2023-12-01/sessions`;
    const state = async (id: string) => (await call<{ state: string }>(`${sessions}/${id}`)).state;
    let id = sessionStorage.getItem(sessions);
    if (!id || ENDED.includes(await state(id).catch(() => "dead"))) {
      yield { message: "Starting a Spark session. The very first also builds the kernel, which takes minutes." };
      id = (await call<{ id: string }>(sessions, { json: { name: "portal" } })).id;
      sessionStorage.setItem(sessions, id);
    }
    for (let now = await state(id); now !== "idle" && now !== "busy"; now = await state(id)) {
      if (ENDED.includes(now))
        throw new Refusal(500, "The Spark session did not start. Its run, under Runs, says why.");
      await pause(signal);
    }
    const statements = `${sessions}/${id}/statements`;
    let statement = await call<Statement>(statements, { json: { code, kind: "sql" } });
    try {
      while (!statement.output && statement.state !== "cancelled") {
        await pause(signal);
        statement = await call<Statement>(`${statements}/${statement.id}`);
      }
    } finally {
      if (signal.aborted) await call(`${statements}/${statement.id}/cancel`, { json: {} });
    }
    if (statement.output?.status !== "ok") throw new Refusal(400, statement.output?.evalue ?? "It was cancelled.");
    const { schema, data = [], truncated } = statement.output.data?.["application/json"] ?? {};
    const text = (it: unknown) => (it === null || typeof it === "string" ? it : JSON.stringify(it));
    const columns = schema?.fields.map(({ name, type }) => ({
      name,
      type: typeof type === "string" ? type : type.type,
    }));
    yield { columns, rows: data.map((row) => row.map(text)) };
    if (truncated) yield { message: `Livy gives only the first ${data.length} rows, and there are more.` };
  };
