// The pieces that every page is made of.

import type { ComponentChildren as Children } from "preact";
import { useEffect } from "preact/hooks";
import type { Refusal } from "../api";
import type { Asked } from "../hooks";
import { sentence } from "../words";

export function Page(props: {
  title: string;
  lead?: Children;
  tools?: Children;
  children: Children;
}) {
  useEffect(() => {
    document.title = `${props.title} · Sheaf`;
  }, [props.title]);
  return (
    <>
      <header class="page-head">
        <div>
          <h1>{props.title}</h1>
          {props.lead && <p class="lead">{props.lead}</p>}
        </div>
        {props.tools && <div class="tools">{props.tools}</div>}
      </header>
      {props.children}
    </>
  );
}

export function Card(props: {
  title?: string;
  note?: Children;
  tools?: Children;
  children: Children;
}) {
  return (
    <section class="card" aria-label={props.title}>
      {props.title && (
        <header>
          <div>
            <h2>{props.title}</h2>
            {props.note && <p class="note">{props.note}</p>}
          </div>
          {props.tools && <div class="tools">{props.tools}</div>}
        </header>
      )}
      {props.children}
    </section>
  );
}

export const Badge = ({ state }: { state: string }) => (
  <span class={`badge is-${state}`}>{state}</span>
);

/** The site's messages put commands in backquotes. */
export function Said({ text }: { text: string }) {
  return (
    <>
      {sentence(text)
        .split("`")
        .map((part, at) => (at % 2 === 1 ? <code key={at}>{part}</code> : part))}
    </>
  );
}

export function Trouble({ error }: { error: Refusal | undefined }) {
  if (error === undefined) return null;
  return (
    <div class="notice is-bad" role="alert">
      <strong>
        <Said text={error.message} />
      </strong>
      {error.hint && (
        <span>
          <Said text={error.hint} />
        </span>
      )}
    </div>
  );
}

export const Warnings = ({ texts }: { texts: string[] }) => (
  <>
    {texts.map((text) => (
      <div class="notice" role="status" key={text}>
        <span>
          <Said text={text} />
        </span>
      </div>
    ))}
  </>
);

export const Empty = (props: { title: string; children?: Children }) => (
  <div class="empty">
    <strong>{props.title}</strong>
    {props.children && <p>{props.children}</p>}
  </div>
);

export function Loaded<T>({
  asked,
  children,
}: {
  asked: Asked<T>;
  children: (data: T) => Children;
}) {
  return (
    <>
      <Trouble error={asked.error} />
      {asked.data !== undefined
        ? children(asked.data)
        : asked.error === undefined && <div class="loading" role="status" aria-label="Loading" />}
    </>
  );
}

export const Figures = ({ items }: { items: [label: string, value: string, note?: string][] }) => (
  <dl class="figures">
    {items.map(([label, value, note]) => (
      <div key={label}>
        <dt>{label}</dt>
        <dd>
          {value}
          {note && <small>{note}</small>}
        </dd>
      </div>
    ))}
  </dl>
);

/** Parts of a whole, from 0 to 1 each, side by side. The figure itself always stands beside it. */
export const Meter = ({ parts }: { parts: [part: number, tone?: string][] }) => (
  <span class="meter" aria-hidden="true">
    {parts.map(([part, tone], at) => (
      <i
        key={at}
        class={`is-${tone ?? "main"}`}
        style={{ width: `${100 * Math.min(Math.max(part || 0, 0), 1)}%` }}
      />
    ))}
  </span>
);

export function Choice<T extends string>(props: {
  label: string;
  options: readonly T[];
  value: T;
  onChange: (value: T) => void;
}) {
  return (
    <fieldset class="choice" aria-label={props.label}>
      {props.options.map((option) => (
        <button
          type="button"
          key={option}
          aria-pressed={option === props.value}
          onClick={() => props.onChange(option)}
        >
          {option}
        </button>
      ))}
    </fieldset>
  );
}

export const Labelled = (props: { label: string; help?: string; children: Children }) => (
  // biome-ignore lint/a11y/noLabelWithoutControl: the control is its child
  <label class="field">
    <span>{props.label}</span>
    {props.children}
    {props.help && <small>{props.help}</small>}
  </label>
);

export type Column<T> = [heading: string, cell: (row: T) => Children, kind?: "number"];

export function Table<T>({ columns, rows }: { columns: Column<T>[]; rows: T[] }) {
  return (
    <div class="scrolls">
      <table>
        <thead>
          <tr>
            {columns.map(([heading, , kind]) => (
              <th key={heading} scope="col" class={kind}>
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, at) => (
            <tr key={at}>
              {columns.map(([heading, cell, kind]) => (
                <td key={heading} class={kind}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
