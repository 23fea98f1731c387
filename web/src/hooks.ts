import { useCallback, useEffect, useRef, useState } from "preact/hooks";
import { asRefusal, get, type Refusal } from "./api";

export interface Asked<T> {
  data: T | undefined;
  error: Refusal | undefined;
  again: () => void;
}

/**
 * Runs `ask` whenever `key` changes, and then every so often while the page is seen. The last answer
 * stays through an error, but not through a change of key. With no key it asks nothing.
 */
export function useAnswer<T>(
  key: string | undefined,
  ask: () => Promise<T>,
  everyMs = 0,
): Asked<T> {
  const [state, setState] = useState<{ key?: string; data?: T; error?: Refusal }>({});
  const [round, setRound] = useState(0);
  const latest = useRef(ask);
  latest.current = ask;
  // It depends on `round` only so that `again` runs it anew.
  useEffect(() => {
    if (key === undefined) return;
    let isWanted = true;
    let timer: ReturnType<typeof setTimeout> | undefined;
    const run = async (isFirst: boolean) => {
      let pause = everyMs;
      try {
        if (isFirst || !document.hidden) {
          const data = await latest.current();
          if (isWanted) setState({ key, data });
        }
      } catch (thrown) {
        const error = asRefusal(thrown);
        if (isWanted)
          setState((old) => ({ key, data: old.key === key ? old.data : undefined, error }));
        if (error.status === 0) pause = 3000;
      }
      if (isWanted && pause > 0) timer = setTimeout(() => run(false), pause);
    };
    run(true);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [key, everyMs, round]);
  const again = useCallback(() => setRound((it) => it + 1), []);
  const isCurrent = state.key === key;
  return {
    data: isCurrent ? state.data : undefined,
    error: isCurrent ? state.error : undefined,
    again,
  };
}

export const useGet = <T>(path: string | undefined, everyMs = 0): Asked<T> =>
  useAnswer(path, () => get<T>(path ?? ""), everyMs);

export interface Action {
  isBusy: boolean;
  error: Refusal | undefined;
  run: (work: () => Promise<unknown>) => Promise<void>;
}

/** For what a button does: says whether that is under way, and why it last failed. */
export function useAction(): Action {
  const [state, setState] = useState<{ isBusy: boolean; error?: Refusal }>({ isBusy: false });
  // A busy button is not disabled, since it would lose the keyboard's focus.
  const isRunning = useRef(false);
  const run = useCallback(async (work: () => Promise<unknown>) => {
    if (isRunning.current) return;
    isRunning.current = true;
    setState({ isBusy: true });
    try {
      await work();
      setState({ isBusy: false });
    } catch (thrown) {
      setState({ isBusy: false, error: asRefusal(thrown) });
    }
    isRunning.current = false;
  }, []);
  return { isBusy: state.isBusy, error: state.error, run };
}

/** What `read` gives, read again at each of the window's events of these names. */
export function useWindow<T>(read: () => T, names: string): T {
  const [, setTurn] = useState(0);
  useEffect(() => {
    const stir = () => setTurn((it) => it + 1);
    for (const name of names.split(" ")) addEventListener(name, stir);
    stir();
    return () => {
      for (const name of names.split(" ")) removeEventListener(name, stir);
    };
  }, [names]);
  return read();
}

/** The value, once it has stayed the same for a moment. */
export function useSettled<T>(value: T, afterMs: number): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), afterMs);
    return () => clearTimeout(timer);
  }, [value, afterMs]);
  return settled;
}
