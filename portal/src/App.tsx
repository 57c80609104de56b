import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useEffect, useRef } from "react";
import { useHost } from "./api/catalog";
import { call, Refusal } from "./api/http";
import { hasSession } from "./api/session";
import { ControlsPage } from "./controls/ControlsPage";
import { DataPage } from "./data/DataPage";
import { ItemPage } from "./items/ItemPage";
import { ItemsPage } from "./items/ItemsPage";
import { LineagePage } from "./lineage/LineagePage";
import { Empty } from "./parts/states";
import { QueryPage } from "./query/QueryPage";
import { link, useRoute } from "./route";
import { RunPage, RunsPage } from "./runs/pages";

export function App() {
  const { path } = useRoute();
  const pulse = useQuery({
    queryKey: ["pulse"],
    queryFn: () => call("/_muslin/clock"),
    refetchInterval: 2000,
    enabled: hasSession(),
  });
  if (!hasSession() || (pulse.error instanceof Refusal && pulse.error.status === 401)) {
    return (
      <main className="door">
        <h1>This page needs a new link</h1>
        <p>A link works once, and for as long as its server runs. For another, run this where you started Muslin:</p>
        <pre>muslin portal</pre>
      </main>
    );
  }
  return <Shell section={path[0] ?? "items"} id={path[1]} isCutOff={pulse.isError} />;
}

function Shell({ section, id, isCutOff }: { section: string; id?: string; isCutOff: boolean }) {
  const host = useHost().data;
  const types = Object.values(host?.itemTypes ?? {});
  const pages: [string, string, ReactNode, boolean][] = [
    ["items", "Items", id ? <ItemPage id={id} /> : <ItemsPage />, true],
    ["runs", "Runs", id ? <RunPage id={id} /> : <RunsPage />, types.some((it) => it.jobs.length > 0)],
    ["data", "Data", <DataPage />, types.some((it) => it.storageRoots.length > 0)],
    ["query", "Query", <QueryPage />, types.some((it) => it.queryable)],
    ["lineage", "Lineage", <LineagePage />, host?.routes.includes("/v1/workspaces/{workspace}/lineage") ?? false],
    ["controls", "Controls", <ControlsPage />, true],
  ];
  const [, title, page] = pages.find((it) => it[0] === section) ?? [];
  const main = useRef<HTMLElement>(null);
  // The link that had the focus is gone with the old page.
  useEffect(() => {
    document.title = `${title ?? "Not found"} · Muslin`;
    if (document.activeElement === document.body && history.length > 1) main.current?.focus();
  }, [title, id]);
  return (
    <div className="shell">
      <nav aria-label="Sections">
        <p className="brand">Muslin</p>
        {pages
          .filter((it) => it[3])
          .map(([key, name]) => (
            <a key={key} href={link([key])} aria-current={key === section ? "page" : undefined}>
              {name}
            </a>
          ))}
        <small>{host?.version}</small>
      </nav>
      <main ref={main} tabIndex={-1} key={`${section}/${section === "controls" ? "" : id}`}>
        {isCutOff && (
          <p className="notice bad" role="alert">
            Muslin does not answer, so this may be out of date. Start it again with <code>muslin up</code>, and open the
            link that it prints.
          </p>
        )}
        {page ?? <Empty>There is no such page. Choose one on the left.</Empty>}
      </main>
    </div>
  );
}
