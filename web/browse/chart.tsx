import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { counted } from "../../src/base/wording.js";
import { figureIn } from "../../src/record/classes.js";
import type { Prediction } from "../../src/record/record.js";
import type { AuditState, ModelInfo, TestPrediction } from "../../src/server/protocol.js";
import { amount, number, score } from "../../src/telling/figures.js";
import { quotedLabel } from "../../src/telling/labels.js";
import { Label } from "../common/content.js";
import { firmnessOf, hasOneChance, isRegression, toneOf, useModel } from "../lib/model.js";
import { linkTo } from "../lib/route.js";

const MARGIN = { left: 38, right: 16, top: 24, bottom: 38 };
const REACH = 28;

interface Dot {
  x: number;
  y: number;
  prediction: TestPrediction;
}

/** What runs across the chart. `place` and `tick` speak of shares of its width. */
interface Axis {
  title: string;
  place(prediction: Prediction): number;
  tick(share: number): string;
}

function axisOf(model: ModelInfo, points: readonly TestPrediction[]): Axis {
  const tick = (share: number) => `${100 * share}%`;
  const firmness = (prediction: Prediction) => firmnessOf(model, prediction);
  if (hasOneChance(model))
    return {
      title: `Probability of ${quotedLabel(model, model.classes[1])}`,
      place: ({ probability = 0 }) => probability,
      tick,
    };
  if (isRegression(model)) {
    const distances = points.map(({ before }) => Math.abs(figureIn(before) - model.threshold));
    const width = 2 * (Number((1.1 * Math.max(0, ...distances)).toPrecision(2)) || 1);
    return {
      title: `Predicted ${model.labelColumn}`,
      place: (prediction) => 0.5 + (figureIn(prediction) - model.threshold) / width,
      tick: (share) => amount(model.threshold + (share - 0.5) * width, model.threshold),
    };
  }
  if (model.gives === "probabilities") return { title: "Probability of the label decided", place: firmness, tick };
  const widest = 2 ** Math.ceil(Math.log2(Math.max(0, ...points.map(({ before }) => firmness(before))) || 1));
  return {
    title: "Lead of its score over the next label’s",
    place: (prediction) => Math.max(0, firmness(prediction)) / widest,
    tick: (share) => score(share * widest),
  };
}

function layOut(model: ModelInfo, points: readonly TestPrediction[], width: number, height: number) {
  const axis = axisOf(model, points);
  const top = Math.max(10, ...points.map(({ k }) => k ?? 1)) * 1.15;
  const floor = height - MARGIN.bottom;
  const x = (share: number) => MARGIN.left + share * (width - MARGIN.left - MARGIN.right);
  const y = (k: number) => floor - 8 - (Math.log(k) / Math.log(top)) * (floor - 8 - MARGIN.top);
  const steps = top > 2000 ? [1] : [1, 3];
  const ticks = [1, 10, 100, 1e3, 1e4, 1e5, 1e6].flatMap((power) => steps.map((step) => step * power));
  const dots = points
    .map((prediction) => ({ x: x(axis.place(prediction.before)), y: y(prediction.k ?? 1), prediction }))
    .sort((a, b) => a.x - b.x);
  return { axis, x, y, floor, dots, ticks: ticks.filter((tick) => tick <= top) };
}

function nearest(dots: readonly Dot[], event: MouseEvent & { currentTarget: Element }): Dot | undefined {
  const box = event.currentTarget.getBoundingClientRect();
  const distance = (dot: Dot) => Math.hypot(dot.x - event.clientX + box.left, dot.y - event.clientY + box.top);
  return dots.filter((dot) => distance(dot) < REACH).sort((a, b) => distance(a) - distance(b))[0];
}

function open(dot: Dot | undefined) {
  if (dot) location.hash = linkTo("test", dot.prediction.id);
}

function useWidth() {
  const frame = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry.contentRect.width));
    if (frame.current) observer.observe(frame.current);
    return () => observer.disconnect();
  }, []);
  return { frame, width };
}

