import { useEffect } from "preact/hooks";
import { post, setSession } from "../api";
import { useAction, useGet } from "../hooks";
import { Labelled, Trouble } from "../parts/basics";

async function signIn(given: object): Promise<void> {
  setSession((await post<{ token: string }>("/v1/sign-in", given)).token);
}

export function SignIn({ code }: { code: string | undefined }) {
  const ways = useGet<{ site: string; passwords: boolean }>("/v1/sign-in");
  const { run, isBusy, error } = useAction();
  useEffect(() => {
    document.title = "Sign in · Sheaf";
    // Either way the code is spent, and should not stay in the history.
    if (code !== undefined) run(() => signIn({ code }).finally(() => location.replace("#/")));
  }, [code, run]);
  return (
    <main class="sign-in">
      <img src="/icon.svg" alt="" width="48" height="48" />
      <h1>Sign in{ways.data && ` to ${ways.data.site}`}</h1>
      <Trouble error={error ?? ways.error} />
      {ways.data?.passwords && (
        <form
          class="card"
          onSubmit={(event) => {
            event.preventDefault();
            const given = Object.fromEntries(new FormData(event.currentTarget));
            run(() => signIn(given));
          }}
        >
          <Labelled label="User name">
            <input name="user" autocomplete="username" autocapitalize="none" required />
          </Labelled>
          <Labelled label="Password">
            <input name="password" type="password" autocomplete="current-password" required />
          </Labelled>
          <button type="submit" class="primary" disabled={isBusy}>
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
