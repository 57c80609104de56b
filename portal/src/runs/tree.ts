// A run as history has it, and what its item's plugin says that a run can do.

export interface Problem {
  errorCode: string;
  message: string;
  hint?: string;
}

/** The job of an item, or a step in one. Times are in milliseconds. */
export interface RunNode {
  id: number;
  parent?: number;
  name: string;
  type: string;
  label?: string;
  status: string;
  started: number;
  ended?: number;
  rows?: number;
  attempts?: number;
  mocked?: boolean;
  error?: Problem;
  jobId?: string;
  jobType?: string;
  itemId?: string;
}

export interface Recording {
  /** The job clock's time. */
  now: number;
  /** In starting order. */
  nodes: RunNode[];
}

export interface Details {
  input: unknown;
  output: unknown;
}

export interface Parameter {
  name: string;
  type?: string;
  default?: string;
  secret?: boolean;
}

export interface Step {
  name: string;
  type: string;
  /** No conditions means that it must succeed. */
  after?: { name: string; conditions?: string[] }[];
  inner?: Step[];
  /** The branch of its container that it is in. */
  branch?: string;
  code?: string;
}

export interface Outline {
  parameters: Parameter[];
  steps: Step[];
}

/** Where a view gets what a recording leaves out. */
export interface Source {
  key: string;
  details: (node: RunNode) => Promise<Details>;
  outline: (itemId: string) => Promise<Outline | null>;
}

export class Tree {
  private readonly byId: Map<number, RunNode>;
  private readonly byParent: Map<number | undefined, RunNode[]>;

  constructor(nodes: RunNode[]) {
    this.byId = new Map(nodes.map((it) => [it.id, it]));
    this.byParent = Map.groupBy(nodes, (it) => it.parent);
  }

  get(id: number | string | null | undefined) {
    return id == null ? undefined : this.byId.get(Number(id));
  }

  children(node: RunNode) {
    return this.byParent.get(node.id) ?? [];
  }

  /** From the top down to the node. */
  path(node: RunNode | undefined): RunNode[] {
    return node ? [...this.path(this.get(node.parent)), node] : [];
  }

  /** The innermost failure that this one comes from. One that was handled is not in its parent's message. */
  cause(node: RunNode): RunNode {
    const failed = this.children(node).filter((it) => it.status === "Failed");
    const next = failed.find((it) => it.error && node.error?.message.includes(it.error.message)) ?? failed.at(-1);
    return next ? this.cause(next) : node;
  }

  /** The steps that can be directly in the node, by the outline of its run. */
  planned(node: RunNode, outline: Outline | null | undefined) {
    const path = this.path(node);
    const containers = path.slice(path.findLastIndex((it) => it.jobId) + 1);
    return containers.reduce(
      (steps, { name }) => steps.find((it) => it.name === name)?.inner ?? [],
      outline?.steps ?? [],
    );
  }
}

export const title = (node: RunNode) => (node.label && !node.jobId ? `${node.name} [${node.label}]` : node.name);
