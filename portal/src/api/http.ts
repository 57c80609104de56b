// Calls the server as any client does, with the token that each service takes.

import { sessionKey } from "./session";

export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

interface Options extends Omit<RequestInit, "headers"> {
  json?: unknown;
  headers?: Record<string, string>;
}

interface Tokens {
  fabric: string;
  storage: string;
}

const TOKENS_KEPT = 10 * 60_000;
let tokens: { until: number; pending: Promise<Tokens> } | undefined;

async function tokenFor(path: string): Promise<string | null> {
  if (path.startsWith("/_muslin/") && !path.startsWith("/_muslin/workspaces/")) return sessionKey();
  if (!tokens || tokens.until < Date.now()) {
    tokens = { until: Date.now() + TOKENS_KEPT, pending: call<Tokens>("/_muslin/tokens", { method: "POST" }) };
    tokens.pending.catch(() => (tokens = undefined));
  }
  return (await tokens.pending)[path.startsWith("/onelake/") ? "storage" : "fabric"];
}

export async function send(path: string, { json, headers, ...options }: Options = {}) {
  const all = { Authorization: `Bearer ${await tokenFor(path)}`, "X-Muslin-Portal": "1", ...headers };
  const content = json === undefined ? {} : { method: "POST", body: JSON.stringify(json) };
  const kind = json === undefined ? {} : { "Content-Type": "application/json" };
  const request = { cache: "no-store", ...content, ...options, headers: { ...all, ...kind } as HeadersInit } as const;
  const response = await fetch(path, request).catch((error: Error) => {
    throw error.name === "AbortError" ? error : new Refusal(0, "Muslin does not answer. Check that it is running.");
  });
  if (response.ok) return response;
  const text = await response.text();
  const body = text.startsWith("{") ? (JSON.parse(text) as { message?: string; error?: { message?: string } }) : {};
  throw new Refusal(response.status, body.message ?? body.error?.message ?? (text || response.statusText));
}

export async function call<T>(path: string, options?: Options) {
  const text = await (await send(path, options)).text();
  return (text ? JSON.parse(text) : null) as T;
}

/** Every page of one of Fabric's listings. */
export async function list<T>(path: string) {
  const entries: T[] = [];
  for (let query = ""; ;) {
    const page = await call<{ value: T[]; continuationToken?: string }>(path + query);
    entries.push(...page.value);
    if (!page.continuationToken) return entries;
    query = `?${new URLSearchParams({ continuationToken: page.continuationToken })}`;
  }
}
