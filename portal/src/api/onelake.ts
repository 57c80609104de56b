// OneLake's DFS and Blob interfaces.

import type { Item } from "./catalog";
import { send } from "./http";

export interface Entry {
  name: string;
  isFolder: boolean;
  bytes: number;
  modified: string;
}

interface Listed {
  name: string;
  isDirectory?: string;
  contentLength: string;
  lastModified: string;
}

const PAGE = 500;

const address = (item: Item, path: string) =>
  `/onelake/${item.workspaceId}/${item.id}/${path.split("/").map(encodeURIComponent).join("/")}`;

/** The listing of a file is that file, with an empty name. */
export async function listing(item: Item, path: string, from: string, continuation: string) {
  const directory = `${item.id}/${path}`;
  const query = new URLSearchParams({ resource: "filesystem", recursive: "false", maxResults: `${PAGE}`, directory });
  Object.entries({ continuation, beginFrom: from }).forEach(([name, value]) => value && query.set(name, value));
  const response = await send(`/onelake/${item.workspaceId}?${query}`);
  const entries = ((await response.json()) as { paths: Listed[] }).paths.map((it): Entry => ({
    name: it.name.slice(directory.length + 1),
    isFolder: it.isDirectory === "true",
    bytes: Number(it.contentLength),
    modified: it.lastModified,
  }));
  return { entries, next: response.headers.get("x-ms-continuation") };
}

export async function content(item: Item, path: string, firstBytes?: number) {
  return (
    await send(address(item, path), { headers: firstBytes ? { Range: `bytes=0-${firstBytes - 1}` } : {} })
  ).blob();
}

/** Fails with 409 if the file exists and may not be replaced. */
export function upload(item: Item, path: string, file: File, mayReplace: boolean) {
  const headers = { "x-ms-blob-type": "BlockBlob", ...(mayReplace ? {} : { "If-None-Match": "*" }) };
  return send(address(item, path), { method: "PUT", body: file, headers });
}
