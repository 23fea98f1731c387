import { useGet } from "../hooks";
import { Legend } from "../parts/bars";
import { Badge, Card, Empty, Loaded, Meter, Page, Table, Warnings } from "../parts/basics";
import type { Allocation } from "../types";
import { amount, when } from "../words";

const Project = ({ it }: { it: Allocation }) => (
  <Card
    title={it.project}
    note={`From ${it.home}, until ${when(it.until)}`}
    tools={it.is_member && <Badge state="member" />}
  >
    {!it.is_current && (
      <Warnings texts={[`site ${it.home} cannot be reached, so these are its last figures`]} />
    )}
    <p class="balance">
      {amount(it.balance_cpu_hours)} <small>of {amount(it.cpu_hours)} CPU hours left</small>
    </p>
    <Meter
      parts={[[it.spent_cpu_hours / it.cpu_hours], [it.pledged_cpu_hours / it.cpu_hours, "second"]]}
    />
    <Legend
      items={[
        [`${amount(it.spent_cpu_hours)} spent`, "main"],
        [`${amount(it.pledged_cpu_hours)} pledged to jobs under way`, "second"],
      ]}
    />
    {it.slices.length > 0 && (
      <Table
        rows={it.slices}
        columns={[
          ["Site", (slice) => slice.site],
          ["Its slice", (slice) => amount(slice.cpu_hours), "number"],
          ["Spent", (slice) => amount(slice.spent_cpu_hours), "number"],
        ]}
      />
    )}
  </Card>
);

export const Allocations = () => (
  <Page title="Allocations" lead="Each project's CPU hours, over the whole grid.">
    <Loaded asked={useGet<Allocation[]>("/v1/allocations", 5000)}>
      {(all) =>
        all.length === 0 ? (
          <Empty title="This site has no projects">
            So no job needs an allocation. An administrator adds one under <code>[[project]]</code>.
          </Empty>
        ) : (
          <div class="cards">
            {all
              .toSorted((one, other) => Number(other.is_member) - Number(one.is_member))
              .map((it) => (
                <Project key={it.project} it={it} />
              ))}
          </div>
        )
      }
    </Loaded>
  </Page>
);
