import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { duration, time } from "../format";
import { Json } from "../parts/Json";
import { Loaded, Status } from "../parts/states";
import { type Problem, type RunNode, type Source, title } from "./tree";

export const useDetails = (source: Source, node: RunNode) =>
  useQuery({
    queryKey: ["step", source.key, node.id, node.status],
    queryFn: () => source.details(node),
    staleTime: Infinity,
  });

export function Trouble({ problem, children }: { problem: Problem; children?: ReactNode }) {
  return (
    <div className="notice bad stacked">
      <b>{problem.errorCode}</b>
      <pre>{problem.message}</pre>
      {problem.hint && <pre>Hint: {problem.hint}</pre>}
      {children}
    </div>
  );
}

interface Props {
  node: RunNode;
  now: number;
  source: Source;
  follow?: (problem: Problem) => ReactNode;
  children: ReactNode;
}

export function StepDetails({ node, now, source, follow, children }: Props) {
  const details = useDetails(source, node);
  const facts = {
    Status: <Status status={node.status} label={node.status + (node.mocked ? ", mocked" : "")} />,
    Type: node.type,
    Started: time(node.started),
    Took: duration((node.ended ?? now) - node.started),
    Attempts: !node.jobId && node.attempts,
    Rows: node.rows?.toLocaleString("en"),
  };
  return (
    <aside aria-label="Details" tabIndex={0}>
      <header>
        <h2>{title(node)}</h2>
        <span className="actions">{children}</span>
      </header>
      <dl>
        {Object.entries(facts).map(
          ([name, value]) =>
            !!value && (
              <div key={name}>
                <dt>{name}</dt>
                <dd>{value}</dd>
              </div>
            ),
        )}
      </dl>
      {node.error && <Trouble problem={node.error}>{follow?.(node.error)}</Trouble>}
      {node.ended === undefined ? (
        <p className="faint">Its input and output appear when it ends.</p>
      ) : (
        <Loaded query={details}>
          {({ input, output }) => (
            <>
              <Json title="Input" value={input} />
              <Json title="Output" value={output} />
            </>
          )}
        </Loaded>
      )}
    </aside>
  );
}
