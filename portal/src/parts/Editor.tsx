import type { CompletionSource } from "@codemirror/autocomplete";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { type Diagnostic, setDiagnostics } from "@codemirror/lint";
import { EditorState, type Extension, Prec } from "@codemirror/state";
import { keymap } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { basicSetup, EditorView } from "codemirror";
import { useEffect, useRef } from "react";

const colours = HighlightStyle.define([
  { tag: [tags.keyword, tags.bool, tags.null], color: "var(--keyword)" },
  { tag: tags.string, color: "var(--good)" },
  { tag: [tags.number, tags.typeName], color: "var(--warn)" },
  {
    tag: [tags.propertyName, tags.function(tags.variableName), tags.standard(tags.name), tags.special(tags.string)],
    color: "var(--accent)",
  },
  { tag: tags.comment, color: "var(--faint)", fontStyle: "italic" },
]);

interface Props {
  label: string;
  /** What it starts with. A new `key` starts it afresh. */
  text: string;
  language: Extension;
  problems: Diagnostic[];
  /** Without it, the text cannot be changed. */
  onChange?: (text: string) => void;
  onRun?: () => void;
  complete?: CompletionSource;
}

export function Editor(props: Props) {
  const [parent, view, latest] = [useRef<HTMLDivElement>(null), useRef<EditorView>(null), useRef(props)];
  latest.current = props;
  useEffect(() => {
    const { label, text, language, onChange } = latest.current;
    const autocomplete: CompletionSource = (context) => latest.current.complete?.(context) ?? null;
    const extensions = [
      Prec.highest(keymap.of([{ key: "Mod-Enter", run: () => (latest.current.onRun?.(), true) }])),
      basicSetup,
      language,
      syntaxHighlighting(colours),
      EditorView.lineWrapping,
      EditorState.readOnly.of(!onChange),
      EditorState.languageData.of(() => [{ autocomplete }]),
      EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
      EditorView.updateListener.of((it) => it.docChanged && latest.current.onChange?.(it.state.doc.toString())),
    ];
    const made = (view.current = new EditorView({ doc: text, extensions, parent: parent.current ?? undefined }));
    return () => made.destroy();
  }, [latest, parent, view]);
  const problems = JSON.stringify(props.problems);
  useEffect(() => {
    const [editor, all] = [view.current, latest.current.problems];
    if (!editor) return;
    const inside = all.filter((it) => it.to <= editor.state.doc.length);
    const effects = inside[0] && EditorView.scrollIntoView(inside[0].from, { y: "nearest" });
    editor.dispatch(setDiagnostics(editor.state, inside), { effects });
  }, [problems, latest, view]);
  return <div className="editor" ref={parent} />;
}

/** Where a line, from 1, starts and ends, without its indentation. */
export function lineSpan(text: string, line: number) {
  const lines = text.split("\n");
  const own = lines[Math.min(line, lines.length) - 1] ?? "";
  const start = lines.slice(0, Math.min(line, lines.length) - 1).reduce((sum, it) => sum + it.length + 1, 0);
  return { start, from: start + own.length - own.trimStart().length, to: start + own.length };
}
