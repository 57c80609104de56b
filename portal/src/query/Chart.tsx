import { useState } from "react";
import { type Column, isNumeric, type Row } from "../api/rows";
import { Empty } from "../parts/states";

const [WIDTH, HEIGHT, LEFT, BOTTOM, TOP] = [960, 300, 64, 28, 10];
const MOST_POINTS = 500;
const MOST_LABELS = 12;

/** Round numbers that span the values and zero. */
function ticks(values: number[]) {
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const rough = (high - low || 1) / 4;
  const step = [1, 2, 5, 10].map((it) => it * 10 ** Math.floor(Math.log10(rough))).find((it) => it >= rough) ?? rough;
  const first = Math.floor(low / step);
  return Array.from({ length: Math.max(Math.ceil(high / step) - first, 1) + 1 }, (_, place) => (first + place) * step);
}

export function Chart({ columns, rows }: { columns: Column[]; rows: Row[] }) {
  const all = [...columns.entries()];
  const numeric = all.filter(([, it]) => isNumeric(it));
  const [x, setX] = useState(all.find(([, it]) => !isNumeric(it))?.[0] ?? 0);
  const [y, setY] = useState(numeric.find(([place]) => place !== x)?.[0] ?? numeric[0]?.[0]);
  const [isLine, setLine] = useState(/date|time/i.test(columns[x]?.type ?? ""));
  if (y === undefined) return <Empty>A chart needs a column of numbers. Add one to the query.</Empty>;
  const points = rows
    .slice(0, MOST_POINTS)
    .map((it) => ({ label: it[x] ?? "null", value: Number(it[y] ?? NaN) }))
    .filter((it) => Number.isFinite(it.value));
  const marks = ticks(points.map((it) => it.value));
  const [low, high, band] = [marks[0] ?? 0, marks.at(-1) ?? 1, (WIDTH - LEFT) / Math.max(points.length, 1)];
  const up = (value: number) => TOP + ((high - value) / (high - low)) * (HEIGHT - BOTTOM - TOP);
  const across = (place: number) => LEFT + (place + 0.5) * band;
  const [thickness, every] = [Math.min(band * 0.7, 64), Math.ceil(points.length / MOST_LABELS)];
  const choice = (label: string, offered: typeof all, value: number, set: (place: number) => void) => (
    <label className="bar">
      {label}
      <select value={value} onChange={(event) => set(Number(event.target.value))}>
        {offered.map(([place, it]) => (
          <option key={place} value={place}>
            {it.name}
          </option>
        ))}
      </select>
    </label>
  );
  return (
    <div className="fill">
      <div className="bar">
        {choice("Show", numeric, y, setY)}
        {choice("by", all, x, setX)}
        <label className="bar">
          <input type="checkbox" checked={isLine} onChange={(event) => setLine(event.target.checked)} />
          as a line
        </label>
        {rows.length > MOST_POINTS && <span className="faint">The first {MOST_POINTS} rows are drawn.</span>}
      </div>
      <svg
        className="chart"
        viewBox={`0 0 ${WIDTH} ${HEIGHT}`}
        role="img"
        aria-label={`${columns[y]?.name} by ${columns[x]?.name}`}
      >
        {marks.map((it) => (
          <g key={it}>
            <line x1={LEFT} x2={WIDTH} y1={up(it)} y2={up(it)} />
            <text x={LEFT - 8} y={up(it) + 4} textAnchor="end">
              {it.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 4 })}
            </text>
          </g>
        ))}
        {isLine && <polyline points={points.map((it, place) => `${across(place)},${up(it.value)}`).join(" ")} />}
        {points.map(({ label, value }, place) => (
          <g key={place}>
            <title>{`${label}: ${value}`}</title>
            {isLine ? (
              <circle cx={across(place)} cy={up(value)} r={3} />
            ) : (
              <rect
                x={across(place) - thickness / 2}
                width={thickness}
                y={up(Math.max(value, 0))}
                height={Math.abs(up(value) - up(0))}
              />
            )}
            {place % every === 0 && (
              <text x={across(place)} y={HEIGHT - 8} textAnchor="middle">
                {label.slice(0, (band * every) / 7.5)}
              </text>
            )}
          </g>
        ))}
      </svg>
    </div>
  );
}
