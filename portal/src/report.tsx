// The run view with no server behind it: its data is in the page.

import { createRoot } from "react-dom/client";
import { Providers } from "./parts/Providers";
import { Empty, Status } from "./parts/states";
import { link, useRoute } from "./route";
import { RunView } from "./runs/RunView";
import type { Details, Outline, Recording } from "./runs/tree";

interface Entry {
  name: string;
  /** Of a test. */
  failures?: string[];
  recording: (Recording & { details: Record<number, Details>; outlines: Record<string, Outline> }) | null;
}

const entries = JSON.parse(document.getElementById("data")?.textContent ?? "[]") as Entry[];

function Report() {
  const failed = entries.findIndex((it) => it.failures?.length);
  const chosen = Number(useRoute().path[0] ?? Math.max(failed, 0));
  const { name, failures, recording } = entries[chosen] ?? { name: "", recording: null };
  const passed = entries.filter((it) => !it.failures?.length).length;
  return (
    <div className={failures ? "shell wide" : "shell alone"}>
      {failures && (
        <nav aria-label="Tests">
          <p className="brand">
            {passed} of {entries.length} passed
          </p>
          {entries.map((it, place) => (
            <a key={place} href={link([place])} aria-current={place === chosen ? "page" : undefined}>
              <Status status={it.failures?.length ? "Failed" : "Succeeded"} isBare /> {it.name}
            </a>
          ))}
        </nav>
      )}
      <main key={chosen}>
        {failures?.map((it, place) => (
          <pre key={place} className="notice bad">
            {it}
          </pre>
        ))}
        {recording ? (
          <RunView
            recording={recording}
            path={[chosen]}
            source={{
              key: String(chosen),
              details: async (node) => recording.details[node.id] ?? { input: null, output: null },
              outline: async (item) => recording.outlines[item] ?? null,
            }}
          />
        ) : (
          <>
            <h1>{name}</h1>
            <Empty>This test ran no item, so it has no run to show.</Empty>
          </>
        )}
      </main>
    </div>
  );
}

createRoot(document.getElementById("root") ?? document.body).render(
  <Providers>
    <Report />
  </Providers>,
);
