// The link's token is traded once for a key. That is kept for this origin alone: a cookie would reach every port.

const KEY = "muslin-session";

export const sessionKey = () => localStorage.getItem(KEY) ?? "";
export const hasSession = () => sessionKey() !== "";

export async function signIn() {
  addEventListener("hashchange", () => location.hash.startsWith("#token=") && location.reload());
  const token = /^#token=(\w+)$/.exec(location.hash)?.[1];
  if (!token) return;
  history.replaceState(null, "", "#/");
  const headers = { Authorization: `Bearer ${token}` };
  const response = await fetch("/_muslin/portal/sessions", { method: "POST", headers }).catch(() => null);
  if (response?.ok) localStorage.setItem(KEY, ((await response.json()) as { key: string }).key);
}
