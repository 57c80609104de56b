import { useQuery, useQueryClient } from "@tanstack/react-query";
import { useState } from "react";
import { type Item, useHost, useWorkspaces } from "../api/catalog";
import { call } from "../api/http";
import { rowsOf } from "../api/rows";
import { sparkRows } from "../api/spark";
import { save } from "../data/files";
import { count, duration } from "../format";
import { Editor } from "../parts/Editor";
import { ItemChoice } from "../parts/ItemChoice";
import { RowsGrid } from "../parts/RowsGrid";
import { Empty, Failure, Loaded } from "../parts/states";
import { useTabs } from "../parts/Tabs";
import { go, link, useRoute } from "../route";
import { Chart } from "./Chart";
import { completion, type NamedTable } from "./completion";
import { csv } from "./csv";
import { type LanguageName, LANGUAGES, languagesOf } from "./languages";
import { problemIn } from "./problems";
import { MOST_ROWS, type Result, useResult } from "./useResult";

export function QueryPage() {
  const [workspaces, host, { options }] = [useWorkspaces(), useHost().data, useRoute()];
  const items = workspaces.data?.flatMap((it) => it.items).filter((it) => host?.itemTypes[it.type]?.queryable) ?? [];
  const item = items.find((it) => it.id === options.get("item")) ?? items[0];
  const [language = "Text", tabs] = useTabs(languagesOf(item?.type ?? "", host?.routes ?? []), "language");
  return (
    <>
      <header>
        <h1>Query</h1>
        {item && (
          <ItemChoice
            workspaces={workspaces.data ?? []}
            items={items}
            chosen={item}
            choose={(id) => go(link(["query"], { item: id }))}
          />
        )}
        {item && language !== "Text" && tabs}
      </header>
      <Loaded query={workspaces}>
        {() =>
          item ? (
            <Desk key={item.id + language} item={item} language={language} />
          ) : (
            <Empty>No item can be queried yet. Add a lakehouse, a warehouse, a KQL database or a model.</Empty>
          )
        }
      </Loaded>
    </>
  );
}

function summary({ state, rows, columns, milliseconds, error }: Result) {
  const found = columns.length > 0 ? count(rows.length, "row") : "Done";
  const full = rows.length >= MOST_ROWS ? "which is all that a page holds" : "scroll for more";
  const texts = {
    none: "",
    running: "Running…",
    stopped: `Stopped after ${count(rows.length, "row")}`,
    paused: `${found} so far, ${full}`,
    done: `${found} in ${duration(milliseconds)}`,
  };
  return error ? "" : texts[state];
}

function Desk({ item, language }: { item: Item; language: LanguageName }) {
  const [client, draft] = [useQueryClient(), `query ${item.id} ${language}`];
  const [text, setText] = useState(sessionStorage.getItem(draft) ?? "");
  const [asked, setAsked] = useState({ text: "", number: 0 });
  const [view, tabs] = useTabs(["Table", "Chart"], "view");
  const { result, start, stop, more, all } = useResult();
  const tables = useQuery({
    queryKey: ["schema", item.id],
    queryFn: () => call<NamedTable[]>(`/_muslin/items/${item.id}/tables`),
  });
  const run = () => {
    if (!text.trim()) return;
    setAsked({ text, number: asked.number + 1 });
    start(language === "Spark SQL" ? sparkRows(item, text) : rowsOf({ item: item.id, text }));
    // It may make or change a table.
    setTimeout(() => void client.invalidateQueries({ queryKey: ["schema", item.id] }), 1000);
  };
  const exportAll = async () => {
    const { columns, rows, state, error } = await all();
    const isWanted = state === "done" ? !error : confirm(`Export only the first ${count(rows.length, "row")}?`);
    if (isWanted) save(`${item.displayName}.csv`, csv(columns, rows));
  };
  const names = tables.data
    ?.slice(0, 8)
    .map((it) => it.name)
    .join(", ");
  return (
    <>
      <div className="draft">
        <Editor
          label={`${language} query`}
          text={text}
          language={LANGUAGES[language].syntax()}
          problems={result.error && asked.text === text ? [problemIn(text, result.error.message)] : []}
          onChange={(it) => (setText(it), sessionStorage.setItem(draft, it))}
          onRun={run}
          complete={completion(client, item.id, tables.data ?? [], LANGUAGES[language])}
        />
      </div>
      <div className="bar">
        <button className="primary" onClick={run} disabled={!text.trim()} aria-keyshortcuts="Control+Enter">
          Run
        </button>
        <button onClick={stop} disabled={result.state !== "running" && result.state !== "paused"}>
          Stop
        </button>
        <span className="faint" role="status">
          {summary(result)}
        </span>
        {result.columns.length > 0 && (
          <span className="actions">
            {tabs}
            <button onClick={() => void exportAll()} disabled={result.state === "running"}>
              Export CSV
            </button>
          </span>
        )}
      </div>
      <Failure error={result.error} />
      {result.messages.length > 0 && (
        <pre className="code messages" tabIndex={0}>
          {result.messages.join("\n")}
        </pre>
      )}
      {result.state === "none" && (
        <Empty>
          Write a query, and press Ctrl+Enter. Ctrl+Space offers tables and columns.
          {names && ` This item has ${names}${(tables.data?.length ?? 0) > 8 ? " and more" : ""}.`}
        </Empty>
      )}
      {result.columns.length > 0 &&
        (view === "Chart" ? (
          <Chart key={asked.number} columns={result.columns} rows={result.rows} />
        ) : (
          <RowsGrid key={asked.number} columns={result.columns} rows={result.rows} onNearEnd={more} />
        ))}
    </>
  );
}
