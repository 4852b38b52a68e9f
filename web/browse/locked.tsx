import { useState } from "preact/hooks";
import { Failure } from "../common/states.js";
import { offerToken } from "../lib/token.js";

/** Says how to get in. `onOffer` tries again with what was pasted. */
export function Locked({ refused, onOffer }: { refused: boolean; onOffer(): void }) {
  const [pasted, setPasted] = useState("");
  return (
    <form
      class="card locked"
      onSubmit={(event) => {
        event.preventDefault();
        offerToken(pasted);
        onOffer();
      }}
    >
      <h1>This page needs its token</h1>
      <p>
        It shows training rows, so it opens only for the person who started it. Open the whole address that{" "}
        <code>flipset serve</code> or <code>model.serve()</code> printed, which ends in <code>?token=…</code>, or paste
        it here. The token is new each time that flipset starts. Your saved reviews are still in this browser.
      </p>
      <input
        type="text"
        aria-label="The address or its token"
        placeholder="The address or its token"
        autocomplete="off"
        required
        value={pasted}
        onInput={(event) => setPasted(event.currentTarget.value)}
      />
      <Failure answer={{ error: refused ? "That is not the token of the flipset that is running now." : undefined }} />
      <button type="submit" class="primary">
        Open
      </button>
    </form>
  );
}
