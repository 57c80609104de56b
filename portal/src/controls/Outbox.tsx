import { useQuery } from "@tanstack/react-query";
import { useWorkspaces } from "../api/catalog";
import { list } from "../api/http";
import { count, time } from "../format";
import { Empty, Failure, Loaded } from "../parts/states";
import { link } from "../route";
import { useChange } from "./live";

interface Message {
  id: string;
  kind: string;
  time: string;
  pipeline: string;
  runId: string;
  subject?: string;
  body: string;
  to?: string[];
}

const SHOWN = 100;

export function Outbox() {
  const paths = useWorkspaces().data?.map((it) => `/_muslin/workspaces/${it.id}/outbox`) ?? [];
  const change = useChange();
  const messages = useQuery({
    queryKey: ["controls", paths],
    queryFn: async () =>
      (await Promise.all(paths.map((it) => list<Message>(it)))).flat().sort((a, b) => b.time.localeCompare(a.time)),
    refetchInterval: 2000,
  });
  return (
    <Loaded query={messages}>
      {(all) =>
        all.length === 0 ? (
          <Empty>
            The outbox is empty. Run a pipeline with an Outlook or Teams activity, and its message stops here.
          </Empty>
        ) : (
          <>
            <div className="bar">
              <span className="faint">
                {count(all.length, "message")}, newest first{all.length > SHOWN && `, of which ${SHOWN} are shown`}.
                None was sent.
              </span>
              <span className="actions">
                <button onClick={() => paths.forEach((it) => change.mutate([it, { method: "DELETE" }]))}>
                  Empty the outbox
                </button>
              </span>
            </div>
            <Failure error={change.error} />
            {all.slice(0, SHOWN).map((it) => (
              <article key={it.id} className="card">
                <h2>{it.subject || "No subject"}</h2>
                <p className="faint">
                  {it.kind}
                  {it.to && ` to ${it.to.join(", ")}`} · {time(it.time)} ·{" "}
                  <a href={link(["runs", it.runId])}>{it.pipeline}</a>
                </p>
                {/* It may hold what a secure input hid from history. */}
                <details>
                  <summary>Show the body</summary>
                  <pre>{it.body}</pre>
                </details>
              </article>
            ))}
          </>
        )
      }
    </Loaded>
  );
}
