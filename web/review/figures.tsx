import type { Prediction } from "../../src/record/record.js";
import { figureFor } from "../../src/telling/figures.js";
import { fullLabelName, quotedLabel } from "../../src/telling/labels.js";
import { Label } from "../common/content.js";
import { toneOf, useModel } from "../lib/model.js";

const IN_VIEW = 6;

/** Each label's figure, where one probability does not tell the story. Only probabilities are drawn as bars. */
export function Figures({ before, now }: { before: Prediction; now: Prediction }) {
  const model = useModel();
  const scored = model.gives === "scores";
  const figuresOf = (prediction: Prediction): Record<string, number> =>
    prediction.probabilities ?? prediction.scores ?? { [model.classes[1]]: prediction.score ?? 0 };
  const [first, last] = [figuresOf(before), figuresOf(now)];
  const likeliest = Object.keys(last).sort(
    (a, b) => Number(b === now.label) - Number(a === now.label) || last[b] - last[a],
  );
  // A long list scrolls, so a label that rises must come into view. A short one keeps its order.
  const rank = (label: string) => Math.max(first[label], model.classes.length > IN_VIEW ? last[label] : first[label]);
  const longest = Math.max(...model.classes.map((label) => fullLabelName(model, label).length));
  return (
    <div class="by-label" style={{ "--longest": `${longest}ch` }}>
      <ul aria-label={scored ? "Scores" : "Probabilities"}>
        {Object.keys(first)
          .sort((a, b) => rank(b) - rank(a))
          .map((label) => (
            <li
              key={label}
              class={toneOf(model, label)}
              data-decided={label === now.label}
              data-leading={likeliest.indexOf(label) < 2}
            >
              <span>
                <Label name={label} /> {label === now.label && <strong class="wins">wins</strong>}
              </span>
              <span>
                {now !== before && `${figureFor(before, label)} → `}
                <strong class="figure">{figureFor(now, label)}</strong>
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
          Scores are on the trainer’s own scale, and are not probabilities.{" "}
          {model.classes.length === 2 && `Below 0, they favour ${quotedLabel(model, model.classes[0])}.`}
        </p>
      )}
    </div>
  );
}
