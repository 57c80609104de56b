import { link, type Segments, useRoute } from "../route";

/** Each is a link, which changes one option of the address. */
export function useTabs<T extends string>(names: T[], option = "tab") {
  const { path, options } = useRoute();
  const chosen = names.find((it) => it === options.get(option)) ?? names[0];
  const to = (name: string) => link(path, { ...Object.fromEntries(options), [option]: name });
  const bar = (
    <nav className="tabs" aria-label={names.join(", ")}>
      {names.map((name) => (
        <a key={name} href={to(name)} aria-current={name === chosen ? "page" : undefined}>
          {name}
        </a>
      ))}
    </nav>
  );
  return [chosen, bar] as const;
}

export interface Crumb {
  name: string;
  path: Segments;
  options?: Parameters<typeof link>[1];
}

export function Crumbs({ all }: { all: Crumb[] }) {
  return (
    <nav className="crumbs" aria-label="Path">
      {all.map(({ name, path, options }, place) => (
        <a key={place} href={link(path, options)} aria-current={place === all.length - 1 ? "location" : undefined}>
          {name}
        </a>
      ))}
    </nav>
  );
}
