import { useState } from "react";
import { duration, time } from "../format";
import { type Field, Grid } from "../parts/Grid";
import { Empty, Loaded, Status } from "../parts/states";
import { useLive } from "./live";

interface Request {
  time: string;
  method: string;
  host: string;
  path: string;
  status: number;
  code: string | null;
  milliseconds: number;
}

const outcome = ({ status, code }: Request) =>
  status === 501 ? "501 not served by Muslin" : `${status} ${code ?? (status >= 400 ? "refused" : "")}`;

const FIELDS: Field<Request>[] = [
  { name: "When", width: 100, show: (it) => time(it.time).slice(11) },
  {
    name: "Answer",
    width: 240,
    show: (it) => <Status status={it.status >= 400 ? "Failed" : "Succeeded"} label={outcome(it)} />,
  },
  { name: "Request", show: (it) => `${it.method} ${it.path}` },
  { name: "Host", width: 220, show: (it) => it.host },
  { name: "Took", width: 80, isNumber: true, show: (it) => duration(it.milliseconds) },
];

export function Requests() {
  const requests = useLive<Request[]>("/_muslin/requests");
  const [isNarrowed, setNarrowed] = useState(false);
  return (
    <>
      <label className="bar">
        <input type="checkbox" onChange={(event) => setNarrowed(event.target.checked)} />
        Only those that were refused
      </label>
      <Loaded query={requests}>
        {(all) => {
          const rows = all.filter((it) => !isNarrowed || it.status >= 400).reverse();
          if (rows.length > 0) return <Grid label="Requests" fields={FIELDS} rows={rows} />;
          return (
            <Empty>
              No client's request has {isNarrowed ? "been refused" : "come yet"}. Send one here with{" "}
              <code>muslin exec -- COMMAND</code>.
            </Empty>
          );
        }}
      </Loaded>
    </>
  );
}
