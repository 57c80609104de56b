// Steps that have code, with what they printed and displayed.

import { useEffect, useRef } from "react";
import type { Row } from "../api/rows";
import { duration } from "../format";
import { RowsGrid } from "../parts/RowsGrid";
import { Failure, Status } from "../parts/states";
import { Trouble, useDetails } from "./StepDetails";
import type { RunNode, Source, Step, Tree } from "./tree";

interface Bundle {
  "text/plain"?: string;
  "text/html"?: string;
  "image/png"?: string;
  "image/jpeg"?: string;
  "image/svg+xml"?: string;
  "application/json"?: { columns?: string[]; rows?: Row[]; truncated?: boolean };
}

interface Props {
  tree: Tree;
  source: Source;
  chosen?: RunNode;
}

export function Cells({ steps, planned, ...rest }: Props & { steps: RunNode[]; planned: Step[] }) {
  return (
    <div className="cells" tabIndex={0} role="region" aria-label="Cells">
      {steps.map((node) => (
        <Cell key={node.id} node={node} code={planned.find((it) => it.name === node.name)?.code} {...rest} />
      ))}
    </div>
  );
}

function Cell({ node, code, ...rest }: Props & { node: RunNode; code?: string }) {
  const [details, own] = [useDetails(rest.source, node), useRef<HTMLElement>(null)];
  const { text = "", displays = [] } = (details.data?.output ?? {}) as { text?: string; displays?: Bundle[] };
  const isChosen = node === rest.chosen;
  useEffect(() => void (isChosen && own.current?.scrollIntoView({ block: "nearest" })), [isChosen, own]);
  // Each display is also in the printed text, which gives its place among the lines.
  let unread = text;
  const printed = (part: string) => part.trim() && <pre>{part.replace(/^\n|\n$/g, "")}</pre>;
  const outputs = displays.map((bundle, place) => {
    const plain = bundle["text/plain"] ?? "";
    const start = plain ? unread.indexOf(plain) : -1;
    const before = unread.slice(0, Math.max(start, 0));
    unread = unread.slice(start < 0 ? 0 : start + plain.length);
    return (
      <div key={place}>
        {printed(before)}
        <Display bundle={bundle} label={`Output ${place + 1} of ${node.name}`} />
      </div>
    );
  });
  return (
    <article ref={own} className="cell" data-status={node.status}>
      <header>
        <Status status={node.status} isBare />
        <h2>{node.name}</h2>
        {node.ended !== undefined && <span className="faint">{duration(node.ended - node.started)}</span>}
      </header>
      {code && <pre className="code">{code}</pre>}
      {outputs}
      {printed(unread)}
      <Failure error={details.error} />
      {rest.tree.children(node).map((it) => (
        <Cell key={it.id} node={it} {...rest} />
      ))}
      {node.error && <Trouble problem={node.error} />}
    </article>
  );
}

/** HTML is somebody's text, so its frame runs no script and reaches nothing. An image runs none either. */
function Display({ bundle, label }: { bundle: Bundle; label: string }) {
  const { columns, rows, truncated } = bundle["application/json"] ?? {};
  const picture = (["image/png", "image/jpeg"] as const).find((it) => bundle[it]);
  if (Array.isArray(columns) && Array.isArray(rows) && rows.every(Array.isArray)) {
    const texts = rows.map((row) => row.map((it) => (it === null ? null : String(it))));
    return (
      <div className="shown-table">
        <RowsGrid columns={columns.map((name) => ({ name: String(name), type: "" }))} rows={texts} label={label} />
        {truncated && <p className="faint">Only the first {rows.length} rows were kept.</p>}
      </div>
    );
  }
  if (picture) return <img alt={label} src={`data:${picture};base64,${bundle[picture]}`} />;
  if (bundle["image/svg+xml"])
    return <img alt={label} src={`data:image/svg+xml,${encodeURIComponent(bundle["image/svg+xml"])}`} />;
  if (bundle["text/html"])
    return (
      <iframe title={label} sandbox="" srcDoc={`<style>body{font:14px system-ui}</style>${bundle["text/html"]}`} />
    );
  return <pre>{bundle["text/plain"] ?? JSON.stringify(bundle)}</pre>;
}
