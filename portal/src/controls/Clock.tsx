import { findItem, useWorkspaces } from "../api/catalog";
import { time } from "../format";
import { type Field, Grid } from "../parts/Grid";
import { Empty, Failure, Loaded } from "../parts/states";
import { link } from "../route";
import { submitted, useChange, useLive } from "./live";

interface Schedule {
  itemId: string;
  jobType: string;
  enabled: boolean;
  configuration: { type: string; interval?: number; times?: string[]; weekdays?: string[]; localTimeZoneId: string };
  next: string | null;
}

const CLOCK = "/_muslin/clock";
const SECONDS = { minutes: 60, hours: 3600, days: 86_400 };

function rule({ configuration: { type, interval, times, weekdays, localTimeZoneId } }: Schedule) {
  return times
    ? `${weekdays?.join(", ") ?? type} at ${times.join(", ")}, ${localTimeZoneId}`
    : `Every ${interval} minutes`;
}

export function Clock() {
  const [clock, schedules] = [
    useLive<{ now: string; frozen: boolean }>(CLOCK),
    useLive<Schedule[]>("/_muslin/schedules"),
  ];
  const [change, workspaces] = [useChange(), useWorkspaces().data];
  const steer = (json: object) => change.mutate([CLOCK, { json }]);
  const fields: Field<Schedule>[] = [
    {
      name: "Item",
      width: 240,
      show: (it) => (
        <a href={link(["items", it.itemId], { tab: "Runs" })}>
          {findItem(workspaces, it.itemId)?.displayName ?? it.itemId}
        </a>
      ),
    },
    { name: "Job", width: 150, show: (it) => it.jobType },
    { name: "When", show: rule },
    { name: "Next", width: 190, show: (it) => (!it.enabled ? "disabled" : it.next ? time(it.next) : "it has ended") },
  ];
  return (
    <>
      <Loaded query={clock}>
        {({ now, frozen }) => (
          <section className="card" aria-label="Clock">
            <p className="bar">
              <b className="large">{time(now)}</b>
              <span className="faint">{frozen ? "Frozen: jobs stay at their waits" : "Running"}</span>
              <button onClick={() => steer({ frozen: !frozen })}>{frozen ? "Resume" : "Freeze"}</button>
            </p>
            <div className="bar">
              <form
                className="bar"
                onSubmit={submitted(({ amount, unit }) => steer({ advanceSeconds: Number(amount) * Number(unit) }))}
              >
                <input name="amount" type="number" aria-label="Amount" min={0} step="any" defaultValue={1} required />
                <select name="unit" aria-label="Unit" defaultValue={SECONDS.hours}>
                  {Object.entries(SECONDS).map(([name, seconds]) => (
                    <option key={name} value={seconds}>
                      {name}
                    </option>
                  ))}
                </select>
                <button disabled={change.isPending}>Advance</button>
              </form>
              <form
                className="bar actions"
                onSubmit={submitted(({ to }) => steer({ now: new Date(to ?? "").toISOString() }))}
              >
                <input name="to" type="datetime-local" aria-label="Time" required />
                <button>Set</button>
              </form>
            </div>
            <p className="faint">Advancing ends the waits and runs the schedules on the way. Setting starts nothing.</p>
          </section>
        )}
      </Loaded>
      <Failure error={change.error} />
      <h2>Schedules</h2>
      <Loaded query={schedules}>
        {(rows) =>
          rows.length > 0 ? (
            <Grid label="Schedules" fields={fields} rows={rows} />
          ) : (
            <Empty>No item has a schedule. Add a .schedules file to one, or use Fabric's API.</Empty>
          )
        }
      </Loaded>
    </>
  );
}