/** Each decision's probability or score against the size of its set. A point opens by click, or by arrow keys and Enter. */
export function Chart({ audit, selected, height }: { audit: AuditState; selected?: string; height: number }) {
  const { frame, width } = useWidth();
  const [pointed, setPointed] = useState<string>();
  const model = useModel();
  const layout = useMemo(() => layOut(model, audit.points, width, height), [model, audit.points, width, height]);
  const { dots } = layout;
  const [active, chosen] = [pointed, selected].map((id) => dots.find((dot) => dot.prediction.id === id));
  const plot = useMemo(() => <Plot layout={layout} radius={height > 250 ? 4 : 2.6} />, [layout, height]);

  const step = (event: KeyboardEvent) => {
    if (event.key === "Escape") setPointed(undefined);
    const from = active ?? chosen;
    const at = from ? dots.indexOf(from) : dots.length >> 1;
    const moves = { ArrowLeft: at - 1, ArrowRight: at + 1, PageUp: at - 20, PageDown: at + 20, Home: 0, End: Infinity };
    const to = new Map(Object.entries(moves)).get(event.key);
    if (to === undefined) return;
    setPointed(dots[Math.max(0, Math.min(dots.length - 1, to))]?.prediction.id);
    event.preventDefault();
  };

  return (
    <div class="chart" ref={frame} style={{ height: `${height}px` }}>
      <button
        type="button"
        aria-label="Chart of the decisions. Move with the left and right arrows, and open one with Enter."
        onKeyDown={step}
        onClick={(event) => event.detail < 2 && open(event.detail === 0 ? active : nearest(dots, event))}
        onPointerMove={(event) => setPointed(nearest(dots, event)?.prediction.id)}
        onPointerLeave={() => setPointed(undefined)}
        onBlur={() => setPointed(undefined)}
      >
        <svg width={width} height={height} aria-hidden="true">
          {width > 0 && plot}
          {[chosen, active].map((dot) => dot && <circle class="ring" cx={dot.x} cy={dot.y} r={7} />)}
        </svg>
      </button>
      <div aria-live="polite">{active && <Tip dot={active} width={width} />}</div>
    </div>
  );
}

function Plot({ layout, radius }: { layout: ReturnType<typeof layOut>; radius: number }) {
  const model = useModel();
  const { axis, x, y, floor, dots, ticks } = layout;
  return (
    <g>
      <text y={11}>↑ Training rows needed to flip it</text>
      {ticks.map((tick) => (
        <g key={tick} transform={`translate(0 ${y(tick)})`}>
          <line x1={x(0)} x2={x(1)} />
          <text x={x(0) - 8} dy="0.32em" text-anchor="end">
            {tick < 1000 ? tick : `${number(tick / 1000)}k`}
          </text>
        </g>
      ))}
      {[0, 0.25, 0.5, 0.75, 1].map((share) => (
        <text key={share} x={x(share)} y={floor + 15} text-anchor="middle">
          {axis.tick(share)}
        </text>
      ))}
      <text x={x(0.5)} y={floor + 33} text-anchor="middle">
        {axis.title} →
      </text>
      {hasOneChance(model) && (
        <line class="threshold" x1={x(model.threshold)} x2={x(model.threshold)} y1={MARGIN.top} y2={floor} />
      )}
      {dots.map(({ x, y, prediction: { id, before, label } }) => {
        const wrong = label !== null && label !== before.label;
        return (
          <circle key={id} class={`dot ${toneOf(model, before.label)}`} data-wrong={wrong} cx={x} cy={y} r={radius} />
        );
      })}
    </g>
  );
}

function Tip({ dot: { x, y, prediction }, width }: { dot: Dot; width: number }) {
  const left = Math.max(0, Math.min(width - 250, x - 125));
  return (
    <div class="tip" style={{ left: `${left}px`, top: `${y + 14}px` }}>
      <p class="preview" dir="auto">
        {prediction.preview}
      </p>
      <Label name={prediction.before.label} /> flips on {counted(prediction.k ?? 0, "row")}
    </div>
  );
}
