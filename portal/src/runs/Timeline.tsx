import { useMemo } from "react";
import { duration } from "../format";
import { type Field, Grid } from "../parts/Grid";
import { Status } from "../parts/states";
import { type RunNode, title, type Tree } from "./tree";

interface Props {
  tree: Tree;
  scope: RunNode;
  now: number;
  chosen?: RunNode;
  at: (node: RunNode) => string;
}

type Line = [RunNode, number];

export function Timeline({ tree, scope, now, chosen, at }: Props) {
  const lines = useMemo(() => {
    const below = (node: RunNode, depth: number): Line[] =>
      tree.children(node).flatMap((it) => [[it, depth] as Line, ...below(it, depth + 1)]);
    return below(scope, 0);
  }, [tree, scope]);
  const length = (node: RunNode) => (node.ended ?? now) - node.started;
  const share = (milliseconds: number) => `${(100 * milliseconds) / Math.max(length(scope), 0.001)}%`;
  const fields: Field<Line>[] = [
    {
      name: "Step",
      width: 250,
      show: ([node, depth]) => (
        <a href={at(node)} style={{ marginLeft: 14 * depth }}>
          <Status status={node.status} isBare />
          {title(node)}
        </a>
      ),
    },
    { name: "Took", width: 100, isNumber: true, show: ([node]) => duration(length(node)) },
    {
      name: `When, in ${duration(length(scope))}`,
      show: ([node]) => (
        <span
          className="span"
          data-status={node.status}
          style={{ marginLeft: share(node.started - scope.started), width: share(length(node)) }}
        />
      ),
    },
  ];
  return <Grid label="Timeline" fields={fields} rows={lines} marked={lines.findIndex(([it]) => it === chosen)} />;
}
