import { get, jobPath, post } from "../api";
import { useAction, useAnswer } from "../hooks";
import { Card, Empty, Loaded, Trouble } from "../parts/basics";
import type { JobDetail, ResultList } from "../types";
import { bytes, hasEnded } from "../words";

export function Results({ job }: { job: JobDetail }) {
  const isOver = hasEnded(job.state);
  const results = useAnswer(
    `${job.id} ${job.end_time}`,
    () => get<ResultList>(jobPath(job.id, "/files")),
    isOver ? 0 : 10_000,
  );
  const action = useAction();
  const download = (path: string) =>
    action.run(async () => {
      const link = document.createElement("a");
      link.href = (await post<{ path: string }>(jobPath(job.id, "/download"), { path })).path;
      link.download = "";
      link.click();
    });
  const snapshot = () => action.run(() => post(jobPath(job.id, "/snapshot")).then(results.again));
  const tools = (
    <>
      {job.state === "running" && (
        <button type="button" aria-disabled={action.isBusy} onClick={snapshot}>
          Fetch results so far
        </button>
      )}
      {(results.data?.files.length ?? 0) > 0 && (
        <button type="button" onClick={() => download("")}>
          Download all
        </button>
      )}
    </>
  );
  return (
    <Card
      title="Results"
      tools={tools}
      note={results.data?.has_more && "These are the first. The download has them all."}
    >
      <Trouble error={action.error} />
      <Loaded asked={results}>
        {({ files }) =>
          files.length === 0 ? (
            <Empty title={isOver ? "It left no files" : "No results yet"}>
              {!isOver && "They come back when the job ends."}
            </Empty>
          ) : (
            <ul class="files">
              {files.map((file, at) => (
                <li key={at}>
                  <button type="button" class="as-link" onClick={() => download(file.path)}>
                    {file.path}
                  </button>
                  <span>{bytes(file.size_bytes)}</span>
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
    </Card>
  );
}
