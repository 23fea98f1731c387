// A workflow's steps or a job's children, each to the right of those that it needs.

import { Badge, Card, Meter } from "../parts/basics";
import type { Step } from "../types";
import { sentence } from "../words";

function stagesOf(steps: Step[]): Step[][] {
  const depths = new Map<string, number>();
  const stages: Step[][] = [];
  for (const step of steps) {
    const depth = Math.max(0, ...step.after.map((it) => (depths.get(it) ?? -1) + 1));
    // Steps know each other by name, and children by id.
    depths.set(step.step, depth).set(step.id, depth);
    stages[depth] = [...(stages[depth] ?? []), step];
  }
  return stages;
}

const Box = ({ step }: { step: Step }) => (
  <a class="step" href={`#/jobs/${step.id}`}>
    <strong>{step.step}</strong>
    <Badge state={step.state} />
    {step.tasks && (
      <span>
        {step.tasks.completed} of {step.tasks.total} tasks
        <Meter parts={[[step.tasks.completed / step.tasks.total]]} />
      </span>
    )}
    {step.after.length > 0 && <small>After {step.after.join(", ")}</small>}
    {step.start_time && <small>At {step.site}</small>}
    {step.state === "failed" && step.message && <small>{sentence(step.message)}</small>}
  </a>
);

export const Steps = ({ title, steps }: { title: string; steps: Step[] }) => (
  <Card title={title}>
    <ol class="stages">
      {stagesOf(steps).map((stage) => (
        <li key={stage[0]?.id}>
          {stage.map((it) => (
            <Box key={it.id} step={it} />
          ))}
        </li>
      ))}
    </ol>
  </Card>
);
