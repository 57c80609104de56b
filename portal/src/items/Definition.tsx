import { json } from "@codemirror/lang-json";
import { python } from "@codemirror/lang-python";
import { useQuery } from "@tanstack/react-query";
import type { Finding, Item } from "../api/catalog";
import { send } from "../api/http";
import { Editor, lineSpan } from "../parts/Editor";
import { Empty, Loaded } from "../parts/states";
import { LANGUAGES } from "../query/languages";
import { link, useRoute } from "../route";

const STRING = String.raw`"(?:[^"\\]|\\.)*"`;
// An object with no other inside it.
const FLAT_OBJECT = new RegExp(String.raw`${STRING}|\{(?:${STRING}|[^"{}])*\}`, "g");
const VALUE = new RegExp(String.raw`("(?:value|defaultValue)"\s*:\s*)${STRING}`, "gi");

/** It keeps every line where it is, since findings go by lines. */
function withoutSecrets(text: string) {
  if (!/securestring/i.test(text)) return text;
  return text.replace(FLAT_OBJECT, (it) =>
    /"type"\s*:\s*"securestring"/i.test(it) ? it.replace(VALUE, '$1"**********"') : it,
  );
}

function languageOf(part: string, text: string) {
  const known = { py: python, sql: LANGUAGES["T-SQL"].syntax, kql: LANGUAGES.KQL.syntax, tmdl: LANGUAGES.DAX.syntax };
  return (
    Object.entries(known).find(([ending]) => part.endsWith(`.${ending}`))?.[1]() ??
    (/^\s*[[{]/.test(text) ? json() : [])
  );
}

export function Definition({
  item,
  parts,
  findings,
}: {
  item: Item;
  parts: string[];
  findings: (part: string) => Finding[];
}) {
  const asked = useRoute().options.get("part");
  const part = parts.find((it) => it === asked) ?? parts.find((it) => !it.startsWith(".")) ?? parts[0] ?? "";
  const content = useQuery({
    queryKey: ["part", item.id, part],
    queryFn: async () => {
      const response = await send(
        `/_muslin/workspaces/${item.workspaceId}/items/${item.id}/part?${new URLSearchParams({ path: part })}`,
      );
      return withoutSecrets((await response.text()).replace(/\r\n?/g, "\n"));
    },
  });
  return (
    <div className="split">
      <nav className="list" aria-label="Files">
        {parts.map((it) => (
          <a
            key={it}
            href={link(["items", item.id], { tab: "Definition", part: it })}
            aria-current={it === part ? "page" : undefined}
            title={it}
          >
            {it}
          </a>
        ))}
      </nav>
      <Loaded query={content}>
        {(text) =>
          text.includes("\0") ? (
            <Empty>This file is not UTF-8 text. Open it in its folder.</Empty>
          ) : (
            <Editor
              key={part + text}
              label={part}
              text={text}
              language={languageOf(part, text)}
              problems={findings(part).map(({ line, severity, message }) => ({
                ...lineSpan(text, line),
                severity,
                message,
              }))}
            />
          )
        }
      </Loaded>
    </div>
  );
}
