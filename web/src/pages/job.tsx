// One job or task: where it stands and why, what it has used, and its story.

import { useEffect, useState } from "preact/hooks";
import { jobPath, post } from "../api";
import { useAction, useGet } from "../hooks";
import { Bars } from "../parts/bars";
import { Badge, Card, Empty, Loaded, Meter, Page, Said, Trouble } from "../parts/basics";
import type { Explanation, Identity, JobDetail } from "../types";
import {
  asked,
  bytes,
  counted,
  cpusOf,
  duration,
  hasEnded,
  isWaiting,
  mebibytes,
  percent,
  placeOf,
  ranFor,
  seconds,
  sentence,
  when,
} from "../words";
import { Log } from "./job-log";
import { Results } from "./job-results";
import { Steps } from "./job-steps";
import { TaskGrid } from "./job-tasks";

type Control = [label: string, action: string, options?: object];

const isAllOver = (job: JobDetail) => [job, ...job.child_list].every((it) => hasEnded(it.state));

function controlsFor(job: JobDetail): Control[] {
  const { state, steps } = job;
  const tasks = steps ?? job.tasks;
  const some = (it: "pending" | "held" | "failed") =>
    tasks === null ? state === it : tasks[it] > 0;
  const all: (Control | false)[] = [
    some("pending") && ["Hold", "hold"],
    some("held") && ["Release", "release"],
    state === "suspended" && ["Resume", "resume"],
    tasks !== null &&
      some("failed") && [
        `Rerun failed ${steps ? "steps" : "tasks"}`,
        "requeue",
        { rerun: "failed" },
      ],
    state === "completed" &&
      job.child_list.some((it) => it.state === "failed") && ["Rerun failed children", "requeue"],
    isAllOver(job) ? ["Rerun", "requeue", { rerun: "all" }] : ["Cancel", "cancel"],
  ];
  return all.filter((it) => it !== false);
}

function Why({ job }: { job: JobDetail }) {
  const why = useGet<Explanation>(jobPath(job.id, "/why"), 2000).data;
  const start = why?.expected_start_time;
  return (
    <Card title="Why it waits" note={start && `Expected to start at ${when(start)}`}>
      <p>
        <Said text={why?.message ?? job.message ?? ""} />
      </p>
      {why && (
        <ul class="reasons">
          {[...why.details, ...why.suggestions].map((text) => (
            <li key={text}>
              <Said text={text} />
            </li>
          ))}
        </ul>
      )}
    </Card>
  );
}

function Use({ job: { usage, request, tasks } }: { job: JobDetail }) {
  if (usage === null) return <Empty title="Nothing used yet" />;
  const busy = usage.cpu_time_ms / usage.run_time_ms / cpusOf(request);
  const rows: [string, string, number | null][] = [
    [
      tasks ? "Longest task" : "Run time",
      duration(usage.run_time_ms) + (request.time_s ? ` of ${seconds(request.time_s)}` : ""),
      request.time_s && usage.run_time_ms / 1000 / request.time_s,
    ],
    [
      "CPU time",
      duration(usage.cpu_time_ms) +
        (tasks ? "" : `, ${percent(busy)} of ${counted(cpusOf(request), "CPU")}`),
      tasks ? null : busy,
    ],
    [
      "Peak memory",
      bytes(1024 * usage.peak_memory_kib) +
        (request.memory_mib ? ` of ${mebibytes(request.memory_mib)}` : ""),
      request.memory_mib && usage.peak_memory_kib / 1024 / request.memory_mib,
    ],
  ];
  return (
    <dl class="facts">
      {rows.map(([name, text, part]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>
            {text}
            {part !== null && <Meter parts={[[part]]} />}
          </dd>
        </div>
      ))}
    </dl>
  );
}

