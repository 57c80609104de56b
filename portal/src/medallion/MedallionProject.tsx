// The tables of the metadata framework, with their checks, quarantine and freshness.

import { useQuery } from "@tanstack/react-query";
import type { Item } from "../api/catalog";
import { call } from "../api/http";
import { count, size, time } from "../format";
import { type Field, Grid } from "../parts/Grid";
import { Empty, Loaded, Status } from "../parts/states";
import { useTabs } from "../parts/Tabs";
import { link, useRoute } from "../route";

interface Entity {
  entity: string;
  mode: string;
  description: string | null;
  lakehouse_id: string | null;
  last_run: { run_id: string; status: string; ended_at: string; message: string | null; steps: string } | null;
  checks: { check_name: string; on_fail: string; rows_failed: number }[];
  rows_in_quarantine: number;
  late: string | null;
  has_freshness: boolean;
  objective_missed: string | null;
  advice: string | null;
  rows: number | null;
  files: number;
  bytes: number;
}

interface Overview {
  version: string;
  entities: Entity[];
  columns: { column: string; label: string; from: string[] }[];
  metaLakehouseId: string | null;
}

const STATUSES: Record<string, string> = { succeeded: "Succeeded", failed: "Failed", needs_decision: "Warning" };

const LastRun = ({ last_run: run }: Entity) => (
  <Status status={STATUSES[run?.status ?? ""] ?? "Skipped"} label={run?.status.replace("_", " ") ?? "never run"} />
);

export function MedallionProject({ item }: { item: Item }) {
  const [environment, tabs] = useTabs(["dev", "test", "prod"], "env");
  const asked = useRoute().options.get("entity");
  const overview = useQuery({
    queryKey: ["medallion", item.id, environment],
    queryFn: () =>
      call<Overview>(`/_muslin/workspaces/${item.workspaceId}/medallionProjects/${item.id}?environment=${environment}`),
    refetchInterval: ({ state }) => !state.error && 5000,
  });
  const waiting = ({ entity, rows_in_quarantine: rows }: Entity) =>
    rows > 0 && (
      <a
        href={link(["data"], {
          item: overview.data?.metaLakehouseId,
          path: `Tables/quarantine/${entity.replace(".", "_")}`,
        })}
      >
        {count(rows, "row")}
      </a>
    );
  const checks = (it: Entity) => {
    const failing = it.checks.filter((check) => check.rows_failed > 0).length;
    return (
      it.checks.length > 0 && (
        <Status
          status={failing ? "Warning" : "Succeeded"}
          label={`${it.checks.length - failing} of ${it.checks.length}`}
        />
      )
    );
  };
  const fields: Field<Entity>[] = [
    {
      name: "Table",
      show: (it) => <a href={link(["items", item.id], { env: environment, entity: it.entity })}>{it.entity}</a>,
    },
    { name: "Last run", width: 140, show: LastRun },
    { name: "Rows", width: 90, isNumber: true, show: (it) => it.rows?.toLocaleString("en") },
    { name: "Checks", width: 100, show: checks },
    { name: "Quarantine", width: 115, show: waiting },
    {
      name: "Freshness",
      width: 100,
      show: (it) =>
        it.has_freshness && <Status status={it.late ? "Failed" : "Succeeded"} label={it.late ? "late" : "fresh"} />,
    },
  ];
  return (
    <>
      <div className="bar">
        <span className="faint">{overview.data && `Version ${overview.data.version}`}</span>
        <span className="actions">{tabs}</span>
      </div>
      <Loaded query={overview}>
        {({ entities, columns }) => {
          const chosen = entities.find((it) => it.entity === asked) ?? entities[0];
          if (!chosen)
            return (
              <Empty>
                The project has no table that can be read. Add a file under metadata/entities, and see Findings.
              </Empty>
            );
          return (
            <div className="split">
              <section className="fill" aria-label="Tables">
                <Grid label="Entities" fields={fields} rows={entities} marked={entities.indexOf(chosen)} />
              </section>
              <Details entity={chosen} columns={columns.filter((it) => it.column.startsWith(`${chosen.entity}.`))} />
            </div>
          );
        }}
      </Loaded>
    </>
  );
}

function Details({ entity, columns }: { entity: Entity; columns: Overview["columns"] }) {
  const { last_run: run, rows } = entity;
  const remarks = [run?.message, entity.late, entity.objective_missed, entity.advice].filter(Boolean);
  return (
    <aside aria-label="Details" tabIndex={0}>
      <header>
        <h2>{entity.entity}</h2>
        <span className="actions">
          {rows !== null && (
            <a
              className="button"
              href={link(["data"], { item: entity.lakehouse_id, path: `Tables/${entity.entity.split(".")[1]}` })}
            >
              Show rows
            </a>
          )}
        </span>
      </header>
      <p className="faint">
        {[entity.description, entity.mode, rows !== null && `${size(entity.bytes)} in ${count(entity.files, "file")}`]
          .filter(Boolean)
          .join(" · ")}
      </p>
      {remarks.map((it) => (
        <pre key={it} className="notice warn">
          {it}
        </pre>
      ))}
      {run && (
        <section>
          <h3>
            <a href={link(["runs", run.run_id])}>Last run, {time(run.ended_at)}</a>
          </h3>
          {run.steps && <pre className="code">{run.steps}</pre>}
        </section>
      )}
      {entity.checks.length > 0 && (
        <section>
          <h3>Checks</h3>
          {entity.checks.map((it) => (
            <p key={it.check_name}>
              <Status status={it.rows_failed ? "Warning" : "Succeeded"} label={it.check_name} />
              <span className="faint">
                {it.rows_failed > 0 && `${count(it.rows_failed, "row")} failed (${it.on_fail})`}
              </span>
            </p>
          ))}
        </section>
      )}
      <section>
        <h3>Where its columns come from</h3>
        {columns.map((it) => (
          <p key={it.column}>
            {it.column.slice(entity.entity.length + 1)} <small>{[it.label, ...it.from].join(" · ")}</small>
          </p>
        ))}
      </section>
    </aside>
  );
}
