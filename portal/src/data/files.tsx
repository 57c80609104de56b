import { useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import { useRef } from "react";
import type { Item } from "../api/catalog";
import { Refusal } from "../api/http";
import { content, type Entry, upload } from "../api/onelake";
import { size, time } from "../format";
import { type Field, Grid } from "../parts/Grid";
import { Empty, Failure, Loaded } from "../parts/states";
import { useRoute } from "../route";

// More is read to reach a row that an error names.
const [PREVIEW_BYTES, SEARCH_BYTES] = [1 << 20, 32 << 20];

/** Its type keeps the browser from showing somebody's HTML as a page of this origin. */
export function save(name: string, data: BlobPart) {
  const href = URL.createObjectURL(new Blob([data], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** With `name`, the chosen file takes the place of that one. */
export function Upload({ item, folder, name }: { item: Item; folder: string; name?: string }) {
  const [client, picker] = [useQueryClient(), useRef<HTMLInputElement>(null)];
  const sending = useMutation({
    mutationFn: async (files: File[]) => {
      for (const file of files) {
        const put = (mayReplace: boolean) => upload(item, `${folder}/${name ?? file.name}`, file, mayReplace);
        await put(name !== undefined).catch((error: Error) => {
          if (!(error instanceof Refusal && [409, 412].includes(error.status))) throw error;
          return confirm(`Replace ${file.name}?`) ? put(true) : undefined;
        });
      }
    },
    onSettled: () => client.invalidateQueries({ queryKey: ["lake"] }),
  });
  return (
    <>
      <Failure error={sending.error} />
      <button disabled={sending.isPending} onClick={() => picker.current?.click()}>
        {sending.isPending ? "Uploading…" : name ? "Replace" : "Upload"}
      </button>
      <input
        ref={picker}
        type="file"
        hidden
        multiple={!name}
        onChange={({ target }) => {
          sending.mutate([...(target.files ?? [])]);
          target.value = "";
        }}
      />
    </>
  );
}

export function FileView({
  item,
  path,
  file,
  isWritable,
}: {
  item: Item;
  path: string;
  file: Entry;
  isWritable: boolean;
}) {
  const line = Number(useRoute().options.get("line"));
  const [cut, most] = [path.lastIndexOf("/"), line ? SEARCH_BYTES : PREVIEW_BYTES];
  const preview = useQuery({
    queryKey: ["lake", item.id, path, "preview", most],
    queryFn: async () => {
      const text = file.bytes ? await (await content(item, path, most)).text() : "";
      return text.includes("\0") ? null : text.replace(/\r?\n$/, "").split(/\r\n|\n|\r/);
    },
  });
  const download = useMutation({ mutationFn: async () => save(path.slice(cut + 1), await content(item, path)) });
  const fields: Field<string>[] = [
    { name: "Line", width: 80, isNumber: true, show: (_, place) => place + 1 },
    { name: "Text", show: (it) => <code title={it.slice(0, 2000)}>{it.slice(0, 2000)}</code> },
  ];
  return (
    <>
      <div className="bar">
        <span className="faint">
          {size(file.bytes)} · {time(file.modified)}
          {file.bytes > most && ` · only the first ${size(most)} is shown`}
        </span>
        <span className="actions">
          <Failure error={download.error} />
          <button onClick={() => download.mutate()}>Download</button>
          {isWritable && <Upload item={item} folder={path.slice(0, cut)} name={path.slice(cut + 1)} />}
        </span>
      </div>
      <Loaded query={preview}>
        {(lines) =>
          lines ? (
            <Grid label="Lines" fields={fields} rows={lines} marked={line - 1} />
          ) : (
            <Empty>This file is not UTF-8 text. Download it to look inside.</Empty>
          )
        }
      </Loaded>
    </>
  );
}
