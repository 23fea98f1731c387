import { useEffect } from "preact/hooks";
import { get, hasSession, lastUser, post, setSession } from "../api";
import { useAction, useGet } from "../hooks";
import { Labelled, Trouble } from "../parts/basics";
import type { Identity } from "../types";

async function signIn(given: object): Promise<void> {
  const present = hasSession() && (await get<Identity>("/v1/me").catch(() => undefined));
  const { token, identity } = await post<{ token: string; identity: Identity }>(
    "/v1/sign-in",
    given,
  );
  // Somebody else's link must not quietly have this user's uploads go to them.
  const isOther = present && present.name !== identity.name;
  if (isOther && !confirm(`Sign in as ${identity.name}, in place of ${present.name}?`)) return;
  setSession(token, identity.name);
}

export function SignIn({ code }: { code: string | undefined }) {
  const ways = useGet<{ site: string; passwords: boolean }>("/v1/sign-in");
  const { run, isBusy, error } = useAction();
  useEffect(() => {
    document.title = "Sign in · Sheaf";
    // The code is spent, and should not stay in the history.
    if (code !== undefined) run(() => signIn({ code }).then(() => location.replace("#/")));
  }, [code, run]);
  return (
    <main class="sign-in">
      <img src="/icon.svg" alt="" width="48" height="48" />
      <h1>Sign in{ways.data && ` to ${ways.data.site}`}</h1>
      <Trouble error={error ?? ways.error} />
      {error && hasSession() && <a href="#/">Carry on as {lastUser()}</a>}
      {code === undefined && lastUser() !== null && <p role="status">Your session has ended.</p>}
      {ways.data?.passwords && (
        <form
          class="card"
          onSubmit={(event) => {
            event.preventDefault();
            const given = Object.fromEntries(new FormData(event.currentTarget));
            run(() => signIn(given).then(() => code !== undefined && location.replace("#/")));
          }}
        >
          <Labelled label="User name">
            <input name="user" autocomplete="username" autocapitalize="none" required />
          </Labelled>
          <Labelled label="Password">
            <input name="password" type="password" autocomplete="current-password" required />
          </Labelled>
          <button type="submit" class="primary" aria-disabled={isBusy}>
            Sign in
          </button>
        </form>
      )}
      <p class="note">
        {ways.data?.passwords ? "Or run" : "Run"} <code>sheaf portal</code> in a terminal, and open
        the link that it prints.
      </p>
    </main>
  );
}
