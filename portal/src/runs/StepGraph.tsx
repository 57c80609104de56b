import { count, duration } from "../format";
import { type Arrow, type Box, Graph } from "../parts/Graph";
import type { RunNode, Step } from "./tree";

interface Props {
  planned: Step[];
  /** None for an item that is only being looked at. */
  steps?: RunNode[];
  chosen?: RunNode;
  at?: (node: RunNode) => string;
  inside?: (node: RunNode) => number;
}

/** A step that the definition no longer has, or that has no outline, follows the one before it. */
export function StepGraph({ planned, steps, chosen, at, inside }: Props) {
  const recorded = (node: RunNode, branch?: string): Omit<Box, "id"> => {
    const inner = inside?.(node) ?? 0;
    const hasRun = node.ended !== undefined && node.status !== "Skipped" && node.status !== "Inactive";
    const facts = [
      branch,
      node.type,
      hasRun ? duration((node.ended ?? 0) - node.started) : node.status.toLowerCase(),
      inner > 1 && count(inner, "step"),
    ];
    return {
      title: node.name,
      detail: facts.filter(Boolean).join(" · "),
      status: node.status,
      href: at?.(node),
      isChosen: node === chosen,
    };
  };
  const matched = new Set<RunNode>();
  const boxes = planned.map(({ name, type, branch, inner }): Box => {
    const node = steps?.findLast((it) => it.name === name);
    if (node) matched.add(node);
    const detail = [branch, type, inner?.length && `${inner.length} inside`].filter(Boolean).join(" · ");
    return {
      id: `step ${name}`,
      ...(node ? recorded(node, branch) : { title: name, detail, status: steps && "Not run" }),
    };
  });
  const arrows = planned.flatMap(({ name, after = [] }) =>
    after.map(({ name: earlier, conditions = [] }): Arrow => {
      const label = conditions.join() === "Succeeded" ? "" : conditions.join(" or ").toLowerCase();
      return { from: `step ${earlier}`, to: `step ${name}`, label };
    }),
  );
  const others = steps?.filter((it) => !matched.has(it)) ?? [];
  others.forEach((node, place) => {
    boxes.push({ id: `${node.id}`, ...recorded(node) });
    if (planned.length === 0) arrows.push({ from: `${others[place - 1]?.id}`, to: `${node.id}` });
  });
  return <Graph label="Graph of the steps" boxes={boxes} arrows={arrows} />;
}
