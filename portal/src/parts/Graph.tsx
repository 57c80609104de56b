// Boxes and arrows from left to right. Each box is a link.

import dagre from "@dagrejs/dagre";
import {
  Controls,
  Handle,
  MarkerType,
  type Node,
  type NodeProps,
  Position,
  ReactFlow,
  useReactFlow,
  useViewportStore,
} from "@xyflow/react";
import "@xyflow/react/dist/base.css";
import { useEffect, useMemo } from "react";
import { Status } from "./states";

export interface Box {
  id: string;
  title: string;
  detail: string;
  href?: string;
  status?: string;
  isChosen?: boolean;
}

export interface Arrow {
  from: string;
  to: string;
  label?: string;
}

const [WIDTH, HEIGHT] = [184, 54];

function Card({ data: { box } }: NodeProps<Node<{ box: Box }>>) {
  return (
    <a
      className="box nopan"
      href={box.href}
      data-status={box.status}
      aria-current={box.isChosen || undefined}
      title={`${box.title}\n${box.detail}`}
    >
      <Handle type="target" position={Position.Left} isConnectable={false} />
      <b>
        {box.status && <Status status={box.status} isBare />}
        {box.title}
      </b>
      <small>{box.detail}</small>
      <Handle type="source" position={Position.Right} isConnectable={false} />
    </a>
  );
}

const nodeTypes = { card: Card };

function layOut(shape: string) {
  const [ids, arrows] = JSON.parse(shape) as [string[], Arrow[]];
  const graph = new dagre.graphlib.Graph().setGraph({ rankdir: "LR", nodesep: 18, ranksep: 44 });
  // By number, since the library keeps names in plain objects.
  const numbers = new Map(ids.map((id, place) => [id, `${place}`]));
  numbers.forEach((it) => graph.setNode(it, { width: WIDTH, height: HEIGHT }));
  for (const { from, to, label } of arrows) {
    graph.setEdge(numbers.get(from) ?? "", numbers.get(to) ?? "", {
      width: 6.5 * (label?.length ?? 0),
      height: 14,
      labelpos: "c",
    });
  }
  dagre.layout(graph);
  return ids.map((_, place) => graph.node(`${place}`)).map(({ x, y }) => ({ x, y }));
}

const FIT = { maxZoom: 1, minZoom: 0.45, padding: 0.04 };

function Fit({ shape }: { shape: string }) {
  const { fitView } = useReactFlow();
  const size = useViewportStore((it) => `${it.width} ${it.height}`);
  useEffect(() => void fitView(FIT), [fitView, shape, size]);
  return null;
}

export function Graph({ label, boxes, arrows }: { label: string; boxes: Box[]; arrows: Arrow[] }) {
  const ids = new Set(boxes.map((it) => it.id));
  const joined = arrows.filter((it) => ids.has(it.from) && ids.has(it.to));
  // A change of colour moves nothing.
  const shape = JSON.stringify([[...ids], joined]);
  const places = useMemo(() => layOut(shape), [shape]);
  const size = { width: WIDTH, height: HEIGHT };
  const nodes = boxes.map((box, place) => ({
    id: box.id,
    type: "card",
    data: { box },
    position: places[place] ?? { x: 0, y: 0 },
    ...size,
    measured: size,
  }));
  const markerEnd = { type: MarkerType.ArrowClosed, color: "#8a90a0" };
  const edges = joined.map(({ from, to, label }, place) => ({
    id: `${place}`,
    source: from,
    target: to,
    label,
    markerEnd,
  }));
  return (
    <div className="graph" role="group" aria-label={label}>
      <ReactFlow
        nodes={nodes}
        edges={edges}
        nodeTypes={nodeTypes}
        nodesDraggable={false}
        nodesFocusable={false}
        edgesFocusable={false}
        elementsSelectable={false}
        style={{ background: "none" }}
        minZoom={0.1}
        fitView
        fitViewOptions={FIT}
      >
        <Controls showInteractive={false} orientation="horizontal" />
        <Fit shape={shape} />
      </ReactFlow>
    </div>
  );
}
