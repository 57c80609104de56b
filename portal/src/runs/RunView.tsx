// One run: the steps of one level at a time, beside the details of the chosen one.

import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useMemo } from "react";
import { count, duration, time } from "../format";
import { Empty, Loading, Status } from "../parts/states";
import { Crumbs, useTabs } from "../parts/Tabs";
import { go, link, type Segments, useRoute } from "../route";
import { Cells } from "./Cells";
import { StepDetails } from "./StepDetails";
import { StepGraph } from "./StepGraph";
import { Timeline } from "./Timeline";
import { type Problem, type Recording, type RunNode, type Source, title, Tree } from "./tree";

interface Props {
  recording: Recording;
  source: Source;
  path: Segments;
  /** The job to show first. By default, the one at the top. */
  jobId?: string;
  actions?: (run: RunNode) => ReactNode;
  /** A way on from an error. */
  follow?: (problem: Problem) => ReactNode;
}

// More boxes than this are a list, and not a picture.
const MOST_BOXES = 200;

export function RunView({ recording, source, path, jobId, actions, follow }: Props) {
  const tree = useMemo(() => new Tree(recording.nodes), [recording.nodes]);
  const { options } = useRoute();
  const start = recording.nodes.find((it) => it.jobId === jobId && jobId) ?? (recording.nodes[0] as RunNode);
  const scope = tree.get(options.get("in")) ?? start;
  const run = tree.path(scope).findLast((it) => it.jobId) ?? start;
  const outline = useQuery({
    queryKey: ["outline", source.key, run.itemId],
    queryFn: () => source.outline(run.itemId ?? ""),
  });
  const planned = tree.planned(scope, outline.data);

  const children = tree.children(scope);
  const passes = useMemo(
    () =>
      Map.groupBy(
        children.filter((it) => it.label && !it.jobId),
        (it) => it.label ?? "",
      ),
    [children],
  );
  const failedPasses = [...passes]
    .filter(([, steps]) => steps.some((it) => it.status === "Failed"))
    .map(([label]) => label);
  const chosen = tree.get(options.get("step"));
  const pass = [chosen?.label, options.get("pass"), failedPasses[0], ...passes.keys()].find(
    (it) => it && passes.has(it),
  );
  const steps = passes.get(pass ?? "") ?? children;

  const isCode = steps.length > 0 && planned.some((it) => it.code != null);
  const [view, tabs] = useTabs([isCode ? "Cells" : "Graph", "Timeline"], "view");
  const at = (node: RunNode) => link(path, { in: node.parent, step: node.id, view: options.get("view") });
  const into = (node: RunNode) => {
    const [only, ...others] = tree.children(node);
    return link(path, { in: (only?.jobId && others.length === 0 ? only : node).id });
  };
  const cause = run.status === "Failed" ? tree.cause(run) : undefined;
  const shown = chosen ?? scope;
  const levels = tree.path(scope).filter((it, place, all) => !all[place + 1]?.jobId || tree.children(it).length > 1);

  return (
    <>
      <header>
        <h1>{run.name}</h1>
        <Status status={run.status} />
        <span className="faint">
          {run.type} · {time(run.started)} · {duration((run.ended ?? recording.now) - run.started)}
        </span>
        <span className="actions">{actions?.(run)}</span>
      </header>
      {cause?.error && (cause !== shown || (view === "Cells" && cause === run)) && (
        <div className="notice bad">
          <pre className="clamped">{cause.error.message}</pre>
          {cause !== run && (
            <a className="button" href={at(cause)}>
              Go to {title(cause)}
            </a>
          )}
        </div>
      )}
      <div className="split">
        <section className="fill" aria-label="Steps">
          <div className="bar">
            <Crumbs all={levels.map((it) => ({ name: title(it), path, options: { in: it.id } }))} />
            {passes.size > 0 && view !== "Timeline" && (
              <Passes
                labels={[...passes.keys()]}
                failed={failedPasses}
                chosen={pass ?? ""}
                choose={(it) => go(link(path, { in: scope.id, pass: it }))}
              />
            )}
            {tabs}
          </div>
          {outline.isPending ? (
            <Loading />
          ) : children.length === 0 && planned.length === 0 ? (
            <Empty>
              {scope.ended
                ? "It recorded no steps. Its result is on the right."
                : "Its steps appear here as they start."}
            </Empty>
          ) : view === "Cells" ? (
            <Cells tree={tree} steps={steps} planned={planned} source={source} chosen={chosen} />
          ) : view === "Timeline" || steps.length > MOST_BOXES ? (
            <Timeline tree={tree} scope={scope} now={recording.now} chosen={chosen} at={at} />
          ) : (
            <StepGraph
              planned={planned}
              steps={steps}
              chosen={chosen}
              at={at}
              inside={(it) => tree.children(it).length}
            />
          )}
        </section>
        {view !== "Cells" && (
          <StepDetails node={shown} now={recording.now} source={source} follow={follow}>
            {shown !== scope && tree.children(shown).length > 0 && (
              <a className="button primary" href={into(shown)}>
                Look inside
              </a>
            )}
          </StepDetails>
        )}
      </div>
    </>
  );
}

function Passes({
  labels,
  failed,
  chosen,
  choose,
}: {
  labels: string[];
  failed: string[];
  chosen: string;
  choose: (label: string) => void;
}) {
  const place = labels.indexOf(chosen);
  const step = (by: number, name: string, sign: string) => (
    <button aria-label={name} disabled={!labels[place + by]} onClick={() => choose(labels[place + by] ?? chosen)}>
      {sign}
    </button>
  );
  const nextFailure = failed[(failed.indexOf(chosen) + 1) % failed.length];
  return (
    <span className="actions">
      {step(-1, "Previous iteration", "‹")}
      <span>
        Iteration {chosen} of {labels.length.toLocaleString("en")}
      </span>
      {step(1, "Next iteration", "›")}
      {nextFailure && nextFailure !== chosen && (
        <button onClick={() => choose(nextFailure)}>Next of {count(failed.length, "failure")}</button>
      )}
    </span>
  );
}
