import { useMutation } from "@tanstack/react-query";
import { type FormEvent, useState } from "react";
import { type Item, itemPath, useHost, useItemDetails } from "../api/catalog";
import { call, send } from "../api/http";
import { Failure, Loaded } from "../parts/states";
import { go, link } from "../route";
import type { Parameter } from "../runs/tree";

interface Props {
  item: Item;
  label: string;
  jobType?: string;
  /** The job to repeat. The form opens only if the server no longer has its parameters. */
  earlier?: string;
}

export function RunButton(props: Props) {
  const [isOpen, setOpen] = useState(false);
  const again = useMutation({
    mutationFn: () => call<{ jobId: string }>(`/_muslin/runs/${props.earlier}/again`, { method: "POST" }),
    onSuccess: ({ jobId }) => go(link(["runs", jobId])),
    onError: () => setOpen(true),
  });
  return (
    <>
      <button
        className="primary"
        disabled={again.isPending}
        onClick={() => (props.earlier ? again.mutate() : setOpen(true))}
      >
        {props.label}
      </button>
      {isOpen && (
        <dialog
          ref={(it) => void (it?.open === false && it.showModal())}
          onClose={() => setOpen(false)}
          aria-label={`Run ${props.item.displayName}`}
        >
          <h2>Run {props.item.displayName}</h2>
          <Form {...props} />
        </dialog>
      )}
    </>
  );
}

function Form({ item, jobType, earlier }: Props) {
  const { jobs = [], defaultJob } = useHost().data?.itemTypes[item.type] ?? {};
  const [extras, setExtras] = useState(0);
  const details = useItemDetails(item.id);
  const start = useMutation({
    mutationFn: async (form: FormData) => {
      const values = form.getAll("value").map(String);
      const given = form.getAll("name").map((name, place) => ({ name, value: values[place], type: "Automatic" }));
      const json = { parameters: given.filter((it) => it.name && it.value) };
      const response = await send(`${itemPath(item)}/jobs/${form.get("job")}/instances`, { json });
      go(link(["runs", response.headers.get("Location")?.split("/").at(-1) ?? ""]));
    },
  });
  const submit = (event: FormEvent<HTMLFormElement>) => {
    event.preventDefault();
    start.mutate(new FormData(event.currentTarget));
  };
  return (
    <Loaded query={details}>
      {({ outline }) => (
        <form onSubmit={submit}>
          <label hidden={jobs.length < 2}>
            Job
            <select name="job" defaultValue={jobType ?? defaultJob ?? undefined}>
              {jobs.map((it) => (
                <option key={it}>{it}</option>
              ))}
            </select>
          </label>
          {earlier && (
            <p className="faint">This server does not have the earlier run's parameters. Give again any that it had.</p>
          )}
          {outline?.parameters.map((it) => (
            <Value key={it.name} parameter={it} />
          ))}
          {Array.from({ length: extras }, (_, place) => (
            <p key={place} className="bar">
              <input name="name" aria-label="Parameter" placeholder="Name" />
              <input name="value" aria-label="Value" placeholder="Value" />
            </p>
          ))}
          <Failure error={start.error} />
          <p className="bar">
            <button type="button" onClick={() => setExtras(extras + 1)}>
              Add a parameter
            </button>
            <span className="actions">
              <button type="button" onClick={(event) => event.currentTarget.closest("dialog")?.close()}>
                Close
              </button>
              <button className="primary" autoFocus disabled={start.isPending}>
                Start
              </button>
            </span>
          </p>
        </form>
      )}
    </Loaded>
  );
}

function Value({ parameter: { name, type, secret, default: usual } }: { parameter: Parameter }) {
  return (
    <label>
      <span>
        {name} <small>{type}</small>
      </span>
      <input type="hidden" name="name" value={name} />
      <input name="value" type={secret ? "password" : "text"} autoComplete="off" placeholder={usual} />
    </label>
  );
}
