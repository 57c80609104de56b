// A table of any length, of which only the rows in sight are in the page.

import { useVirtualizer } from "@tanstack/react-virtual";
import { type ReactNode, useEffect, useRef } from "react";

export interface Field<T> {
  name: string;
  /** Under the name. */
  note?: string;
  /** In pixels. With none, it shares what is left. */
  width?: number;
  isNumber?: boolean;
  show: (row: T, place: number) => ReactNode;
}

interface Props<T> {
  label: string;
  fields: Field<T>[];
  rows: T[];
  /** The place of a row to mark and scroll to. */
  marked?: number;
  onNearEnd?: () => void;
}

const ROW_HEIGHT = 30;
const LEAST_WIDTH = 160;

export function Grid<T>({ label, fields, rows, marked, onNearEnd }: Props<T>) {
  const scroller = useRef<HTMLDivElement>(null);
  const virtual = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 12,
    initialRect: { width: 0, height: 600 },
  });
  const shown = virtual.getVirtualItems();
  const isNearEnd = (shown.at(-1)?.index ?? 0) >= rows.length - 20;
  useEffect(() => void (isNearEnd && onNearEnd?.()), [isNearEnd, onNearEnd]);
  useEffect(
    () => void (marked !== undefined && marked >= 0 && virtual.scrollToIndex(marked, { align: "center" })),
    [marked, virtual],
  );
  const gap = (height: number) => height > 0 && <tr aria-hidden style={{ height }} />;
  const minWidth = fields.reduce((sum, it) => sum + (it.width ?? LEAST_WIDTH), 0);
  const isFixed = fields.every((it) => it.width);
  return (
    <div className="grid" ref={scroller} tabIndex={0} role="region" aria-label={label}>
      <table aria-rowcount={rows.length + 1} style={{ minWidth, width: isFixed ? minWidth : "100%" }}>
        <thead>
          <tr aria-rowindex={1}>
            {fields.map(({ name, note, width, isNumber }, place) => (
              <th key={place} style={{ width }} className={isNumber ? "number" : undefined} title={name}>
                {name}
                {note && <small>{note}</small>}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {gap(shown[0]?.start ?? 0)}
          {shown.map(({ index }) => (
            <tr key={index} aria-rowindex={index + 2} aria-current={index === marked || undefined}>
              {fields.map(({ show, isNumber }, place) => {
                const content = show(rows[index] as T, index);
                return (
                  <td
                    key={place}
                    className={isNumber ? "number" : undefined}
                    title={typeof content === "string" ? content.slice(0, 2000) : undefined}
                  >
                    {content}
                  </td>
                );
              })}
            </tr>
          ))}
          {gap(virtual.getTotalSize() - (shown.at(-1)?.end ?? 0))}
        </tbody>
      </table>
    </div>
  );
}
