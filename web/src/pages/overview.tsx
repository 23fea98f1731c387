import { useState } from "preact/hooks";
import { useGet } from "../hooks";
import { Card, Choice, Figures, Loaded, Page, Warnings } from "../parts/basics";
import { LoadChart } from "../parts/load-chart";
import type { PoolLoad, Site, SiteWeather } from "../types";
import { amount, DAY_MS, HOUR_MS, percent } from "../words";
import { WeatherMap } from "./weather";

const SPANS = {
  Hour: HOUR_MS,
  Day: DAY_MS,
  Week: 7 * DAY_MS,
  Month: 30 * DAY_MS,
  Year: 365 * DAY_MS,
};
type Span = keyof typeof SPANS;

function Totals({ sites }: { sites: SiteWeather[] }) {
  const sum = (part: (pool: PoolLoad) => number) =>
    sites.flatMap((it) => it.pools).reduce((all, pool) => all + part(pool), 0);
  const [busy, cpus] = [sum((it) => it.busy_cpus), sum((it) => it.cpus)];
  const near = sites.filter((it) => it.state !== "beyond");
  return (
    <Figures
      items={[
        ["Sites up", amount(near.filter((it) => it.state !== "down").length), `of ${near.length}`],
        [
          "Nodes up",
          amount(sum((it) => it.nodes_up)),
          `of ${amount(sites.reduce((all, it) => all + it.nodes, 0))}`,
        ],
        ["CPUs in use", percent(busy / cpus), `${amount(busy)} of ${amount(cpus)}`],
        ["Tasks waiting", amount(sites.reduce((all, it) => all + it.waiting, 0))],
      ]}
    />
  );
}

export function Overview() {
  const weather = useGet<SiteWeather[]>("/v1/weather", 2000);
  const site = useGet<Site>("/v1/site", 15_000);
  const [span, setSpan] = useState<Span>("Day");
  return (
    <Page
      title="Overview"
      lead="The grid, as this site sees it now."
      tools={
        <a class="button primary" href="#/submit">
          Submit a job
        </a>
      }
    >
      <Warnings texts={site.data?.notices ?? []} />
      <Loaded asked={weather}>
        {(sites) => (
          <>
            <Totals sites={sites} />
            <WeatherMap sites={sites} />
          </>
        )}
      </Loaded>
      <Card
        title="Utilisation"
        note="Of this site's own nodes"
        tools={
          <Choice
            label="Period"
            options={Object.keys(SPANS) as Span[]}
            value={span}
            onChange={setSpan}
          />
        }
      >
        <LoadChart spanMs={SPANS[span]} />
      </Card>
    </Page>
  );
}
