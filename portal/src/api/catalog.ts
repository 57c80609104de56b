// What the host has: its plugins and item types, and the workspaces with their items.

import { useQuery } from "@tanstack/react-query";
import type { Outline } from "../runs/tree";
import { call, list } from "./http";

export interface ItemType {
  jobs: string[];
  defaultJob: string | null;
  storageRoots: string[];
  /** Those that a client cannot write. */
  readOnlyRoots: string[];
  queryable: boolean;
}

export interface Plugin {
  name: string;
  description: string;
  provides: string[];
  grants: { name: string; meaning: string }[];
  allowedHosts: string[];
}

interface Host {
  version: string;
  plugins: Plugin[];
  itemTypes: Record<string, ItemType>;
  routes: string[];
}

export interface Item {
  id: string;
  type: string;
  displayName: string;
  description: string;
  workspaceId: string;
}

export interface Workspace {
  id: string;
  displayName: string;
  items: Item[];
}

export interface ItemDetails {
  /** The folder that it was loaded from. */
  source: string;
  parts: string[];
  outline: Outline | null;
}

export interface Finding {
  severity: "error" | "warning";
  code: string;
  file: string;
  line: number;
  message: string;
  fix: string;
  itemId: string | null;
}

export const useHost = () =>
  useQuery({ queryKey: ["host"], queryFn: () => call<Host>("/_muslin/host"), staleTime: Infinity });

async function workspaces(): Promise<Workspace[]> {
  const filled = async (it: Workspace) => {
    const items = await list<Item>(`/v1/workspaces/${it.id}/items`);
    return {
      ...it,
      items: items.sort((a, b) => a.displayName.localeCompare(b.displayName) || a.type.localeCompare(b.type)),
    };
  };
  const all = await Promise.all((await list<Workspace>("/v1/workspaces")).map(filled));
  return all.sort((a, b) => a.displayName.localeCompare(b.displayName));
}

export const useWorkspaces = () =>
  useQuery({ queryKey: ["workspaces"], queryFn: workspaces, refetchInterval: 5000, staleTime: 1000 });

export const findItem = (all: Workspace[] | undefined, id: string | null | undefined) =>
  all?.flatMap((it) => it.items).find((it) => it.id === id);

export const itemDetails = (id: string) => call<ItemDetails>(`/_muslin/items/${id}`);

export const useItemDetails = (id: string) => useQuery({ queryKey: ["item", id], queryFn: () => itemDetails(id) });

/** They are null if the server has no folder. */
export const useFindings = () =>
  useQuery({
    queryKey: ["findings"],
    queryFn: () => call<{ findings: Finding[] | null }>("/_muslin/findings"),
    staleTime: 10_000,
  });

export const itemPath = (item: Item) => `/v1/workspaces/${item.workspaceId}/items/${item.id}`;
