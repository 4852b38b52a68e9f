import { useEffect, useState } from "preact/hooks";

/** A test row by its id, or a saved review by its key. What a person types stays out of the address. */
export interface Route {
  kind: "test" | "review";
  name: string;
}

export function linkTo(kind: Route["kind"], name: string): string {
  return `#${new URLSearchParams([[kind, name]])}`;
}

function currentRoute(): Route | undefined {
  const [[kind, name] = []] = new URLSearchParams(location.hash.slice(1));
  return (kind === "test" || kind === "review") && name !== undefined ? { kind, name } : undefined;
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
