// Calls the site's public API. The session is a bearer token, which only this origin's pages have.

const SESSION = "sheaf.session";
const USER = "sheaf.user";

export class Refusal extends Error {
  constructor(
    message: string,
    readonly hint = "",
    readonly status = 0,
  ) {
    super(message);
  }
}

export type Query = Record<string, string | number | boolean | undefined>;

export const hasSession = (): boolean => localStorage.getItem(SESSION) !== null;

/** Who has signed in last, though that may have ended. */
export const lastUser = (): string | null => localStorage.getItem(USER);

export function setSession(token: string | null, user?: string): void {
  if (user !== undefined) localStorage.setItem(USER, user);
  if (token === null) localStorage.removeItem(SESSION);
  else localStorage.setItem(SESSION, token);
  dispatchEvent(new Event("session"));
}

export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  const pairs = given.map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`);
  return pairs.length > 0 ? `${path}?${pairs.join("&")}` : path;
}

async function call<T>(path: string, init: RequestInit): Promise<T> {
  const token = localStorage.getItem(SESSION);
  const headers: HeadersInit = token === null ? {} : { Authorization: `Bearer ${token}` };
  let response: Response;
  let answer: T & { error?: { message: string; hint: string } };
  try {
    response = await fetch(path, { ...init, headers });
    answer = await response.json();
  } catch {
    throw new Refusal(
      "the site does not answer",
      "if it has been restarted, `sheaf portal` prints a new link",
    );
  }
  if (response.ok) return answer;
  // Unless somebody has signed in anew meanwhile.
  if (response.status === 401 && token === localStorage.getItem(SESSION)) setSession(null);
  throw new Refusal(
    answer.error?.message ?? response.statusText,
    answer.error?.hint,
    response.status,
  );
}

export const get = <T>(path: string): Promise<T> => call(path, {});

export const post = <T>(path: string, body: unknown = {}): Promise<T> =>
  call(path, { method: "POST", body: body instanceof Blob ? body : JSON.stringify(body) });

export async function signOut(): Promise<void> {
  localStorage.removeItem(USER);
  await post("/v1/sign-out").finally(() => setSession(null));
}

export const asRefusal = (thrown: unknown): Refusal =>
  thrown instanceof Refusal
    ? thrown
    : new Refusal(thrown instanceof Error ? thrown.message : String(thrown));

export const jobPath = (id: string, rest = ""): string =>
  `/v1/jobs/${encodeURIComponent(id)}${rest}`;
