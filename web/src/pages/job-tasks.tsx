// An array's tasks as a grid of cells, a page at a time.

import { useEffect, useState } from "preact/hooks";
import { get, jobPath } from "../api";
import { useAnswer } from "../hooks";
import { Legend } from "../parts/bars";
import { Card, Loaded } from "../parts/basics";
import type { JobDetail, State, TaskGroup } from "../types";
import { amount, hasEnded, sum } from "../words";

const PAGE = 1000;

interface Run {
  first: number;
  count: number;
  step: number;
  state: State;
}

/** From "0,6,16-32,40-60:4". */
function runsOf(groups: TaskGroup[]): Run[] {
  return groups.flatMap(({ state, tasks }) =>
    tasks.split(",").map((text) => {
      const [first = 0, last = first, step = 1] = text.split(/[-:]/).map(Number);
      return { first, count: Math.floor((last - first) / step) + 1, step, state };
    }),
  );
}

const countBelow = (run: Run, index: number): number =>
  Math.min(Math.max(Math.ceil((index - run.first) / run.step), 0), run.count);

/** An array may have millions of tasks, so a page's first index is found by bisection. */
function indexAt(runs: Run[], place: number): number {
  let [low, high] = [0, 2 ** 31];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (sum(runs, (run) => countBelow(run, middle)) < place) low = middle + 1;
    else high = middle;
  }
  return low;
}

function cellsOf(runs: Run[], page: number): [index: number, state: State][] {
  const [from, until] = [indexAt(runs, page * PAGE), indexAt(runs, (page + 1) * PAGE)];
  const cells: [number, State][] = [];
  for (const run of runs) {
    for (let at = countBelow(run, from); at < countBelow(run, until); at++)
      cells.push([run.first + at * run.step, run.state]);
  }
  return cells.sort(([one], [other]) => one - other);
}

/** The grid is one stop for Tab, and the arrows move within it. */
function move(event: KeyboardEvent & { currentTarget: HTMLElement }): void {
  const cell = event.currentTarget;
  const cells = [...(cell.parentElement?.children ?? [])] as HTMLElement[];
  const across = cells.filter((it) => it.offsetTop === cells[0]?.offsetTop).length;
  const by = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[event.key];
  if (by === undefined) return;
  event.preventDefault();
  cells[cells.indexOf(cell) + by]?.focus();
}

export function TaskGrid({ job }: { job: JobDetail }) {
  const [page, setPage] = useState(0);
  const groups = useAnswer(
    job.id,
    () => get<TaskGroup[]>(jobPath(job.id, "/states")),
    hasEnded(job.state) ? 0 : 1500,
  );
  // A rerun may begin and end between two looks at the job.
  useEffect(groups.again, [job.end_time]);
  const pages = Math.ceil((job.tasks?.total ?? 0) / PAGE);
  const pager = pages > 1 && (
    <>
      <button type="button" disabled={page === 0} onClick={() => setPage(page - 1)}>
        Earlier
      </button>
      <span class="note">
        {page + 1} of {amount(pages)}
      </span>
      <button type="button" disabled={page === pages - 1} onClick={() => setPage(page + 1)}>
        Later
      </button>
    </>
  );
  return (
    <Card title="Tasks" note="Open one for its log." tools={pager}>
      <Loaded asked={groups}>
        {(all) => (
          <>
            <Legend
              items={all.map(({ state }) => [`${amount(job.tasks?.[state] ?? 0)} ${state}`, state])}
            />
            <div class="task-grid">
              {cellsOf(runsOf(all), page).map(([index, state], at) => (
                <a
                  key={index}
                  href={`#/jobs/${job.id}_${index}`}
                  class={`is-${state}`}
                  title={`Task ${index}: ${state}`}
                  tabIndex={at === 0 ? 0 : -1}
                  onKeyDown={move}
                >
                  <span class="unseen">
                    Task {index}: {state}
                  </span>
                </a>
              ))}
            </div>
          </>
        )}
      </Loaded>
    </Card>
  );
}
