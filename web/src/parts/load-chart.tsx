import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { get, withQuery } from "../api";
import { useAnswer } from "../hooks";
import type { SeriesPoint } from "../types";
import { amount, mark, when } from "../words";
import { Loaded } from "./basics";

const HEIGHT = 220;

function optionsFor(box: HTMLElement): uPlot.Options {
  // Read at each drawing, so that they follow the theme.
  const colour = (name: string) => () => getComputedStyle(box).getPropertyValue(name);
  const axis = {
    stroke: colour("--faint"),
    font: `12px ${getComputedStyle(box).fontFamily}`,
    ticks: { show: false },
  };
  const line = {
    value: (_: uPlot, value: number | null) => (value === null ? "" : amount(value)),
    points: { show: false },
    paths: uPlot.paths.stepped?.({ align: 1 }),
  };
  const fromZero: uPlot.Scale = { range: (_plot, _least, most) => [0, Math.max(most, 1) * 1.1] };
  return {
    width: box.clientWidth,
    height: HEIGHT,
    cursor: { drag: { x: false }, y: false },
    scales: { y: fromZero, tasks: fromZero },
    axes: [
      {
        ...axis,
        grid: { show: false },
        space: 90,
        size: 28,
        values: (_plot, times, _axis, _space, step) =>
          times.map((it) => mark(1000 * it, 1000 * step)),
      },
      { ...axis, grid: { stroke: colour("--line"), width: 1 }, size: 44 },
      {
        ...axis,
        scale: "tasks",
        side: 1,
        stroke: colour("--second-text"),
        grid: { show: false },
        size: 44,
      },
    ],
    series: [
      { label: "", value: (_, time: number | null) => (time === null ? "" : when(1000 * time)) },
      { ...line, label: "CPUs available", stroke: colour("--faint"), dash: [4, 4] },
      {
        ...line,
        label: "CPUs in use",
        stroke: colour("--main"),
        fill: colour("--main-wash"),
        width: 2,
      },
      { ...line, label: "Tasks waiting", stroke: colour("--second"), scale: "tasks", width: 1.5 },
    ],
  };
}

function Plot({ points }: { points: SeriesPoint[] }) {
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | undefined>(undefined);
  useEffect(() => {
    const element = box.current;
    if (element === null) return;
    const made = new uPlot(optionsFor(element), [[], [], [], []], element);
    plot.current = made;
    const sizes = new ResizeObserver(() =>
      made.setSize({ width: element.clientWidth, height: HEIGHT }),
    );
    const redraw = () => made.redraw(true, true);
    sizes.observe(element);
    addEventListener("theme", redraw);
    return () => {
      sizes.disconnect();
      removeEventListener("theme", redraw);
      made.destroy();
    };
  }, []);
  useEffect(() => {
    plot.current?.setData([
      points.map((it) => Date.parse(it.time) / 1000),
      points.map((it) => it.cpus),
      points.map((it) => it.busy_cpus),
      points.map((it) => it.waiting),
    ]);
  }, [points]);
  const peak = Math.max(0, ...points.map((it) => it.busy_cpus));
  return (
    <div
      class="chart"
      ref={box}
      role="img"
      aria-label={`CPUs in use over time, at most ${amount(peak)}`}
    />
  );
}

/** This site's load over the last so many milliseconds, or since it has had any nodes. */
export function LoadChart({ spanMs }: { spanMs: number }) {
  const ask = async () => {
    const since = (from: string) =>
      get<SeriesPoint[]>(withQuery("/v1/report/series", { from, points: 240 }));
    let all = await since(new Date(Date.now() - spanMs).toISOString());
    // Twice, since the first step that has anything may itself be mostly empty.
    for (let round = 0; round < 2; round++) {
      const first = all.findIndex((it) => it.cpus + it.waiting > 0);
      const start = all[first];
      if (start !== undefined && first > all.length / 4) all = await since(start.time);
    }
    return all;
  };
  return (
    <Loaded asked={useAnswer(String(spanMs), ask, Math.max(spanMs / 720, 5000))}>
      {(points) => <Plot points={points} />}
    </Loaded>
  );
}
