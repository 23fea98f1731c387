// From files in the browser to a job that the site has read, with the offers for it.

import { post, Refusal } from "./api";
import type { Draft, Offer, Receipt } from "./types";
import { bytes } from "./words";

const PART_BYTES = 4 * 2 ** 20;
const MOST_BYTES = 4 * 2 ** 30;
const MOST_FILES = 10_000;

export interface Chosen {
  path: string;
  file: File;
}

export interface Wish {
  files: Chosen[];
  words: string[];
  application?: string;
  values?: { name: string; value: string }[];
}

export interface Proposal {
  draft: Draft;
  offers: Offer[];
  warnings: string[];
}

/** Splits at spaces outside quotes, as a shell would, and expands nothing. */
export function wordsIn(text: string): string[] {
  const quoted = /"[^"]*"|'[^']*'/g;
  if (/["']/.test(text.replace(quoted, ""))) throw new Refusal("a quote is not closed");
  const words = text.match(/(?:"[^"]*"|'[^']*'|[^\s"'])+/g) ?? [];
  return words.map((word) => word.replace(quoted, (part) => part.slice(1, -1)));
}

/** A browser does not tell a file's mode, so scripts and ELF programs are known by their starts. */
export async function isProgram(file: File): Promise<boolean> {
  const start = await file.slice(0, 4).text();
  return start.startsWith("#!") || start === "\u007fELF";
}

async function upload(files: Chosen[], tell: (part: number) => void): Promise<object[]> {
  const total = files.reduce((all, it) => all + it.file.size, 0);
  if (total > MOST_BYTES || files.length > MOST_FILES) {
    throw new Refusal(
      `the portal takes up to ${MOST_FILES} files and ${bytes(MOST_BYTES)}`,
      "use `sheaf submit`",
    );
  }
  const uploads: object[] = [];
  let sent = 0;
  for (const { path, file } of files) {
    const parts: string[] = [];
    for (let at = 0; at < file.size; at += PART_BYTES) {
      // Read first, so that a file which has changed since it was chosen is named as the cause.
      const part = await file
        .slice(at, at + PART_BYTES)
        .arrayBuffer()
        .catch(() => {
          throw new Refusal(`cannot read ${path}`, "if it has changed, choose it again");
        });
      parts.push((await post<{ sha256: string }>("/v1/blobs", new Blob([part]))).sha256);
      sent += part.byteLength;
      tell(sent / total);
    }
    uploads.push({ path, parts, executable: await isProgram(file) });
  }
  return uploads;
}

export async function propose(wish: Wish, tell: (part: number) => void): Promise<Proposal> {
  const draft = await post<Draft>("/v1/drafts", { ...wish, files: await upload(wish.files, tell) });
  const trial = await post<Receipt>("/v1/jobs", { ...draft.submission, dry_run: true });
  const offers = await post<Offer[]>("/v1/plan", {
    terms: draft.submission.terms,
    cargo: draft.cargo,
  });
  return {
    draft,
    offers,
    warnings: [...draft.warnings, ...trial.warnings.map((it) => it.message)],
  };
}

/** The draft has a key, so sending it twice gives one job. */
export const submit = async ({ draft }: Proposal): Promise<string> =>
  (await post<Receipt>("/v1/jobs", draft.submission)).job.id;
