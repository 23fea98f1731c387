// The user's own script, with any other files, or a whole folder.

import { useState } from "preact/hooks";
import { Refusal } from "../api";
import { type Chosen, kindOf, type Wish, wordsIn } from "../drafting";
import { Card, Labelled, Trouble } from "../parts/basics";
import { bytes, counted, sum } from "../words";

const DESCRIPTION = "job.toml";
const MOST_LISTED = 200;
const LIKELY_SCRIPT = /\.(sh|slurm|sbatch|pbs|lsf|sge|job|sub|xrsl)$/i;

function likeliestFirst(files: Chosen[]): string[] {
  const rank = (path: string) =>
    (path === DESCRIPTION ? 0 : LIKELY_SCRIPT.test(path) ? 1 : path.endsWith(".py") ? 2 : 3) +
    (path.includes("/") ? 4 : 0);
  return files
    .map((it) => it.path)
    .sort((one, other) => rank(one) - rank(other))
    .slice(0, MOST_LISTED);
}

export async function wishOfFiles(
  files: Chosen[],
  form: FormData,
  options: string[],
): Promise<Wish> {
  if (files.length === 0)
    throw new Refusal("there is nothing to submit yet", "choose a script or a folder");
  const script = String(form.get("script"));
  const given = wordsIn(String(form.get("arguments") ?? ""));
  const chosen = files.find((it) => it.path === script);
  const kind = chosen && (await kindOf(chosen));
  if (kind === "binary" || (kind === "data" && script.endsWith(".py"))) {
    const command = [...(kind === "data" ? ["python3"] : []), `./${script}`];
    const name = `--job-name=${script.split("/").at(-1)}`;
    return { files, words: ["--stage-in=.", name, ...options, "--", ...command, ...given] };
  }
  if (script !== DESCRIPTION) {
    const others = files.length > 1 ? ["--stage-in=."] : [];
    return {
      files,
      words: [...others, ...options, script.startsWith("-") ? `./${script}` : script, ...given],
    };
  }
  // A job directory gives its name to the job.
  const folder = files[0]?.file.webkitRelativePath.split("/")[0] || "job";
  return {
    files: files.map((it) => ({ ...it, path: `${folder}/${it.path}` })),
    words: [...options, `./${folder}`, ...given],
  };
}

export function OwnFiles({
  files,
  onChange,
}: {
  files: Chosen[];
  onChange: (files: Chosen[]) => void;
}) {
  const [error, setError] = useState<Refusal | undefined>(undefined);
  const take = (list: FileList | null | undefined) => {
    const fresh = [...(list ?? [])].map((file) => ({
      file,
      path: file.webkitRelativePath.replace(/^[^/]*\//, "") || file.name,
    }));
    const paths = new Set(fresh.map((it) => it.path));
    setError(undefined);
    onChange([...files.filter((it) => !paths.has(it.path)), ...fresh]);
  };
  const picker = (label: string, more: object) => (
    <label class="button">
      {label}
      <input
        type="file"
        class="unseen"
        {...more}
        onChange={({ currentTarget: input }) => {
          take(input.files);
          input.value = "";
        }}
      />
    </label>
  );
  const drop = (event: DragEvent) => {
    event.preventDefault();
    const hasFolder = [...(event.dataTransfer?.items ?? [])].some(
      (it) => it.webkitGetAsEntry()?.isDirectory,
    );
    if (hasFolder) setError(new Refusal("a folder cannot be dropped", "use Choose a folder"));
    else take(event.dataTransfer?.files);
  };
  const scripts = likeliestFirst(files);
  return (
    <Card
      title="Files"
      note={
        files.length > 0 &&
        `${counted(files.length, "file")}, ${bytes(sum(files, (it) => it.file.size))}`
      }
      tools={
        files.length > 0 && (
          <button type="button" class="quiet" onClick={() => onChange([])}>
            Clear
          </button>
        )
      }
    >
      <Trouble error={error} />
      {/* biome-ignore lint/a11y/noStaticElementInteractions: its buttons do the same */}
      <div class="drop" onDragOver={(event) => event.preventDefault()} onDrop={drop}>
        <p>
          Drop a script here, with any files that it reads. Its Slurm, PBS, LSF or Grid Engine lines
          apply as they are.
        </p>
        <div class="tools">
          {picker("Choose files", { multiple: true })}
          {picker("Choose a folder", { webkitdirectory: true })}
        </div>
      </div>
      {files.length > 0 && (
        <>
          <ul class="files">
            {files.slice(0, MOST_LISTED).map(({ path, file }) => (
              <li key={path}>
                {path}
                <span>{bytes(file.size)}</span>
              </li>
            ))}
          </ul>
          <div class="fields">
            <Labelled label="Run">
              <select name="script" key={scripts[0]}>
                {scripts.map((path) => (
                  <option key={path} value={path}>
                    {path}
                  </option>
                ))}
              </select>
            </Labelled>
            <Labelled label="Arguments">
              <input name="arguments" autocomplete="off" />
            </Labelled>
          </div>
        </>
      )}
    </Card>
  );
}
