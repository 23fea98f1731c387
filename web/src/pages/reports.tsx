import { useState } from "preact/hooks";
import { Bars } from "../parts/bars";
import { Card, Empty, Figures, Loaded, Page } from "../parts/basics";
import { LoadChart } from "../parts/load-chart";
import type { Band, Report } from "../types";
import { amount, counted, duration, HOUR_MS, percent, seconds, sum } from "../words";
import { useReport } from "./period";

const GROUPINGS = [
  "group",
  "project",
  "user",
  "queue",
  "pool",
  "site",
  "home",
  "day",
  "week",
  "month",
];
const MOST_ROWS = 40;

type Part = "jobs" | "parallel_jobs" | "cpu_hours";

function Spread({ bands, parts, legend }: { bands: Band[]; parts: Part[]; legend: string[] }) {
  const share = (band: Band, part: Part) => band[part] / sum(bands, (it) => it[part]) || 0;
  return (
    <Bars
      rows={bands.map((band) => [band.label, ...parts.map((part) => share(band, part))])}
      legend={legend}
      spell={percent}
    />
  );
}

function Distributions({ report }: { report: Report }) {
  const { estimates, memory, moves } = report;
  const saved = sum(moves, (it) => it.saved_hours);
  return (
    <>
      <Card title="Top users" note="CPU hours">
        <Bars rows={report.top_users.map((it) => [it.key.join(), it.cpu_hours])} />
      </Card>
      <Card title="Pools" note="Used, of what was available">
        <Bars
          rows={report.pools.map((it) => [it.key.join(), it.utilisation ?? 0])}
          spell={percent}
          whole={1}
        />
      </Card>
      <Card title="Use against what is owned" note="CPU hours">
        <Bars
          rows={report.owners.map((it) => [it.name, it.cpu_hours, it.owned_cpu_hours])}
          legend={["Used", "Owned"]}
        />
      </Card>
      <Card title="Waits">
        <Spread
          bands={report.waits}
          parts={["jobs", "parallel_jobs"]}
          legend={["All jobs", "Parallel jobs"]}
        />
      </Card>
      <Card title="Job lengths">
        <Spread
          bands={report.lengths}
          parts={["jobs", "cpu_hours"]}
          legend={["By count", "By CPU time"]}
        />
      </Card>
      <Card
        title="Memory used, of what was requested"
        note={
          memory.requested_gib_hours > 0 &&
          `${percent(memory.used_gib_hours / memory.requested_gib_hours)} in all`
        }
      >
        <Spread
          bands={memory.bands}
          parts={["jobs", "cpu_hours"]}
          legend={["By count", "By CPU time"]}
        />
      </Card>
      <Card
        title="Jobs moved between sites"
        note={
          moves.some((it) => it.compared > 0) &&
          `Results came about ${duration(Math.abs(saved) * HOUR_MS)} ${saved < 0 ? "later" : "sooner"} in all`
        }
      >
        <Bars rows={moves.map((it) => [`${it.home} → ${it.site}`, it.jobs])} />
      </Card>
      <Card
        title="Errors of start estimates"
        note={estimates.jobs > 0 && `Of ${counted(estimates.jobs, "start")} that had one`}
      >
        {estimates.jobs === 0 ? (
          <Empty title="No start was estimated" />
        ) : (
          <Bars
            rows={[
              ["Half were within", estimates.median_absolute_error_s ?? 0],
              ["9 in 10 within", estimates.p90_absolute_error_s ?? 0],
            ]}
            spell={seconds}
          />
        )}
      </Card>
    </>
  );
}

export function Reports() {
  const [by, setBy] = useState("group");
  const { report, spanMs, chooser } = useReport(by);
  const grouping = (
    <select aria-label="Group by" value={by} onChange={(event) => setBy(event.currentTarget.value)}>
      {GROUPINGS.map((it) => (
        <option key={it} value={it}>
          by {it}
        </option>
      ))}
    </select>
  );
  const isByTime = ["day", "week", "month"].includes(by);
  return (
    <Page
      title="Reports"
      lead="This site's users wherever they ran, and its visitors."
      tools={
        <>
          {grouping}
          {chooser}
        </>
      }
    >
      <Loaded asked={report}>
        {(it) => (
          <>
            <Figures
              items={[
                ["Jobs", amount(it.jobs), `${amount(it.failed)} failed`],
                ["CPU hours", amount(it.cpu_hours), `${amount(it.lost_cpu_hours)} lost`],
                ["Utilisation", percent(it.utilisation), `of ${amount(it.available_cpu_hours)} h`],
                ["Mean wait", seconds(it.mean_wait_s)],
                ["Parallel share", percent(it.parallel_cpu_hours / it.cpu_hours), "of CPU hours"],
              ]}
            />
            <Card title="Utilisation">
              <LoadChart spanMs={spanMs} />
            </Card>
            <div class="cards">
              <Card title={`By ${by}`} note="CPU hours">
                <Bars
                  rows={(isByTime ? it.rows.slice(-MOST_ROWS) : it.rows.slice(0, MOST_ROWS)).map(
                    (row) => [row.key.join() || "none", row.cpu_hours],
                  )}
                />
              </Card>
              <Distributions report={it} />
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}
