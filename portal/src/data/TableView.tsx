import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useEffect } from "react";
import type { Item } from "../api/catalog";
import { content } from "../api/onelake";
import { type Column, rowsOf, whole } from "../api/rows";
import { count, size, time } from "../format";
import { type Field, Grid } from "../parts/Grid";
import { RowsGrid } from "../parts/RowsGrid";
import { Empty, Failure, Loaded, Loading } from "../parts/states";
import { useTabs } from "../parts/Tabs";
import { useResult } from "../query/useResult";

export interface Table {
  version: number;
  columns: Column[];
  partitionColumns: string[];
  rows: number | null;
  files: number;
  bytes: number;
}

interface Props {
  item: Item;
  path: string;
  table: Table;
}

const COMMITS_SHOWN = 50;

export function TableView({ files, ...props }: Props & { files: ReactNode }) {
  const [tab, tabs] = useTabs(["Rows", "Columns", "History", "Files"]);
  const { rows, columns, version, bytes, files: fileCount } = props.table;
  const facts = [
    rows !== null && count(rows, "row"),
    count(columns.length, "column"),
    `${size(bytes)} in ${count(fileCount, "file")}`,
    `version ${version}`,
  ];
  return (
    <>
      <div className="bar">
        {tabs}
        <span className="actions faint">{facts.filter(Boolean).join(" · ")}</span>
      </div>
      {tab === "Rows" ? (
        <Rows {...props} />
      ) : tab === "Columns" ? (
        <Columns {...props} />
      ) : tab === "History" ? (
        <History {...props} />
      ) : (
        files
      )}
    </>
  );
}

function Rows({ item, path, table }: Props) {
  const { start, more, result } = useResult();
  useEffect(() => start(rowsOf({ item: item.id, table: path })), [start, item.id, path, table.version]);
  if (result.error) return <Failure error={result.error} />;
  if (result.rows.length === 0)
    return result.state === "done" ? (
      <Empty>The table has no rows. History shows what last wrote it.</Empty>
    ) : (
      <Loading />
    );
  return <RowsGrid columns={result.columns} rows={result.rows} onNearEnd={more} />;
}

const STATISTICS = ["Nulls", "Distinct, about", "Least", "Greatest"];

function statistics({ name, type }: Column) {
  const column = `"${name.replaceAll('"', '""')}"`;
  const isOrdered = !/^(list|large|map|struct|binary)/i.test(type);
  const distinct = /^(int|text)/i.test(type)
    ? `approx_distinct(${column})`
    : `approx_distinct(CAST(${column} AS VARCHAR))`;
  return [
    `count(*) - count(${column})`,
    ...[distinct, `min(${column})`, `max(${column})`].map((it) => (isOrdered ? it : "NULL")),
  ];
}

function Columns({ item, path, table }: Props) {
  const selected = table.columns.flatMap(statistics).map((it, place) => `${it} AS "#${place}"`);
  const summary = useQuery({
    queryKey: ["summary", item.id, path, table.version],
    queryFn: ({ signal }) =>
      whole(rowsOf({ item: item.id, table: path, text: `SELECT ${selected.join(", ")} FROM t` }), signal),
    staleTime: Infinity,
  });
  const fields: Field<Column>[] = [
    { name: "Column", width: 220, show: (it) => it.name },
    {
      name: "Type",
      width: 170,
      show: (it) => it.type + (table.partitionColumns.includes(it.name) ? ", partition" : ""),
    },
    ...STATISTICS.map((name, offset) => ({
      name,
      width: offset < 2 ? 150 : undefined,
      isNumber: offset < 2,
      show: (_: Column, place: number) =>
        summary.isPending ? "…" : summary.data?.rows[0]?.[place * STATISTICS.length + offset],
    })),
  ];
  return (
    <>
      <Failure error={summary.error} retry={() => void summary.refetch()} />
      <Grid label="Columns" fields={fields} rows={table.columns} />
    </>
  );
}

interface Action {
  commitInfo?: { timestamp?: number; operation?: string; operationParameters?: { mode?: string } };
  add?: object;
  remove?: object;
}

function History({ item, path, table }: Props) {
  const commit = async (version: number) => {
    const text = await (await content(item, `${path}/_delta_log/${`${version}`.padStart(20, "0")}.json`)).text();
    const actions = text
      .trim()
      .split("\n")
      .map((it) => JSON.parse(it) as Action);
    const files = (kind: keyof Action) => actions.filter((it) => it[kind]).length;
    return {
      version,
      ...actions.find((it) => it.commitInfo)?.commitInfo,
      added: files("add"),
      removed: files("remove"),
    };
  };
  const versions = Array.from(
    { length: Math.min(table.version + 1, COMMITS_SHOWN) },
    (_, back) => table.version - back,
  );
  const commits = useQuery({
    queryKey: ["history", item.id, path, table.version],
    // The oldest may have been cleaned out of the log.
    queryFn: async () =>
      (await Promise.allSettled(versions.map(commit))).flatMap((it) => (it.status === "fulfilled" ? [it.value] : [])),
  });
  const fields: Field<Awaited<ReturnType<typeof commit>>>[] = [
    { name: "Version", width: 90, isNumber: true, show: (it) => it.version },
    { name: "When", width: 190, show: (it) => it.timestamp && time(it.timestamp) },
    { name: "Operation", show: (it) => [it.operation, it.operationParameters?.mode].filter(Boolean).join(", ") },
    { name: "Files added", width: 120, isNumber: true, show: (it) => it.added },
    { name: "Files removed", width: 130, isNumber: true, show: (it) => it.removed },
  ];
  return (
    <Loaded query={commits}>
      {(rows) => (
        <>
          <Grid label="Commits" fields={fields} rows={rows} />
          {rows.length <= table.version && (
            <p className="faint">These are the latest. Any others are under Files, in _delta_log.</p>
          )}
        </>
      )}
    </Loaded>
  );
}