function Facts({ job }: { job: JobDetail }) {
  const program = job.program;
  const facts = {
    User: job.user,
    Command: program && [program.script_name, ...program.arguments].join(" ").trim(),
    "Asks for": !job.steps && asked(job.request),
    Queue: !job.steps && job.queue,
    Project: job.project,
    Where: placeOf(job),
    Directory: !job.request.portable && program?.directory,
    "Exit code": job.exit_code?.toString(),
  };
  return (
    <dl class="facts">
      {Object.entries(facts).map(
        ([name, text]) =>
          text && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{text}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

const Timeline = ({ job }: { job: JobDetail }) => (
  <ol class="timeline">
    {job.events.map((event, at) => (
      <li key={at} class={`is-${event.kind}`}>
        <strong>{sentence(event.kind)}</strong>
        <time dateTime={event.time}>{when(event.time)}</time>
        {event.message && <span>{sentence(event.message)}</span>}
      </li>
    ))}
  </ol>
);

function Story({ job, me, again }: { job: JobDetail; me: Identity; again: () => void }) {
  const action = useAction();
  // The site tells the program only to those who may see the rest.
  const isOpen = job.program !== null;
  const [array, task] = job.id.split("_");
  const control = ([, name, options]: Control) => {
    if (name === "cancel" && !confirm(`Cancel job ${job.id}? What it has not saved is lost.`))
      return;
    action.run(() => post(jobPath(job.id, `/${name}`), options).then(again));
  };
  const waits = job.tasks === null ? isWaiting(job.state) : job.tasks.pending + job.tasks.held > 0;
  return (
    <Page
      title={job.name}
      lead={
        <>
          <Badge state={job.state} />{" "}
          {task === undefined ? (
            `Job ${job.id}`
          ) : (
            <>
              Task {task} of <a href={`#/jobs/${array}`}>job {array}</a>
            </>
          )}
          {job.workflow && (
            <>
              , a step of <a href={`#/jobs/${job.workflow}`}>workflow {job.workflow}</a>
            </>
          )}
          {job.parent && (
            <>
              , submitted by <a href={`#/jobs/${job.parent}`}>job {job.parent}</a>
            </>
          )}
          {ranFor(job) && ` · ${ranFor(job)}`}
        </>
      }
      tools={
        (me.admin || job.user === me.name) &&
        controlsFor(job).map((it) => (
          <button
            type="button"
            key={it[1] === "release" ? "hold" : it[1]}
            class={it[1] === "cancel" ? "danger" : undefined}
            aria-disabled={action.isBusy}
            onClick={() => control(it)}
          >
            {it[0]}
          </button>
        ))
      }
    >
      <Trouble error={action.error} />
      {job.message && !waits && (
        <div class={`notice${job.state === "failed" ? " is-bad" : ""}`}>
          <span>{sentence(job.message)}</span>
        </div>
      )}
      <div class="split">
        <div class="stack">
          {waits && !job.steps && <Why job={job} />}
          {job.step_list.length > 0 && <Steps title="Steps" steps={job.step_list} />}
          {job.child_list.length > 0 && <Steps title="Children" steps={job.child_list} />}
          {job.tasks && <TaskGrid job={job} />}
          {job.failures.length > 0 && (
            <Card title="Failures">
              <Bars rows={job.failures.map((it) => [it.message, it.count])} />
            </Card>
          )}
          {isOpen && job.tasks === null && !job.steps && <Log job={job} />}
          {isOpen && job.request.portable && <Results job={job} />}
          {!isOpen && (
            <Empty title={`This job is ${job.user}'s`}>
              Its log, results and story are for its owner and for administrators.
            </Empty>
          )}
        </div>
        <div class="stack">
          <Card title="Details">
            <Facts job={job} />
          </Card>
          {isOpen && !job.steps && (
            <Card title="Resource use">
              <Use job={job} />
            </Card>
          )}
          {isOpen && (
            <Card title="Timeline">
              <Timeline job={job} />
            </Card>
          )}
        </div>
      </div>
    </Page>
  );
}

export function JobPage({ id, me }: { id: string; me: Identity }) {
  const [isOver, setOver] = useState(false);
  const job = useGet<JobDetail>(jobPath(id), isOver ? 10_000 : 1000);
  useEffect(() => setOver(job.data !== undefined && isAllOver(job.data)), [job.data]);
  if (job.error?.status === 404 || job.error?.status === 400) {
    return (
      <Empty title={sentence(job.error.message)}>
        <a href="#/jobs">See all jobs</a>
      </Empty>
    );
  }
  return <Loaded asked={job}>{(it) => <Story job={it} me={me} again={job.again} />}</Loaded>;
}
