import { useState } from "preact/hooks";
import { useGet } from "../hooks";
import { Card, Choice, Figures, Loaded, Page, Warnings } from "../parts/basics";
import { LoadChart } from "../parts/load-chart";
import type { Site, SiteWeather } from "../types";
import { amount, DAY_MS, HOUR_MS, percent, sum } from "../words";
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
  const pools = sites.flatMap((it) => it.pools);
  const [busy, cpus] = [sum(pools, (it) => it.busy_cpus), sum(pools, (it) => it.cpus)];
  const near = sites.filter((it) => it.state !== "beyond");
  return (
    <Figures
      items={[
        ["Sites up", amount(near.filter((it) => it.state !== "down").length), `of ${near.length}`],
        [
          "Nodes up",
          amount(sum(pools, (it) => it.nodes_up)),
          `of ${amount(sum(sites, (it) => it.nodes))}`,
        ],
        ["CPUs in use", percent(busy / cpus), `${amount(busy)} of ${amount(cpus)}`],
        ["Tasks waiting", amount(sum(sites, (it) => it.waiting))],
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
