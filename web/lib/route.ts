import { useEffect, useState } from "preact/hooks";

const KINDS = ["test", "review", "corrections"] as const;

/** A test row by its id, a saved review by its key, or the corrections. What a person types stays out of the address. */
export interface Route {
  kind: (typeof KINDS)[number];
  name: string;
}

export function linkTo(kind: Route["kind"], name?: string): string {
  return `#${name === undefined ? kind : new URLSearchParams([[kind, name]])}`;
}

function currentRoute(): Route | undefined {
  const [[given, name = ""] = []] = new URLSearchParams(location.hash.slice(1));
  const kind = KINDS.find((known) => known === given);
  return kind && { kind, name };
}

export function useRoute(): Route | undefined {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const follow = () => {
      setRoute(currentRoute());
      scrollTo(0, 0);
    };
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}
