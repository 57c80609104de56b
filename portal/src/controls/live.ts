import { useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import type { FormEvent } from "react";
import { call } from "../api/http";

export const useLive = <T>(path: string) =>
  useQuery({ queryKey: ["controls", path], queryFn: () => call<T>(path), refetchInterval: 1000 });

/** Makes a call, and then shows what it has changed. */
export function useChange() {
  const client = useQueryClient();
  return useMutation({
    mutationFn: (request: Parameters<typeof call>) => call(...request),
    onSettled: () => client.invalidateQueries({ queryKey: ["controls"] }),
  });
}

/** Hands over a form's fields that are filled in. */
export const submitted =
  (use: (fields: Record<string, string | undefined>) => void) => (event: FormEvent<HTMLFormElement>) => {
    event.preventDefault();
    use(
      Object.fromEntries(
        [...new FormData(event.currentTarget)].flatMap(([name, value]) => (value ? [[name, `${value}`]] : [])),
      ),
    );
  };
