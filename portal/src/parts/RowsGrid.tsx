import { type Column, isNumeric, type Row } from "../api/rows";
import { Grid } from "./Grid";

const SAMPLE = 100;

interface Props {
  columns: Column[];
  rows: Row[];
  label?: string;
  onNearEnd?: () => void;
}

export function RowsGrid({ columns, rows, label = "Rows", onNearEnd }: Props) {
  const sample = rows.slice(0, SAMPLE);
  const fields = columns.map((column, place) => {
    const longest = Math.max(
      column.name.length,
      column.type.length * 0.8,
      ...sample.map((it) => it[place]?.length ?? 4),
    );
    return {
      name: column.name || "(no name)",
      note: column.type,
      width: Math.round(Math.min(28 + 8.2 * longest, 380)),
      isNumber: isNumeric(column),
      show: (row: Row) => row[place] ?? <i className="faint">null</i>,
    };
  });
  return <Grid label={label} fields={fields} rows={rows} onNearEnd={onNearEnd} />;
}
