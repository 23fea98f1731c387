// From files in the browser to a job that the site has read, with the offers for it.

import { asRefusal, get, post, Refusal } from "./api";
import type { Draft, Offer, Receipt } from "./types";
import { bytes, sum } from "./words";

const PART_BYTES = 4 * 2 ** 20;
const MOST_BYTES = 4 * 2 ** 30;
const MOST_FILES = 10_000;
const LANES = 4;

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

/** Splits at spaces outside quotes. Nothing else is special, not even a backslash. */
export function wordsIn(text: string): string[] {
  const quoted = /"[^"]*"|'[^']*'/g;
  if (/["']/.test(text.replace(quoted, ""))) throw new Refusal("a quote is not closed");
  const words = text.match(/(?:"[^"]*"|'[^']*'|[^\s"'])+/g) ?? [];
  return words.map((word) => word.replace(quoted, (part) => part.slice(1, -1)));
}

// A file that has changed since it was chosen cannot be read.
const read = ({ path, file }: Chosen, from: number, until: number): Promise<ArrayBuffer> =>
  file
    .slice(from, until)
    .arrayBuffer()
    .catch(() => {
      throw new Refusal(`cannot read ${path}`, "if it has changed, choose it again");
    });

/** A browser does not tell a file's mode, so programs are known by their starts. */
export async function kindOf(chosen: Chosen): Promise<"script" | "binary" | "data"> {
  const start = new TextDecoder().decode(await read(chosen, 0, 4));
  return start.startsWith("#!") ? "script" : start === "\u007fELF" ? "binary" : "data";
}

// The hashes of the parts that the site has been sent, so that asking again costs little.
let sentParts = new WeakMap<File, string[]>();

async function upload(files: Chosen[], tell: (part: number) => void): Promise<object[]> {
  const total = sum(files, (it) => it.file.size);
  if (total > MOST_BYTES || files.length > MOST_FILES) {
    throw new Refusal(
      `the portal takes up to ${MOST_FILES} files and ${bytes(MOST_BYTES)}`,
      "use `sheaf submit`",
    );
  }
  const uploads: object[] = [];
  const waiting = [...files];
  let sent = 0;
  const send = async (chosen: Chosen) => {
    const { path, file } = chosen;
    const parts = sentParts.get(file) ?? [];
    sentParts.set(file, parts);
    for (let at = 0; at * PART_BYTES < file.size; at++) {
      const [from, until] = [at * PART_BYTES, Math.min((at + 1) * PART_BYTES, file.size)];
      parts[at] ??= (
        await post<{ sha256: string }>("/v1/blobs", new Blob([await read(chosen, from, until)]))
      ).sha256;
      sent += until - from;
      tell(sent / total);
    }
    uploads.push({ path, parts, executable: (await kindOf(chosen)) !== "data" });
  };
  const lane = async () => {
    for (let next = waiting.pop(); next; next = waiting.pop()) await send(next);
  };
  try {
    await Promise.all(Array.from({ length: LANES }, lane));
  } finally {
    waiting.length = 0;
  }
  return uploads;
}

export async function propose(wish: Wish, tell: (part: number) => void): Promise<Proposal> {
  // A browser shows no refusal of a request that it is still sending.
  await get("/v1/me");
  const ask = async () =>
    post<Draft>("/v1/drafts", { ...wish, files: await upload(wish.files, tell) });
  const draft = await ask().catch((thrown) => {
    // The site may have collected the parts.
    if (asRefusal(thrown).status !== 404) throw thrown;
    sentParts = new WeakMap();
    return ask();
  });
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
