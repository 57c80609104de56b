import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { findItem, itemDetails, itemPath, useHost, useWorkspaces, type Workspace } from "../api/catalog";
import { call } from "../api/http";
import { duration, time } from "../format";
import { RunButton } from "../items/RunButton";
import { type Field, Grid } from "../parts/Grid";
import { Empty, Failure, Loaded, Status } from "../parts/states";
import { link } from "../route";
import { RunView } from "./RunView";
import type { Details, Problem, Recording, RunNode, Source } from "./tree";

export function RunsPage() {
  return (
    <>
      <header>
        <h1>Runs</h1>
      </header>
      <RunList />
    </>
  );
}

export function RunList({ itemId }: { itemId?: string }) {
  const [limit, setLimit] = useState(200);
  const runs = useQuery({
    queryKey: ["runs", itemId, limit],
    queryFn: () => call<Recording>(`/_muslin/runs?limit=${limit}${itemId ? `&item=${itemId}` : ""}`),
    refetchInterval: 1000,
    placeholderData: (last) => last,
  });
  const fields = (now: number): Field<RunNode>[] => [
    { name: "Run", width: 240, show: (it) => <a href={link(["runs", it.jobId ?? ""])}>{it.name}</a> },
    { name: "Status", width: 135, show: (it) => <Status status={it.status} /> },
    { name: "Job", width: 150, show: (it) => [it.jobType, it.label?.toLowerCase()].filter(Boolean).join(", ") },
    { name: "Started", width: 190, show: (it) => time(it.started) },
    { name: "Took", width: 100, isNumber: true, show: (it) => duration((it.ended ?? now) - it.started) },
    { name: "Error", show: (it) => it.error?.message },
  ];
  return (
    <Loaded query={runs}>
      {({ nodes, now }) =>
        nodes.length === 0 ? (
          <Empty>
            Nothing has run yet. Press Run on {itemId ? "this page" : "an item's page"}, or use <code>muslin run</code>.
          </Empty>
        ) : (
          <Grid
            label="Runs"
            fields={fields(now)}
            rows={nodes}
            onNearEnd={() => nodes.length === limit && setLimit(2 * limit)}
          />
        )
      }
    </Loaded>
  );
}

export function RunPage({ id }: { id: string }) {
  const workspaces = useWorkspaces().data;
  const recording = useQuery({
    queryKey: ["run", id],
    queryFn: () => call<Recording>(`/_muslin/runs/${id}`),
    // A large run is asked for less often.
    refetchInterval: ({ state: { data } }) =>
      !!data?.nodes.some((it) => it.ended === undefined) && 300 + data.nodes.length / 10,
    structuralSharing: false,
  });
  const source: Source = {
    key: id,
    details: (node) => call<Details>(`/_muslin/runs/${id}/steps/${node.id}`),
    outline: async (item) => (await itemDetails(item).catch(() => null))?.outline ?? null,
  };
  return (
    <Loaded query={recording}>
      {(data) => (
        <RunView
          recording={data}
          source={source}
          path={["runs", id]}
          jobId={id}
          actions={(run) => <Actions run={run} />}
          follow={(problem) => badRow(problem, workspaces, data.nodes)}
        />
      )}
    </Loaded>
  );
}

function Actions({ run }: { run: RunNode }) {
  const item = findItem(useWorkspaces().data, run.itemId);
  const jobs = useHost().data?.itemTypes[item?.type ?? ""]?.jobs;
  const cancel = useMutation({
    mutationFn: (path: string) => call(`${path}/jobs/instances/${run.jobId}/cancel`, { json: {} }),
  });
  if (!item) return null;
  return (
    <>
      <Failure error={cancel.error} />
      <a className="button" href={link(["items", item.id])}>
        Open item
      </a>
      {run.ended === undefined ? (
        <button onClick={() => cancel.mutate(itemPath(item))}>Cancel run</button>
      ) : (
        jobs?.includes(run.jobType ?? "") && (
          <RunButton item={item} label="Run again" jobType={run.jobType} earlier={run.jobId} />
        )
      )}
    </>
  );
}

/** Errors name a place as "`Item.Type/Files/a.csv`, row 3". Of namesakes, the item is the one beside the run's. */
function badRow({ message }: Problem, workspaces: Workspace[] | undefined, nodes: RunNode[]) {
  const [, label, path, row] = /`([^`/]+)\/([^`]+)`, row (\d+)/.exec(message) ?? [];
  const named = workspaces?.flatMap((it) => it.items).filter((it) => `${it.displayName}.${it.type}` === label) ?? [];
  const item =
    named.length === 1
      ? named[0]
      : named.find((it) => it.workspaceId === findItem(workspaces, nodes[0]?.itemId)?.workspaceId);
  return (
    item && (
      <a className="button" href={link(["data"], { item: item.id, path, line: row })}>
        Show row {row} of {path?.split("/").at(-1)}
      </a>
    )
  );
}
