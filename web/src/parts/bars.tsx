import { amount } from "../words";
import { Empty, Meter } from "./basics";

interface BarsProps {
  rows: [label: string, ...values: number[]][];
  legend?: string[];
  spell?: (value: number) => string;
  whole?: number;
}

const TONES = ["main", "second"];

/** A bar for each value of each row, all to one scale. */
export function Bars({ rows, legend, spell = amount, whole }: BarsProps) {
  const most = whole ?? Math.max(0, ...rows.flatMap(([, ...values]) => values));
  if (rows.length === 0 || most === 0) return <Empty title="Nothing in this period" />;
  return (
    <>
      {legend && <Legend items={legend.map((name, at) => [name, TONES[at] ?? ""])} />}
      <dl class="bars">
        {rows.map(([label, ...values]) => (
          <div key={label}>
            <dt>{label}</dt>
            {values.map((value, at) => (
              <dd key={at}>
                <Meter parts={[[value / most, TONES[at]]]} />
                <span>{spell(value)}</span>
              </dd>
            ))}
          </div>
        ))}
      </dl>
    </>
  );
}

export const Legend = ({ items }: { items: [name: string, tone: string][] }) => (
  <ul class="legend">
    {items.map(([name, tone]) => (
      <li key={name}>
        <i class={`is-${tone}`} />
        {name}
      </li>
    ))}
  </ul>
);
