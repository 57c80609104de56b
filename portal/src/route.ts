// The address after `#` holds the whole view, so it can be reloaded and gone back to.

import { useSyncExternalStore } from "react";

export type Segments = (string | number)[];
type Options = Record<string, string | number | null | undefined>;

function subscribe(notify: () => void) {
  addEventListener("hashchange", notify);
  return () => removeEventListener("hashchange", notify);
}

export function useRoute() {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  const [path = "", options] = hash.slice(1).split("?");
  return { path: path.split("/").filter(Boolean), options: new URLSearchParams(options) };
}

/** Segments are ids and fixed words. Names go in the options. */
export function link(path: Segments, options: Options = {}) {
  const given = Object.entries(options).flatMap(([name, value]) =>
    value == null || value === "" ? [] : [[name, `${value}`]],
  );
  return `#/${path.join("/")}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

export function go(address: string) {
  location.hash = address;
}
