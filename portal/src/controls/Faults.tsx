import { type Field, Grid } from "../parts/Grid";
import { Empty, Failure, Loaded } from "../parts/states";
import { submitted, useChange, useLive } from "./live";

interface Fault {
  id: string;
  path: string;
  method: string | null;
  status: number | null;
  delayMs: number | null;
  times: number | null;
  hits: number;
}

const FAULTS = "/_muslin/faults";
const NUMBERS = { status: "Status", retryAfter: "Retry after, s", delayMs: "Delay, ms", times: "Times" };

export function Faults() {
  const [faults, change] = [useLive<Fault[]>(FAULTS), useChange()];
  const add = submitted((given) => {
    const json = Object.fromEntries(
      Object.entries(given).map(([name, text]) => [name, name in NUMBERS ? Number(text) : text]),
    );
    change.mutate([FAULTS, { json }]);
  });
  const fields: Field<Fault>[] = [
    { name: "Requests", show: (it) => `${it.method ?? ""} ${it.path}` },
    {
      name: "Effect",
      width: 240,
      show: (it) =>
        [it.delayMs && `wait ${it.delayMs} ms`, it.status && `answer ${it.status}`].filter(Boolean).join(", "),
    },
    {
      name: "Hits",
      width: 120,
      isNumber: true,
      show: (it) => `${it.hits}${it.times === null ? "" : ` of ${it.times}`}`,
    },
    {
      name: "Action",
      width: 110,
      show: (it) => (
        <button className="small" onClick={() => change.mutate([`${FAULTS}/${it.id}`, { method: "DELETE" }])}>
          Remove
        </button>
      ),
    },
  ];
  return (
    <>
      <form className="card bar fields" onSubmit={add}>
        <label>
          Path, where * is any text
          <input name="path" size={30} placeholder="/v1/workspaces/*/items" required />
        </label>
        <label>
          Method
          <input name="method" size={7} placeholder="any" />
        </label>
        {Object.entries(NUMBERS).map(([name, label]) => (
          <label key={name}>
            {label}
            <input name={name} type="number" min={0} />
          </label>
        ))}
        <button className="primary">Add fault</button>
      </form>
      <Failure error={change.error} />
      <Loaded query={faults}>
        {(rows) =>
          rows.length > 0 ? (
            <Grid label="Faults" fields={fields} rows={rows} />
          ) : (
            <Empty>No fault is set. Add one above to see how your clients take throttling, errors and delay.</Empty>
          )
        }
      </Loaded>
    </>
  );
}
