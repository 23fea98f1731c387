// Describing a job, seeing the offers for it, and confirming.

import { useEffect, useRef, useState } from "preact/hooks";
import { type Chosen, type Proposal, propose, submit, type Wish, wordsIn } from "../drafting";
import { useAction, useGet } from "../hooks";
import { Legend } from "../parts/bars";
import {
  Card,
  Choice,
  Empty,
  Labelled,
  Meter,
  Page,
  Said,
  Trouble,
  Warnings,
} from "../parts/basics";
import type { Allocation, Application, Offer, Queue } from "../types";
import { asked, duration, percent } from "../words";
import { ApplicationForm, wishOfApplication } from "./submit-application";
import { OwnFiles, wishOfFiles } from "./submit-files";

const OWN = "My own files";
const OPTIONS = [
  ["job-name", "Name", ""],
  ["cpus-per-task", "CPUs", "1"],
  ["mem", "Memory", "such as 4G"],
  ["time", "Time limit", "such as 2h30m"],
  ["array", "Array", "such as 1-100"],
] as const;

function optionsIn(form: FormData): string[] {
  const given = (name: string) => String(form.get(`--${name}`) ?? "").trim();
  const names = [...OPTIONS.map(([name]) => name), "queue", "account"].filter(given);
  return [...names.map((name) => `--${name}=${given(name)}`), ...wordsIn(given("more"))];
}

function Request() {
  const queues = useGet<Queue[]>("/v1/queues").data?.filter((it) => it.may_submit) ?? [];
  const projects = useGet<Allocation[]>("/v1/allocations").data?.filter((it) => it.is_member) ?? [];
  const choose = (name: string, names: string[]) => (
    <select name={name}>
      <option value="">Automatic</option>
      {names.map((it) => (
        <option key={it}>{it}</option>
      ))}
    </select>
  );
  return (
    <Card
      title="What it needs"
      note="Leave these empty to keep what the script or the application says."
    >
      <div class="fields">
        {OPTIONS.map(([name, label, example]) => (
          <Labelled key={name} label={label}>
            <input name={`--${name}`} placeholder={example} autocomplete="off" />
          </Labelled>
        ))}
        {queues.length > 1 && (
          <Labelled label="Queue">
            {choose(
              "--queue",
              queues.map((it) => it.name),
            )}
          </Labelled>
        )}
        {projects.length > 0 && (
          <Labelled label="Project">
            {choose(
              "--account",
              projects.map((it) => it.project),
            )}
          </Labelled>
        )}
      </div>
      <Labelled label="More options" help="Any that sheaf submit takes.">
        <input name="--more" placeholder="such as --gpus 1 --retries 2" autocomplete="off" />
      </Labelled>
    </Card>
  );
}

const PHASES = [
  ["Sending", "stage_in_ms", "staging"],
  ["Waiting", "wait_ms", "second"],
  ["Running", "run_ms", "main"],
  ["Returning", "stage_out_ms", "running"],
] as const;

function Offers({ offers }: { offers: Offer[] }) {
  const list = useRef<HTMLOListElement>(null);
  // They are read out, and the next key is the one that confirms.
  useEffect(() => list.current?.focus(), []);
  const longest = Math.max(...offers.map((it) => it.total_ms ?? 0), 1);
  return (
    <>
      <ol class="offers" ref={list} tabIndex={-1} aria-label="Offers, best first">
        {offers.map((offer) => (
          <li key={offer.site}>
            <strong>{offer.site}</strong>
            {offer.total_ms === null ? (
              <p class="note">
                <Said text={offer.reason ?? "no offer"} />
              </p>
            ) : (
              <>
                <span>results in about {duration(offer.total_ms)}</span>
                <Meter
                  parts={PHASES.map(([, part, tone]) => [(offer[part] ?? 0) / longest, tone])}
                />
                <p class="note">
                  {offer.wait_ms ? `Starts in about ${duration(offer.wait_ms)}` : "Starts at once"}
                </p>
              </>
            )}
          </li>
        ))}
      </ol>
      <Legend items={PHASES.map(([name, , tone]) => [name, tone])} />
    </>
  );
}

export function Submit() {
  const applications = useGet<Application[]>("/v1/applications").data ?? [];
  const [source, setSource] = useState(OWN);
  const [files, setFiles] = useState<Chosen[]>([]);
  const [proposal, setProposal] = useState<Proposal | undefined>(undefined);
  const [sent, setSent] = useState(0);
  const action = useAction();
  const application = applications.find((it) => it.title === source);
  // Offers are for the job as it was described when they were asked for.
  const version = useRef(0);
  const outdate = () => {
    version.current++;
    setProposal(undefined);
  };
  const ask = (form: FormData) =>
    action.run(async () => {
      outdate();
      setSent(0);
      const askedAt = version.current;
      const options = optionsIn(form);
      const wish: Wish = application
        ? wishOfApplication(application, form, options)
        : await wishOfFiles(files, form, options);
      const answer = await propose(wish, setSent);
      if (version.current === askedAt) setProposal(answer);
    });
  const confirm = (chosen: Proposal) =>
    action.run(async () => {
      location.hash = `#/jobs/${await submit(chosen)}`;
    });
  const terms = proposal?.draft.submission.terms;
  return (
    <Page
      title="Submit a job"
      lead="It takes its files along, and runs wherever its results arrive soonest."
    >
      {applications.length > 0 && (
        <div class="tools">
          <Choice
            label="What to run"
            options={[OWN, ...applications.map((it) => it.title)]}
            value={source}
            onChange={(it) => {
              setSource(it);
              outdate();
            }}
          />
        </div>
      )}
      <form
        class="split"
        onInput={outdate}
        onSubmit={(event) => {
          event.preventDefault();
          ask(new FormData(event.currentTarget));
        }}
      >
        <div class="stack">
          {application ? (
            <ApplicationForm key={application.name} application={application} />
          ) : (
            <OwnFiles
              files={files}
              onChange={(it) => {
                setFiles(it);
                outdate();
              }}
            />
          )}
          <Request />
        </div>
        <div class="stack">
          <Card
            title="Offers"
            note={
              terms &&
              `${terms.name}: ${terms.array ? `tasks ${terms.array}, each with ` : ""}${asked(terms.request)}`
            }
          >
            <Trouble error={action.error} />
            {proposal ? (
              <>
                <Warnings texts={proposal.warnings} />
                <Offers offers={proposal.offers} />
              </>
            ) : (
              !action.error && (
                <Empty title="See what each site would offer">
                  Nothing is queued until you confirm.
                </Empty>
              )
            )}
            <div class="tools">
              {proposal && (
                <button
                  type="button"
                  class="primary"
                  aria-disabled={action.isBusy}
                  onClick={() => confirm(proposal)}
                >
                  Confirm and submit
                </button>
              )}
              <button
                type="submit"
                class={proposal ? undefined : "primary"}
                aria-disabled={action.isBusy}
              >
                {proposal ? "Ask again" : "See offers"}
              </button>
              {action.isBusy && !proposal && (
                <span class="note" role="status">
                  {sent < 1 && sent > 0 ? `Uploading, ${percent(sent)}` : "Asking…"}
                </span>
              )}
            </div>
          </Card>
        </div>
      </form>
    </Page>
  );
}
