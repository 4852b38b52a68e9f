import { toneOf, useModel } from "../lib/model.js";

export function Label({ name }: { name: string }) {
  return <bdi class={`label ${toneOf(useModel(), name)}`}>{name}</bdi>;
}
