import { useState } from "preact/hooks";
import { post } from "../api";
import { useAction, useGet } from "../hooks";
import {
  Badge,
  Card,
  type Column,
  Empty,
  Loaded,
  Meter,
  Page,
  Said,
  Table,
  Trouble,
} from "../parts/basics";
import type { Identity, Node } from "../types";
import { counted, mebibytes } from "../words";

const MOST_SHOWN = 300;

const Taken = ({
  part,
  whole,
  spell = String,
}: {
  part: number;
  whole: number;
  spell?: (it: number) => string;
}) =>
  whole > 0 ? (
    <span class="taken">
      <Meter parts={[[part / whole]]} />
      {spell(part)} / {spell(whole)}
    </span>
  ) : null;

export function Nodes({ me }: { me: Identity }) {
  const nodes = useGet<Node[]>("/v1/nodes", 3000);
  const [search, setSearch] = useState("");
  const action = useAction();
  const control = (node: Node, verb: string) => {
    const reason = verb === "drain" ? prompt(`Why is ${node.name} to take no more jobs?`) : "";
    if (reason !== null)
      action.run(() =>
        post(`/v1/nodes/${encodeURIComponent(node.name)}/${verb}`, { reason }).then(nodes.again),
      );
  };
  const columns: Column<Node>[] = [
    ["Node", (it) => <strong>{it.name}</strong>],
    ["Pool", (it) => it.pool],
    ["State", (it) => <Badge state={it.state} />],
    ["CPUs", (it) => <Taken part={it.allocated.cpus} whole={it.cpus} />],
    [
      "Memory",
      (it) => <Taken part={it.allocated.memory_mib} whole={it.memory_mib} spell={mebibytes} />,
    ],
    ["GPUs", (it) => <Taken part={it.allocated.gpus} whole={it.gpus.length} />],
    ["Tasks", (it) => it.running, "number"],
    [
      "Remark",
      (it) =>
        it.message && (
          <span class="wraps">
            <Said text={it.message} />
          </span>
        ),
    ],
  ];
  if (me.admin) {
    columns.push([
      "",
      (it) => {
        const isDrained = it.message?.includes("drained by") ?? false;
        return (
          <button
            type="button"
            class="quiet"
            onClick={() => control(it, isDrained ? "resume" : "drain")}
          >
            {isDrained ? "Resume" : "Drain"}
          </button>
        );
      },
      "number",
    ]);
  }
  const matches = (it: Node) =>
    `${it.name} ${it.pool} ${it.state}`.toLowerCase().includes(search.trim().toLowerCase());
  return (
    <Page
      title="Nodes"
      lead={nodes.data ? `${counted(nodes.data.length, "node")} at ${me.site}` : "…"}
      tools={
        <input
          type="search"
          aria-label="Search"
          placeholder="Name, pool or state"
          onInput={(event) => setSearch(event.currentTarget.value)}
        />
      }
    >
      <Trouble error={action.error} />
      <Loaded asked={nodes}>
        {(all) => {
          const found = all.filter(matches);
          if (all.length === 0)
            return (
              <Empty title="This site has no nodes">
                An administrator adds one with <code>sheaf invite node</code>.
              </Empty>
            );
          if (found.length === 0) return <Empty title="No node matches" />;
          return (
            <Card>
              <Table columns={columns} rows={found.slice(0, MOST_SHOWN)} />
              {found.length > MOST_SHOWN && (
                <p class="note">
                  And {found.length - MOST_SHOWN} more. Search to narrow them down.
                </p>
              )}
            </Card>
          );
        }}
      </Loaded>
    </Page>
  );
}
