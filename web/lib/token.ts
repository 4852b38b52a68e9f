// The token comes in the address, and is then kept in local storage, which unlike a cookie belongs to one port.
import { attempt } from "./attempt.js";

const ENTRY = "flipset:token";

/** Not yet known to be right, or known and the browser would not store it. */
let offered = new URLSearchParams(location.search).get("token");

/** Takes a token, or an address that holds one, as a person pastes it. */
export function offerToken(pasted: string): void {
  const [, inAddress] = /[?&]token=([^&#\s]+)/.exec(pasted) ?? [];
  offered = inAddress ? new URLSearchParams(`token=${inAddress}`).get("token") : pasted.trim();
}

/** So that it shows on no shared screen, the token leaves the address once a reload can do without it. */
function keep(token: string): void {
  attempt(() => {
    localStorage.setItem(ENTRY, token);
    history.replaceState(null, "", location.pathname + location.hash);
    offered = null;
  });
}

/** An old address falls back on the stored token, which another tab may have renewed. */
export async function fetchWithToken(url: string, init: RequestInit): Promise<Response> {
  const fetchWith = (token: string | null = null) => {
    const authorization = `Bearer ${encodeURI(token ?? "")}`;
    return fetch(url, { ...init, headers: { ...init.headers, authorization } });
  };
  const token = offered;
  const response = token ? await fetchWith(token) : undefined;
  if (token && response?.ok) keep(token);
  return response && response.status !== 401 ? response : fetchWith(attempt(() => localStorage.getItem(ENTRY)));
}
