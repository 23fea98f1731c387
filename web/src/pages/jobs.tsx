// The list of jobs. Only the rows in sight are fetched and drawn, so its length does not matter.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { get, type Query, withQuery } from "../api";
import { useAnswer, useGet, useSettled } from "../hooks";
import { Badge, Choice, Empty, Loaded, Meter, Page, Trouble } from "../parts/basics";
import type { Identity, Job } from "../types";
import { amount, counted, cpusOf, placeOf, ranFor, sentence, when } from "../words";

const ROW_PX = 56;
const PAGE = 50;
// A browser lays out nothing taller than some millions of pixels.
const MOST_ROWS = 250_000;
const REFRESH_MS = 2000;

const STATES = {
  All: "",
  Waiting: "pending,held",
  Running: "staging,running,suspended",
  Completed: "completed",
  Failed: "failed",
  Cancelled: "cancelled",
};
type Filter = { search: string; state: keyof typeof STATES; whose: "Mine" | "Everybody's" };
let lastFilter: Filter = { search: "", state: "All", whose: "Mine" };
let lastPlace = { list: "", pixels: 0 };

function Progress({ job }: { job: Job }) {
  const tasks = job.tasks;
  if (tasks === null) return <>{job.message ? sentence(job.message) : placeOf(job)}</>;
  return (
    <>
      <Meter
        parts={(["completed", "failed", "cancelled", "running"] as const).map((state) => [
          tasks[state] / tasks.total,
          state,
        ])}
      />
      {amount(tasks.completed)} of {amount(tasks.total)}
    </>
  );
}

function Row({ job, at }: { job: Job | undefined; at: number }) {
  return (
    <li style={{ top: `${at * ROW_PX}px` }}>
      {job === undefined ? (
        <div class="loading" />
      ) : (
        <a class="job-row" href={`#/jobs/${job.id}`}>
          <span class="job-id">{job.id}</span>
          <span class="job-name">
            {job.name}
            <small>
              {job.user} ·{" "}
              {job.steps ? counted(job.steps.total, "step") : counted(cpusOf(job.request), "CPU")}
            </small>
          </span>
          <span>
            <Badge state={job.state} />
          </span>
          <span class="job-progress">
            <Progress job={job} />
          </span>
          <span class="number">{when(job.submit_time)}</span>
          <span class="number">{ranFor(job)}</span>
        </a>
      )}
    </li>
  );
}

function Rows({ query, count }: { query: Query; count: number }) {
  const [top, setTop] = useState(0);
  const list = JSON.stringify(query);
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (lastPlace.list === list) box.current?.scrollTo(0, lastPlace.pixels);
  }, [list]);
  const seen = useRef(new Map<number, Job[]>()).current;
  const length = Math.min(count, MOST_ROWS);
  const first = Math.max(top - 8, 0);
  const end = Math.min(top + Math.ceil(innerHeight / ROW_PX) + 8, length);
  // Pages that are only scrolled past are never asked for.
  const wanted = useSettled(
    [...new Set([first, (first + end) / 2, end - 1].map((at) => Math.floor(at / PAGE)))].join(),
    60,
  );
  const { error } = useAnswer(
    wanted,
    async () => {
      const pages = wanted.split(",").map(Number);
      const answers = await Promise.all(
        pages.map((page) =>
          get<Job[]>(
            withQuery("/v1/jobs", { ...query, order: "newest", offset: page * PAGE, limit: PAGE }),
          ),
        ),
      );
      // Any other would be out of step by the jobs that have come since.
      seen.clear();
      for (const [at, jobs] of answers.entries()) seen.set(pages[at] ?? 0, jobs);
    },
    REFRESH_MS,
  );
  const places = Array.from({ length: Math.max(end - first, 0) }, (_, at) => first + at);
  return (
    <>
      <Trouble error={error} />
      <div class="card job-list">
        <div class="job-row job-head" aria-hidden="true">
          <span>Job</span>
          <span>Name</span>
          <span>State</span>
          <span>Progress</span>
          <span class="number">Submitted</span>
          <span class="number">Run time</span>
        </div>
        <div
          class="job-scroll"
          ref={box}
          onScroll={({ currentTarget: { scrollTop: pixels } }) => {
            lastPlace = { list, pixels };
            setTop(Math.floor(pixels / ROW_PX));
          }}
        >
          <ol aria-label="Jobs, newest first" style={{ height: `${length * ROW_PX}px` }}>
            {places.map((at) => {
              const job = seen.get(Math.floor(at / PAGE))?.[at % PAGE];
              return <Row key={job?.id ?? `place ${at}`} at={at} job={job} />;
            })}
          </ol>
        </div>
      </div>
      {count > length && (
        <p class="note">These are the newest {amount(length)}. Search for older ones.</p>
      )}
    </>
  );
}

export function Jobs({ me }: { me: Identity }) {
  const [filter, setFilter] = useState(lastFilter);
  const change = (part: Partial<Filter>) => {
    lastFilter = { ...filter, ...part };
    setFilter(lastFilter);
  };
  const search = useSettled(filter.search.trim().replace(/^(\d+)_\d+$/, "$1"), 200);
  const state = STATES[filter.state];
  const query = {
    all: state === "" || undefined,
    state,
    search,
    user: filter.whose === "Mine" ? me.name : undefined,
  };
  const path = withQuery("/v1/job-count", query);
  const total = useGet<{ count: number }>(path, REFRESH_MS);
  const nothing =
    search || state ? (
      <Empty title="No job matches">Try fewer words, another state, or everybody's jobs.</Empty>
    ) : (
      <Empty title="No jobs yet">
        <a href="#/submit">Submit a script or a folder</a>, and it appears here.
      </Empty>
    );
  return (
    <Page
      title="Jobs"
      lead={total.data ? counted(total.data.count, "job") : "…"}
      tools={
        <a class="button primary" href="#/submit">
          Submit a job
        </a>
      }
    >
      <div class="tools filters">
        <input
          type="search"
          aria-label="Search"
          placeholder="Search by name, user or number"
          value={filter.search}
          onInput={(event) => change({ search: event.currentTarget.value })}
        />
        <Choice
          label="State"
          options={Object.keys(STATES) as Filter["state"][]}
          value={filter.state}
          onChange={(it) => change({ state: it })}
        />
        <Choice
          label="Whose"
          options={["Mine", "Everybody's"] as const}
          value={filter.whose}
          onChange={(it) => change({ whose: it })}
        />
      </div>
      <Loaded asked={total}>
        {({ count }) => (count === 0 ? nothing : <Rows key={path} query={query} count={count} />)}
      </Loaded>
    </Page>
  );
}
