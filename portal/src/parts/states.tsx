// How anything shows that it is empty, loading or failed.

import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";

const MARKS: Record<string, string> = { Succeeded: "✓", Failed: "✕", Running: "●", Cancelled: "■", Warning: "!" };

/** A mark goes with the colour, for those who cannot tell colours apart. */
export function Status({ status, label = status, isBare }: { status: string; label?: string; isBare?: boolean }) {
  return (
    <span className="status" data-status={status}>
      <span aria-hidden>{MARKS[status] ?? "○"}</span>
      <span className={isBare ? "unseen" : undefined}>{label}</span>
    </span>
  );
}

export const Empty = ({ children }: { children: ReactNode }) => <p className="empty">{children}</p>;

export const Loading = () => (
  <p className="empty loading" role="status">
    Loading…
  </p>
);

export function Failure({ error, retry }: { error: Error | null; retry?: () => void }) {
  return (
    error && (
      <div className="notice bad" role="alert">
        <pre>{error.message}</pre>
        {retry && <button onClick={retry}>Try again</button>}
      </div>
    )
  );
}

/** What was last known stays while a refresh fails. */
export function Loaded<T>({ query, children }: { query: UseQueryResult<T>; children: (data: T) => ReactNode }) {
  if (query.data !== undefined) return children(query.data);
  return query.error ? <Failure error={query.error} retry={() => void query.refetch()} /> : <Loading />;
}
