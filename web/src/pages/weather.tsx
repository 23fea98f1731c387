// The map of sites: this one, each peer, and what flows between them.

import { useEffect, useRef, useState } from "preact/hooks";
import { Badge, Empty, Meter, Said } from "../parts/basics";
import type { PoolLoad, SiteWeather } from "../types";
import { amount, bytes, counted, duration } from "../words";

const Pool = ({ pool }: { pool: PoolLoad }) => (
  <li>
    <strong>{pool.name}</strong>
    <span class={pool.nodes_up < pool.nodes ? "is-short" : undefined}>
      {pool.nodes_up} of {counted(pool.nodes, "node")} up
    </span>
    <Meter parts={[[pool.busy_cpus / pool.cpus]]} />
    <span>
      {amount(pool.busy_cpus)} / {counted(pool.cpus, "CPU")}
    </span>
  </li>
);

function remarkOn(site: SiteWeather): string {
  if (site.via !== null) return `reached through ${site.via}`;
  if (site.state === "down") return site.message ?? "it cannot be reached";
  if (site.gateway)
    return site.state === "home"
      ? "no nodes yet; `sheaf invite node` adds one"
      : "it passes jobs on to other sites";
  const wait = site.expected_wait_ms;
  const queue = site.waiting === 0 ? "no queue" : `${counted(site.waiting, "task")} waiting`;
  return wait === null
    ? queue
    : `${queue} · ${wait === 0 ? "a CPU is free now" : `a CPU in about ${duration(wait)}`}`;
}

const SiteCard = ({ site }: { site: SiteWeather }) => (
  <section class={`card site is-${site.state}`} aria-label={`Site ${site.name}`}>
    <header>
      <div>
        <h2>{site.name}</h2>
        <p class="note">
          <Said text={remarkOn(site)} />
        </p>
      </div>
      <Badge state={site.state} />
    </header>
    {site.pools.length > 0 && (
      <ul class="pools">
        {site.pools.map((pool) => (
          <Pool key={pool.name} pool={pool} />
        ))}
      </ul>
    )}
  </section>
);

/** In bytes a second, between the last two answers. */
function useRate(total: number, answer: object): number {
  const last = useRef({ total, time: performance.now() });
  const [rate, setRate] = useState(0);
  // At each answer, not each change of the total, or the rate would never fall to 0.
  useEffect(() => {
    const time = performance.now();
    setRate(
      (1000 * Math.max(total - last.current.total, 0)) / Math.max(time - last.current.time, 1),
    );
    last.current = { total, time };
  }, [answer]);
  return rate;
}

function Lane({
  way,
  jobs,
  total,
  site,
}: {
  way: "out" | "in";
  jobs: number;
  total: number;
  site: SiteWeather;
}) {
  const rate = useRate(total, site);
  const isFlowing = site.state !== "down" && (jobs > 0 || rate > 0);
  return (
    <div class={`lane is-${way}${isFlowing ? " is-flowing" : ""}`}>
      <span>
        <b>
          {counted(jobs, "job")} {way === "out" ? "there" : "here"}
        </b>{" "}
        · {rate > 0 ? `${bytes(rate)}/s` : `${bytes(total)} ${way === "out" ? "sent" : "received"}`}
      </span>
      <i aria-hidden="true" />
    </div>
  );
}

export function WeatherMap({ sites: [home, ...peers] }: { sites: SiteWeather[] }) {
  if (home === undefined) return null;
  return (
    <div class={`weather${peers.length === 0 ? " is-alone" : ""}`}>
      <SiteCard site={home} />
      <div class="peers">
        {peers.length === 0 && (
          <Empty title="No other sites yet">
            An administrator links one with <code>sheaf invite peer</code>. Jobs then run wherever
            their results arrive soonest.
          </Empty>
        )}
        {peers.map((peer) => (
          <div class="peer" key={peer.name}>
            <div class="link">
              {peer.via === null && (
                <>
                  <Lane way="out" jobs={peer.jobs_there} total={peer.sent_bytes} site={peer} />
                  <Lane way="in" jobs={peer.jobs_here} total={peer.received_bytes} site={peer} />
                </>
              )}
            </div>
            <SiteCard site={peer} />
          </div>
        ))}
      </div>
    </div>
  );
}
