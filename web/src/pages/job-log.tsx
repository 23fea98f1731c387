import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { get, jobPath, withQuery } from "../api";
import { useAnswer, useGet } from "../hooks";
import { Card, Choice, Empty, Trouble } from "../parts/basics";
import type { JobDetail } from "../types";
import { bytes, hasEnded } from "../words";

// The most that the site gives at once, and so how much of a long log is shown at first.
const SLICE_BYTES = 256 * 1024;
const MOST_KEPT = 2 * SLICE_BYTES;
// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colours and cursor moves
const ESCAPES = /\u001b\[[0-9;?]*[A-Za-z]/g;

interface Tail {
  text: string;
  offset: number;
  isCut: boolean;
  /** What follows, if that may end inside a character, and so is to be read again. */
  loose?: string;
}

interface Slice {
  bytes: string;
  size_bytes: number;
}

async function readOn(path: string, stream: string, tail: Tail): Promise<Tail> {
  const from = (offset: number) => get<Slice>(withQuery(path, { stream, offset }));
  const slice = await from(tail.offset);
  const size = slice.size_bytes;
  if (size >= tail.offset && size <= tail.offset + SLICE_BYTES) {
    if (slice.bytes.endsWith("\ufffd")) return { ...tail, loose: slice.bytes };
    const text = tail.text + slice.bytes;
    return {
      text: text.slice(-MOST_KEPT),
      offset: size,
      isCut: tail.isCut || text.length > MOST_KEPT,
    };
  }
  // It has begun again, or grows faster than it is read.
  const offset = Math.max(size - SLICE_BYTES, 0);
  const last = await from(offset);
  return {
    text: last.bytes,
    offset: Math.min(last.size_bytes, offset + SLICE_BYTES),
    isCut: offset > 0,
  };
}

function Stream({ job, stream }: { job: JobDetail; stream: string }) {
  const tail = useRef<Tail>({ text: "", offset: 0, isCut: false });
  const isOver = hasEnded(job.state);
  const { error } = useAnswer(
    String(isOver),
    async () => {
      const before = tail.current;
      const after = await readOn(jobPath(job.id, "/log"), stream, before);
      if (tail.current === before || after.offset > tail.current.offset) tail.current = after;
    },
    isOver ? 0 : 1000,
  );
  // Where the part begins that is shown in place of the end.
  const [from, setFrom] = useState<number | undefined>(undefined);
  const part = useGet<Slice>(
    from === undefined ? undefined : withQuery(jobPath(job.id, "/log"), { stream, offset: from }),
  );
  const box = useRef<HTMLPreElement>(null);
  const follows = useRef(true);
  useLayoutEffect(() => {
    if (follows.current) box.current?.scrollTo(0, box.current.scrollHeight);
  });
  const { isCut, loose = "" } = tail.current;
  const text = from === undefined ? tail.current.text + loose : (part.data?.bytes ?? "…");
  const turnTo = (offset: number | undefined) => {
    follows.current = offset === undefined;
    box.current?.scrollTo(0, 0);
    setFrom(offset);
  };
  const next =
    from === undefined || from + SLICE_BYTES >= (part.data?.size_bytes ?? Infinity)
      ? undefined
      : from + SLICE_BYTES;
  return (
    <>
      <Trouble error={error ?? part.error} />
      {isCut && (
        <div class="tools">
          <span class="note">
            {from === undefined ? "This is its end." : `From ${bytes(from)} on.`}
          </span>
          {(
            [
              ["Start", 0],
              ["Next", next],
              ["End", undefined],
            ] as const
          ).map(([name, offset]) => (
            <button
              type="button"
              class="quiet"
              key={name}
              aria-disabled={offset === from}
              onClick={() => turnTo(offset)}
            >
              {name}
            </button>
          ))}
        </div>
      )}
      {text === "" ? (
        <Empty
          title={
            job.attempts === 0
              ? "It has not started"
              : isOver
                ? "It printed nothing"
                : "Nothing printed yet"
          }
        />
      ) : (
        <pre
          class="log"
          role="log"
          ref={box}
          // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
          tabIndex={0}
          onScroll={({ currentTarget: it }) => {
            follows.current = it.scrollHeight - it.scrollTop - it.clientHeight < 24;
          }}
        >
          {text.replace(ESCAPES, "")}
        </pre>
      )}
    </>
  );
}

export function Log({ job }: { job: JobDetail }) {
  const [stream, setStream] = useState<"Output" | "Error">("Output");
  return (
    <Card
      title="Log"
      tools={
        job.program?.error && (
          <Choice
            label="Stream"
            options={["Output", "Error"] as const}
            value={stream}
            onChange={setStream}
          />
        )
      }
    >
      <Stream key={`${stream} ${job.attempts}`} job={job} stream={stream.toLowerCase()} />
    </Card>
  );
}
