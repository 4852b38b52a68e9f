import type { Prediction } from "../../src/record/record.js";
import { score } from "../../src/report/words.js";
import { Label } from "../common/content.js";
import { labelName, toneOf, useModel } from "../lib/model.js";
import { percent } from "../lib/words.js";

const IN_VIEW = 6;

/** Each label's figure, where one probability does not tell the story. Only probabilities are drawn as bars. */
export function Figures({ before, now }: { before: Prediction; now: Prediction }) {
  const model = useModel();
  const scored = model.gives === "scores";
  const figuresOf = (prediction: Prediction): Record<string, number> =>
    prediction.probabilities ?? prediction.scores ?? { [model.classes[1]]: prediction.score ?? 0 };
  const [first, last] = [figuresOf(before), figuresOf(now)];
  const text = (figure: number) => (scored ? score(figure) : percent(figure));
  // A long list scrolls, so a label that rises must come into view. A short one keeps its order.
  const rank = (label: string) => Math.max(first[label], model.classes.length > IN_VIEW ? last[label] : first[label]);
  const longest = Math.max(...model.classes.map((label) => labelName(model, label).length));
  return (
    <div class="by-label" style={{ "--longest": `${longest}ch` }}>
      <ul aria-label={scored ? "Scores" : "Chances"}>
        {Object.keys(first)
          .sort((a, b) => rank(b) - rank(a))
          .map((label) => (
            <li key={label} class={toneOf(model, label)} data-decided={label === now.label}>
              <Label name={label} />
              <span>
                {now !== before && `${text(first[label])} → `}
                <strong>{text(last[label])}</strong>
              </span>
              {!scored && (
                <span class="effect">
                  <span style={{ width: `${100 * last[label]}%` }} />
                </span>
              )}
            </li>
          ))}
      </ul>
      {scored && (
        <p class="footnote">
          Scores are on the trainer’s own scale, and are not chances.{" "}
          {model.classes.length === 2 && `Below 0, they favour “${model.classes[0]}”.`}
        </p>
      )}
    </div>
  );
}
