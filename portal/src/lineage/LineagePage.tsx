// Where data has been seen to move, from files to the measures of the models that read it.

import { useQueries, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useWorkspaces } from "../api/catalog";
import { list } from "../api/http";
import { rowsOf, whole } from "../api/rows";
import { count, time } from "../format";
import { type Arrow, Graph } from "../parts/Graph";
import { Empty, Loaded } from "../parts/states";
import { link, useRoute } from "../route";

interface Dataset {
  itemId: string | null;
  itemName?: string;
  itemType?: string;
  path: string;
  isTable?: boolean;
  measure?: string;
}

interface Edge {
  source: Dataset;
  target: Dataset;
  by?: { itemName?: string; step: string | null; type: string };
  latest?: { jobId: string | null; time: string } | null;
}

const MOST_BOXES = 300;

const MEASURES = 'EVALUATE SELECTCOLUMNS(INFO.VIEW.MEASURES(), "name", [Name])';

const idOf = (it: Dataset) => `${it.itemId}/${it.path}${it.measure ? `#${it.measure}` : ""}`;
const lastOf = ({ path, isTable }: Dataset) =>
  isTable && path.startsWith("Tables/") ? path.split("/").slice(1).join(".") : path.split("/").at(-1);
const nameOf = (it: Dataset) => it.measure ?? (lastOf(it) || it.itemName) ?? "";

function kindOf({ measure, path, isTable, itemName, itemType }: Dataset) {
  return measure
    ? `Measure of ${itemName}`
    : !path
      ? (itemType ?? "")
      : `${isTable ? "Table" : "File"} ${itemName ? `in ${itemName}` : "outside"}`;
}

/** What leads to the start, or from it. */
function reach(arrows: Arrow[], start: string, [near, far]: ["from", "to"] | ["to", "from"]) {
  const [found, leaving] = [new Set([start]), Map.groupBy(arrows, (it) => it[near])];
  found.forEach((id) => leaving.get(id)?.forEach((it) => found.add(it[far])));
  return found;
}

export function LineagePage() {
  const workspaces = useWorkspaces().data?.map((it) => it.id);
  const observed = useQuery({
    queryKey: ["lineage", workspaces],
    queryFn: async () => {
      const all = await Promise.all(workspaces?.map((id) => list<Edge>(`/v1/workspaces/${id}/lineage`)) ?? []);
      // An edge between two workspaces is in both.
      return [...new Map(all.flat().map((it) => [JSON.stringify(it), it])).values()];
    },
    enabled: workspaces !== undefined,
    refetchInterval: 2000,
  });
  const models = new Map(
    observed.data?.filter((it) => it.target.itemType === "SemanticModel").map((it) => [it.target.itemId, it.target]),
  );
  const measures = useQueries({
    queries: [...models.values()].map((model) => ({
      queryKey: ["measures", model.itemId],
      queryFn: async ({ signal }: { signal: AbortSignal }): Promise<Edge[]> => {
        const { rows } = await whole(rowsOf({ item: model.itemId ?? "", text: MEASURES }), signal);
        return rows.map(([name]) => ({ source: model, target: { ...model, measure: name ?? "" } }));
      },
    })),
  });
  return (
    <Loaded query={observed}>
      {(edges) => <Picture edges={[...edges, ...measures.flatMap((it) => it.data ?? [])]} />}
    </Loaded>
  );
}

function Picture({ edges }: { edges: Edge[] }) {
  const [filter, setFilter] = useState("");
  const datasets = new Map(edges.flatMap((it) => [it.source, it.target]).map((it) => [idOf(it), it]));
  const focus = datasets.get(useRoute().options.get("focus") ?? "");
  const arrows = [
    ...new Map(
      edges.map((it) => ({ from: idOf(it.source), to: idOf(it.target) })).map((it) => [JSON.stringify(it), it]),
    ).values(),
  ];
  const fits = (it: Dataset) =>
    `${it.itemName} ${it.path} ${it.measure ?? ""}`.toLowerCase().includes(filter.toLowerCase());
  const starts = (focus ? [focus] : [...datasets.values()].filter(fits)).map(idOf);
  const around = (id: string) => [...reach(arrows, id, ["to", "from"]), ...reach(arrows, id, ["from", "to"])];
  const shown = focus || filter ? [...new Set(starts.slice(0, MOST_BOXES).flatMap(around))] : starts;
  const boxes = shown.slice(0, MOST_BOXES).map((id) => {
    const it = datasets.get(id) as Dataset;
    return {
      id,
      title: nameOf(it),
      detail: kindOf(it),
      href: link(["lineage"], { focus: id }),
      isChosen: it === focus,
    };
  });
  return (
    <>
      <header>
        <h1>Lineage</h1>
        <span className="faint">
          {shown.length > MOST_BOXES
            ? `${MOST_BOXES} of ${shown.length} are drawn. Filter to see the others.`
            : "What runs and queries were seen to read and write"}
        </span>
        <span className="actions">
          {focus ? (
            <a className="button" href={link(["lineage"])}>
              Show everything
            </a>
          ) : (
            <input
              type="search"
              aria-label="Filter"
              placeholder="Filter by name"
              value={filter}
              onChange={(event) => setFilter(event.target.value)}
            />
          )}
        </span>
      </header>
      {boxes.length === 0 ? (
        <Empty>
          {filter
            ? "Nothing has such a name. Shorten the filter."
            : "No data has moved yet. Run a pipeline, a notebook or a query, and it appears here."}
        </Empty>
      ) : (
        <Graph label="Lineage" boxes={boxes} arrows={arrows} />
      )}
      {focus && <Details dataset={focus} edges={edges} />}
    </>
  );
}

function Details({ dataset, edges }: { dataset: Dataset; edges: Edge[] }) {
  const side = (title: string, own: "source" | "target", other: "source" | "target") => {
    const all = edges.filter((it) => idOf(it[own]) === idOf(dataset));
    return (
      <section>
        <h3>
          {title} {all.length > 0 ? count(all.length, "place") : "no known place"}
        </h3>
        {all.map(({ by, latest, ...ends }, place) => {
          const mover = by && [by.itemName, by.step ?? by.type].filter(Boolean).join(", ");
          return (
            <p key={place}>
              <a href={link(["lineage"], { focus: idOf(ends[other]) })}>{nameOf(ends[other])}</a>{" "}
              {mover && <small>by {latest?.jobId ? <a href={link(["runs", latest.jobId])}>{mover}</a> : mover}</small>}{" "}
              {latest && <small>at {time(latest.time)}</small>}
            </p>
          );
        })}
      </section>
    );
  };
  return (
    <aside className="below" aria-label="Details" tabIndex={0}>
      <section>
        <h2>{nameOf(dataset)}</h2>
        <p className="faint">{[kindOf(dataset), dataset.path].filter(Boolean).join(" · ")}</p>
        {dataset.itemId && (
          <a
            className="button"
            href={
              dataset.path
                ? link(["data"], { item: dataset.itemId, path: dataset.path })
                : link(["items", dataset.itemId])
            }
          >
            {dataset.path ? "Show its data" : "Open item"}
          </a>
        )}
      </section>
      {side("Comes from", "target", "source")}
      {side("Goes to", "source", "target")}
    </aside>
  );
}
