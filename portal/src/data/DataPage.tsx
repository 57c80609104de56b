// OneLake: folders, files and Delta tables.

import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { useDeferredValue, useState } from "react";
import { type Item, useHost, useWorkspaces } from "../api/catalog";
import { call } from "../api/http";
import { type Entry, listing } from "../api/onelake";
import { size, time } from "../format";
import { type Field, Grid } from "../parts/Grid";
import { ItemChoice } from "../parts/ItemChoice";
import { Empty, Failure, Loaded, Loading } from "../parts/states";
import { Crumbs } from "../parts/Tabs";
import { go, link, useRoute } from "../route";
import { FileView, Upload } from "./files";
import { type Table, TableView } from "./TableView";

export function DataPage() {
  const [workspaces, types, { options }] = [useWorkspaces(), useHost().data?.itemTypes, useRoute()];
  const items = workspaces.data?.flatMap((it) => it.items).filter((it) => types?.[it.type]?.storageRoots.length) ?? [];
  const item = items.find((it) => it.id === options.get("item")) ?? items[0];
  const path = item?.id === options.get("item") ? (options.get("path") ?? "") : "";
  const names = path.split("/").filter(Boolean);
  const { storageRoots = [], readOnlyRoots = [] } = types?.[item?.type ?? ""] ?? {};
  const crumbs = [item?.displayName ?? "", ...names].map((name, depth) => ({
    name,
    path: ["data"],
    options: { item: item?.id, path: names.slice(0, depth).join("/") },
  }));
  return (
    <>
      <header>
        <h1>Data</h1>
        {item && <Crumbs all={crumbs} />}
        <span className="actions">
          {item && (
            <ItemChoice
              workspaces={workspaces.data ?? []}
              items={items}
              chosen={item}
              choose={(id) => go(link(["data"], { item: id }))}
            />
          )}
        </span>
      </header>
      <Loaded query={workspaces}>
        {() =>
          !item ? (
            <Empty>No item keeps files yet. Add a lakehouse to the folder, or to muslin.toml.</Empty>
          ) : path ? (
            <Place key={item.id + path} item={item} path={path} isWritable={!readOnlyRoots.includes(names[0] ?? "")} />
          ) : (
            <Entries
              item={item}
              path=""
              entries={storageRoots.map((name) => ({ name, isFolder: true, bytes: 0, modified: "" }))}
            />
          )
        }
      </Loaded>
    </>
  );
}

function Place({ item, path, isWritable }: { item: Item; path: string; isWritable: boolean }) {
  const [typed, setTyped] = useState("");
  const from = useDeferredValue(typed);
  const pages = useInfiniteQuery({
    queryKey: ["lake", item.id, path, from],
    queryFn: ({ pageParam }) => listing(item, path, from, pageParam),
    initialPageParam: "",
    getNextPageParam: (last) => last.next,
    placeholderData: (last) => last,
  });
  const entries = pages.data?.pages.flatMap((it) => it.entries);
  const file = entries?.find((it) => it.name === "");
  const table = useQuery({
    queryKey: ["lake", item.id, path, "table", file],
    queryFn: () => call<Table | null>(`/_muslin/items/${item.id}/table?${new URLSearchParams({ path })}`),
    enabled: entries !== undefined && !file,
  });
  if (!entries) return pages.error ? <Failure error={pages.error} retry={() => void pages.refetch()} /> : <Loading />;
  if (file) return <FileView item={item} path={path} file={file} isWritable={isWritable} />;
  if (table.isPending) return <Loading />;
  const folder = (
    <>
      <Failure error={table.error} />
      <div className="bar">
        <input
          type="search"
          aria-label="Jump to a name"
          placeholder="Jump to a name"
          onChange={(event) => setTyped(event.target.value)}
        />
        <span className="actions">{isWritable && !table.data && <Upload item={item} folder={path} />}</span>
      </div>
      {entries.length > 0 ? (
        <Entries
          item={item}
          path={path}
          entries={entries}
          onNearEnd={() => pages.hasNextPage && !pages.isFetching && void pages.fetchNextPage()}
        />
      ) : (
        <Empty>
          {from
            ? "No name comes after that. Type an earlier one."
            : "This folder is empty. Run something that writes here, or upload a file."}
        </Empty>
      )}
    </>
  );
  return table.data ? <TableView item={item} path={path} table={table.data} files={folder} /> : folder;
}

function Entries({
  item,
  path,
  entries,
  onNearEnd,
}: {
  item: Item;
  path: string;
  entries: Entry[];
  onNearEnd?: () => void;
}) {
  const to = (it: Entry) => link(["data"], { item: item.id, path: path ? `${path}/${it.name}` : it.name });
  const fields: Field<Entry>[] = [
    { name: "Name", show: (it) => <a href={to(it)}>{it.isFolder ? `${it.name}/` : it.name}</a> },
    { name: "Size", width: 110, isNumber: true, show: (it) => !it.isFolder && size(it.bytes) },
    { name: "Modified", width: 190, show: (it) => it.modified && time(it.modified) },
  ];
  return <Grid label="Files" fields={fields} rows={entries} onNearEnd={onNearEnd} />;
}
