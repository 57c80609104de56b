import type { Item, Workspace } from "../api/catalog";

interface Props {
  workspaces: Workspace[];
  items: Item[];
  chosen?: Item;
  choose: (id: string) => void;
}

export function ItemChoice({ workspaces, items, chosen, choose }: Props) {
  const used = workspaces.filter((it) => items.some((item) => item.workspaceId === it.id));
  return (
    <select aria-label="Item" value={chosen?.id} onChange={(event) => choose(event.target.value)}>
      {used.map(({ id, displayName }) => (
        <optgroup key={id} label={displayName}>
          {items
            .filter((it) => it.workspaceId === id)
            .map((it) => (
              <option key={it.id} value={it.id}>
                {used.length > 1 && `${displayName} / `}
                {it.displayName} ({it.type})
              </option>
            ))}
        </optgroup>
      ))}
    </select>
  );
}
