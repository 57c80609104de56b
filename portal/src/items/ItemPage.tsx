// Any item. What it shows follows from its type's manifest and its outline, so an outside type needs nothing here.

import { findItem, type Item, useFindings, useHost, useItemDetails, useWorkspaces } from "../api/catalog";
import { MedallionProject } from "../medallion/MedallionProject";
import { Empty, Loaded, Status } from "../parts/states";
import { useTabs } from "../parts/Tabs";
import { link } from "../route";
import { RunList } from "../runs/pages";
import { StepGraph } from "../runs/StepGraph";
import { Definition } from "./Definition";
import { RunButton } from "./RunButton";

export function ItemPage({ id }: { id: string }) {
  const [workspaces, details] = [useWorkspaces(), useItemDetails(id)];
  const item = findItem(workspaces.data, id);
  return (
    <Loaded query={workspaces}>
      {() =>
        item ? (
          <Loaded query={details}>{() => <Page item={item} />}</Loaded>
        ) : (
          <Empty>This item is gone. Choose another under Items.</Empty>
        )
      }
    </Loaded>
  );
}

function Page({ item }: { item: Item }) {
  const kind = useHost().data?.itemTypes[item.type];
  const { parts = [], outline, source = "" } = useItemDetails(item.id).data ?? {};
  const findings = useFindings();
  const steps = outline?.steps.filter((it) => it.code == null) ?? [];
  const offered = {
    Tables: item.type === "MedallionProject",
    Graph: steps.length > 0,
    Definition: parts.length > 0,
    Runs: kind?.jobs.length,
    Findings: true,
  };
  const [tab, tabs] = useTabs(Object.entries(offered).flatMap(([name, isThere]) => (isThere ? [name] : [])));
  const own = findings.data?.findings?.filter((it) => it.itemId === item.id) ?? [];
  const partOf = (file: string) => parts.filter((it) => file.endsWith(`/${it}`)).sort((a, b) => b.length - a.length)[0];
  return (
    <>
      <header>
        <h1>{item.displayName}</h1>
        <span className="faint">{[item.type, item.description].filter(Boolean).join(" · ")}</span>
        <span className="actions">
          {!!kind?.storageRoots.length && (
            <a className="button" href={link(["data"], { item: item.id })}>
              Browse its data
            </a>
          )}
          {kind?.queryable && (
            <a className="button" href={link(["query"], { item: item.id })}>
              Query it
            </a>
          )}
          {!!kind?.jobs.length && <RunButton item={item} label="Run" />}
        </span>
      </header>
      {tabs}
      {tab === "Tables" && <MedallionProject item={item} />}
      {tab === "Graph" && <StepGraph planned={steps} />}
      {tab === "Definition" && (
        <Definition item={item} parts={parts} findings={(part) => own.filter((it) => partOf(it.file) === part)} />
      )}
      {tab === "Runs" && <RunList itemId={item.id} />}
      {tab === "Findings" && (
        <Loaded query={findings}>
          {({ findings: all }) =>
            !all || !source ? (
              <Empty>
                Only the served folder is checked. For this item, use <code>muslin export</code> and then{" "}
                <code>muslin check</code>.
              </Empty>
            ) : own.length === 0 ? (
              <Empty>The check found nothing wrong with this item.</Empty>
            ) : (
              own.map((it, place) => (
                <div key={place} className={`notice stacked ${it.severity === "error" ? "bad" : "warn"}`}>
                  <span className="bar">
                    <Status status={it.severity === "error" ? "Failed" : "Warning"} label={it.code} />
                    <a href={partOf(it.file) && link(["items", item.id], { tab: "Definition", part: partOf(it.file) })}>
                      {partOf(it.file) ?? it.file}, line {it.line}
                    </a>
                  </span>
                  <pre>{it.message}</pre>
                  <pre>Fix: {it.fix}</pre>
                </div>
              ))
            )
          }
        </Loaded>
      )}
    </>
  );
}
