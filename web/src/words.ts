// Figures, times and requests as people read them.

import type { Job, Request, State } from "./types";

const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

const WHOLE = new Intl.NumberFormat(undefined, { maximumFractionDigits: 0 });
const SMALL = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 3 });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const MOMENT = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
});
const MINUTE = new Intl.DateTimeFormat(undefined, { timeStyle: "short", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

export const sum = <T>(items: T[], part: (item: T) => number): number =>
  items.reduce((all, it) => all + part(it), 0);

export function amount(value: number): string {
  const size = Math.abs(value);
  return size >= 100 ? WHOLE.format(value) : size < 1e-4 ? "0" : SMALL.format(value);
}

export const counted = (count: number, noun: string): string =>
  `${amount(count)} ${noun}${count === 1 ? "" : "s"}`;

export const percent = (part: number | null): string =>
  part === null || !Number.isFinite(part) ? "–" : `${Math.round(100 * part)}%`;

export function bytes(count: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(count, 1)) / 10), units.length - 1);
  return `${amount(count / 1024 ** power)} ${units[power]}`;
}

export const mebibytes = (count: number): string => bytes(count * 2 ** 20);

export function duration(ms: number | null): string {
  if (ms === null) return "–";
  if (ms < 9950) return `${Number((Math.max(ms, 0) / 1000).toFixed(1))} s`;
  const seconds = Math.round(ms / 1000);
  const parts = [
    [Math.floor(seconds / 86400), "d"],
    [Math.floor(seconds / 3600) % 24, "h"],
    [Math.floor(seconds / 60) % 60, "min"],
    [seconds % 60, "s"],
  ] as const;
  const first = parts.findIndex(([count]) => count > 0);
  return parts
    .slice(first, first + 2)
    .filter(([count]) => count > 0)
    .map((part) => part.join(" "))
    .join(" ");
}

export const seconds = (count: number | null): string =>
  duration(count === null ? null : 1000 * count);

/** The time alone for today, and the date alone for another year. */
export function when(time: string | number): string {
  const [then, now] = [new Date(time), new Date()];
  if (then.toDateString() === now.toDateString()) return CLOCK.format(then);
  return (then.getFullYear() === now.getFullYear() ? MOMENT : DATE).format(then);
}

/** For an axis whose marks are so far apart. */
export function mark(time: number, stepMs: number): string {
  const isMidnight = new Date(time).setHours(0, 0, 0, 0) === time;
  return (stepMs < MINUTE_MS ? CLOCK : stepMs < DAY_MS && !isMidnight ? MINUTE : DAY).format(time);
}

export const sentence = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

export const cpusOf = (request: Request): number => request.ranks * request.cpus_per_rank;

export function asked(request: Request): string {
  const parts = [
    counted(cpusOf(request), "CPU") + (request.nodes > 1 ? ` on ${request.nodes} nodes` : ""),
  ];
  if (request.memory_mib) parts.push(mebibytes(request.memory_mib));
  if (request.gpus > 0) parts.push(counted(request.gpus, "GPU"));
  parts.push(request.time_s === null ? "no time limit" : `up to ${seconds(request.time_s)}`);
  return parts.join(", ");
}

export const isWaiting = (state: State): boolean => state === "pending" || state === "held";

export const hasEnded = (state: State): boolean =>
  state === "completed" || state === "failed" || state === "cancelled";

export const placeOf = (job: Job): string =>
  job.nodes.length > 0 ? `${job.nodes.join(", ")} at ${job.site}` : "";

export function ranFor(job: Job): string {
  if (job.start_time === null || isWaiting(job.state)) return "";
  return duration(
    (job.end_time === null ? Date.now() : Date.parse(job.end_time)) - Date.parse(job.start_time),
  );
}
