import { post } from "../api";
import { useAction, useGet } from "../hooks";
import { Card, Empty, Labelled, Loaded, Page, Table, Trouble } from "../parts/basics";
import type { Identity, Subscription } from "../types";

const EVENTS: Record<string, string> = {
  job_began: "My job begins",
  job_ended: "My job ends",
  job_failed: "My job fails",
  allocation_low: "My project runs low",
  node_down: "A node is down",
  peer_down: "Another site is down",
  disk_filling: "A disk is filling",
};

export function Notices({ me }: { me: Identity }) {
  const subscriptions = useGet<Subscription[]>("/v1/subscriptions");
  const action = useAction();
  const change = (path: string, body?: object) =>
    action.run(() => post(path, body).then(subscriptions.again));
  const subscribe = (form: FormData) => {
    const to = String(form.get("to")).trim();
    change("/v1/subscriptions", {
      events: form.getAll("event"),
      [to.includes("://") ? "webhook" : "mail"]: to,
    });
  };
  return (
    <Page
      title="Notices"
      lead="Hear of events by mail or at a webhook. Those that come close together share a message."
    >
      <Trouble error={action.error} />
      <div class="split">
        <Card title="Subscriptions">
          <Loaded asked={subscriptions}>
            {(all) =>
              all.length === 0 ? (
                <Empty title="None yet" />
              ) : (
                <Table
                  rows={all}
                  columns={[
                    [
                      "To",
                      (it) => (
                        <span class="wraps">
                          {it.mail || it.webhook}
                          {it.user !== me.name && ` (${it.user})`}
                        </span>
                      ),
                    ],
                    [
                      "When",
                      (it) => (
                        <span class="wraps">
                          {it.events.map((event) => EVENTS[event] ?? event).join(" · ")}
                        </span>
                      ),
                    ],
                    [
                      "",
                      (it) => (
                        <button
                          type="button"
                          class="quiet"
                          onClick={() => change(`/v1/subscriptions/${it.id}/remove`)}
                        >
                          Remove
                        </button>
                      ),
                      "number",
                    ],
                  ]}
                />
              )
            }
          </Loaded>
        </Card>
        <form
          onSubmit={(event) => {
            event.preventDefault();
            subscribe(new FormData(event.currentTarget));
          }}
        >
          <Card title="Tell me when">
            <div class="ticks-list">
              {Object.entries(EVENTS).map(([event, label]) => (
                <label key={event}>
                  <input
                    type="checkbox"
                    name="event"
                    value={event}
                    defaultChecked={event === "job_failed"}
                  />{" "}
                  {label}
                </label>
              ))}
            </div>
            <Labelled
              label="Mail address or webhook"
              help={me.guest ? undefined : "Leave it empty for your account at the site."}
            >
              <input name="to" autocomplete="email" required={me.guest} />
            </Labelled>
            <div class="tools">
              <button type="submit" class="primary" aria-disabled={action.isBusy}>
                Subscribe
              </button>
            </div>
          </Card>
        </form>
      </div>
    </Page>
  );
}
