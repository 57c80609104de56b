import { useState } from "react";
import { type Finding, type Item, useFindings, useWorkspaces } from "../api/catalog";
import { count } from "../format";
import { type Field, Grid } from "../parts/Grid";
import { Empty, Loaded, Status } from "../parts/states";
import { link } from "../route";

export function ItemsPage() {
  const [workspaces, findings] = [useWorkspaces(), useFindings().data?.findings];
  const [filter, setFilter] = useState("");
  const names = new Map(workspaces.data?.map((it) => [it.id, it.displayName]));
  const fields: Field<Item>[] = [
    { name: "Item", width: 260, show: (it) => <a href={link(["items", it.id])}>{it.displayName}</a> },
    { name: "Type", width: 170, show: (it) => it.type },
    { name: "Workspace", width: 170, show: (it) => names.get(it.workspaceId) },
    {
      name: "Findings",
      width: 130,
      show: (item) => <Tally item={item} findings={findings?.filter((it) => it.itemId === item.id) ?? []} />,
    },
    { name: "Description", show: (it) => it.description },
  ];
  const fits = (it: Item) =>
    `${it.displayName} ${it.type} ${names.get(it.workspaceId)}`.toLowerCase().includes(filter.toLowerCase());
  return (
    <>
      <header>
        <h1>Items</h1>
        {workspaces.data && <span className="faint">in {count(workspaces.data.length, "workspace")}</span>}
        <span className="actions">
          <input
            type="search"
            aria-label="Filter"
            placeholder="Filter by name, type or workspace"
            size={32}
            onChange={(event) => setFilter(event.target.value)}
          />
        </span>
      </header>
      <Loaded query={workspaces}>
        {(all) => {
          const items = all.flatMap((it) => it.items).filter(fits);
          if (items.length > 0) return <Grid label="Items" fields={fields} rows={items} />;
          return filter ? (
            <Empty>No item fits. Shorten the filter.</Empty>
          ) : (
            <Empty>
              There are no items. Start Muslin on a Fabric Git folder, with <code>muslin up FOLDER</code>.
            </Empty>
          );
        }}
      </Loaded>
    </>
  );
}

function Tally({ item, findings }: { item: Item; findings: Finding[] }) {
  const errors = findings.filter((it) => it.severity === "error").length;
  return (
    findings.length > 0 && (
      <a href={link(["items", item.id], { tab: "Findings" })}>
        <Status
          status={errors ? "Failed" : "Warning"}
          label={errors ? count(errors, "error") : count(findings.length, "warning")}
        />
      </a>
    )
  );
}
