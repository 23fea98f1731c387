import { post } from "../api";
import { useAction, useGet } from "../hooks";
import { Legend } from "../parts/bars";
import { Badge, Card, Empty, Loaded, Page, Trouble } from "../parts/basics";
import type { Identity, Reservation } from "../types";
import { counted, HOUR_MS, when } from "../words";

const TONES: Record<string, string> = { personal: "main", maintenance: "failed" };
const TICKS = [0, 0.25, 0.5, 0.75];
const TICK = new Intl.DateTimeFormat(undefined, {
  weekday: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
});

function Timeline({
  all,
  me,
  cancel,
}: {
  all: Reservation[];
  me: Identity;
  cancel: (it: Reservation) => void;
}) {
  const parts = all.flatMap((it) => it.parts);
  const from = Math.floor(Date.now() / HOUR_MS) * HOUR_MS;
  const last = Math.max(from + HOUR_MS, ...parts.map((it) => Date.parse(it.end_time)));
  // Each tick then falls on a whole hour.
  const length = Math.ceil((last - from) / (4 * HOUR_MS)) * 4 * HOUR_MS;
  const place = (time: number) => `${(100 * Math.max(time - from, 0)) / length}%`;
  const start = (it: Reservation) => it.parts[0]?.start_time ?? "";
  return (
    <Card>
      <Legend
        items={[
          ["Personal", "main"],
          ["Class", "second"],
          ["Maintenance", "failed"],
        ]}
      />
      <ol class="bookings">
        <li class="ticks" aria-hidden="true">
          <div />
          <div class="track">
            {TICKS.map((part) => (
              <span key={part} style={{ left: `${100 * part}%` }}>
                {TICK.format(from + part * length)}
              </span>
            ))}
          </div>
        </li>
        {all
          .toSorted((one, other) => start(one).localeCompare(start(other)))
          .map((it) => (
            <li key={it.id}>
              <div>
                <strong>{it.name || `Reservation ${it.id}`}</strong> <Badge state={it.state} />
                {it.parts.map((part) => (
                  <p class="note" key={part.part}>
                    {when(part.start_time)} – {when(part.end_time)}
                    {part.times > 1 && `, ${part.times} times`}
                    <br />
                    {it.user} · {counted(part.nodes.length, "node")} at {part.site}
                  </p>
                ))}
                {(me.admin || it.user === me.name) && (
                  <button type="button" class="as-link" onClick={() => cancel(it)}>
                    Cancel
                  </button>
                )}
              </div>
              <div class="track">
                <b style={{ left: place(Date.now()) }} />
                {it.parts.map((part) => (
                  <i
                    key={part.part}
                    class={`is-${TONES[it.kind] ?? "second"}`}
                    title={part.nodes.join(", ")}
                    style={{
                      marginLeft: place(Date.parse(part.start_time)),
                      width: `calc(${place(Date.parse(part.end_time))} - ${place(Date.parse(part.start_time))})`,
                    }}
                  />
                ))}
              </div>
            </li>
          ))}
      </ol>
    </Card>
  );
}

export function Reservations({ me }: { me: Identity }) {
  const reservations = useGet<Reservation[]>("/v1/reservations", 5000);
  const action = useAction();
  const cancel = ({ id }: Reservation) => {
    if (confirm(`Cancel reservation ${id}?`))
      action.run(() =>
        post(`/v1/reservations/${encodeURIComponent(id)}/cancel`).then(reservations.again),
      );
  };
  return (
    <Page title="Reservations" lead="Nodes that are booked ahead, here and at other sites.">
      <Trouble error={action.error} />
      <Loaded asked={reservations}>
        {(all) =>
          all.length > 0 ? (
            <Timeline all={all} me={me} cancel={cancel} />
          ) : (
            <Empty title="Nothing is booked">
              <code>sheaf reserve -t 2h -N 4 --begin 14:00</code> books four nodes for two hours.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
