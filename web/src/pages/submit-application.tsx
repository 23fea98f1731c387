// The form of an application that an administrator has described.

import { Refusal } from "../api";
import type { Chosen, Wish } from "../drafting";
import { Card, Labelled } from "../parts/basics";
import type { Application, Field } from "../types";

export function wishOfApplication(
  application: Application,
  form: FormData,
  options: string[],
): Wish {
  const files: Chosen[] = [];
  const values = application.fields.map(({ name, kind }) => {
    const given = form.get(name);
    if (!(given instanceof File))
      return { name, value: kind === "flag" ? String(given !== null) : (given ?? "") };
    if (files.some((it) => it.path === given.name))
      throw new Refusal(`two of the files are called ${given.name}`, "rename one");
    if (given.name !== "") files.push({ path: given.name, file: given });
    return { name, value: given.name };
  });
  return { files, words: options, application: application.name, values };
}

function Input({ field: { name, kind, initial, required, choices, min, max } }: { field: Field }) {
  switch (kind) {
    case "choice":
      return (
        <select
          name={name}
          required={required}
          ref={(it) => {
            for (const option of it?.options ?? [])
              option.defaultSelected = option.value === initial;
          }}
        >
          {!required && <option />}
          {choices.map((it) => (
            <option key={it} value={it}>
              {it}
            </option>
          ))}
        </select>
      );
    case "flag":
      return (
        <input type="checkbox" name={name} defaultChecked={/^(y|yes|true|1)$/i.test(initial)} />
      );
    case "file":
      return <input type="file" name={name} required={required} />;
    case "number":
      return (
        <input
          type="number"
          step="any"
          name={name}
          required={required}
          defaultValue={initial}
          min={min ?? undefined}
          max={max ?? undefined}
        />
      );
    default:
      return <input name={name} required={required} defaultValue={initial} autocomplete="off" />;
  }
}

export const ApplicationForm = ({ application }: { application: Application }) => (
  <Card title={application.title} note={application.description}>
    <div class="fields is-wide">
      {application.fields.map((field) => (
        <Labelled key={field.name} label={field.label} help={field.help}>
          <Input field={field} />
        </Labelled>
      ))}
    </div>
  </Card>
);
