// Asking the console's server, and knowing how old the answers are.
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { TOKEN_HEADER } from '../shapes.ts';
import { store } from './store.ts';

const REFRESH_MS = 2_000;
const LOADING_MS = 300;
const READ_SECONDS = 6;
export const COMMAND_SECONDS = 40;
const ANSWERS_KEPT = 30;

export class Refused extends Error {
  /** Asking again will not help. */
  readonly isFinal: boolean;

  constructor(message: string, isFinal = false) {
    super(message);
    this.isFinal = isFinal;
  }
}

/** Out of the address, so that it is not passed on with a link. */
export function keepToken(): void {
  const token = new URLSearchParams(location.hash.slice(1)).get('token');
  if (!token) return;
  localStorage.setItem('token', token);
  history.replaceState(null, '', location.pathname + location.search);
}

export async function ask<T>(path: string, { body, seconds = READ_SECONDS }: { body?: object; seconds?: number } = {}) {
  const signal = AbortSignal.timeout(seconds * 1000);
  try {
    const response = await fetch(`/api${path}`, {
      ...(body && { method: 'POST', body: JSON.stringify(body) }),
      headers: { [TOKEN_HEADER]: localStorage.getItem('token') ?? 'none' },
      signal,
    });
    const answer: unknown = await response.json();
    if (response.ok) return answer as T;
    throw new Refused((answer as { error: string }).error, response.status < 500);
  } catch (error) {
    if (error instanceof Refused) throw error;
    throw new Refused(
      signal.aborted
        ? `"lullplane console" has not answered for ${seconds} seconds`
        : '"lullplane console" cannot be reached; is it still running?',
    );
  }
}

export interface Answer<T> {
  /** The last that came, even if there has been an error since. */
  data?: T;
  at?: number;
  error?: Refused;
}

interface Options<T> {
  /** By default, a request for the key. */
  load?: (previous: T | undefined) => Promise<T>;
  /** It is read again when this changes. */
  version?: unknown;
  /** While true, it is read again every two seconds. Always, by default. */
  repeats?: (data: T) => boolean;
  /** Shows the last key's data until this one's has come. */
  holdsOver?: boolean;
  /** Its caller shows its age and errors, and the header does not. */
  isAside?: boolean;
}

/** Of everything on the page that is kept up to date. */
export const answers = store<ReadonlyMap<object, Answer<unknown>>>(new Map());
/** Raised to read everything again at once. */
export const epoch = store(0);
/** So that Back finds the page as long as it was, and its place in it. */
const recent = new Map<string, Answer<unknown>>();

export function useAnswer<T>(key: string, options: Options<T> = {}): Answer<T> {
  const [state, setState] = useState<Answer<T> & { key?: string }>({});
  const latest = useRef(options);
  latest.current = options;
  const focused = useRef<Element | null>(null);
  const remembered = () => recent.get(key) as Answer<T> | undefined;
  const answer =
    state.key === key ? state : (remembered() ?? (options.holdsOver ? { ...state, error: undefined } : {}));

  const now = epoch.use();
  useEffect(() => {
    let timer: number | undefined;
    let [isOver, isWaiting] = [false, false];
    let last = (state.key === key ? state : remembered()) ?? {};
    const read = async () => {
      clearTimeout(timer);
      if (isWaiting || (document.hidden && last.at)) return;
      isWaiting = true;
      const { load = () => ask<T>(key), repeats = () => true } = latest.current;
      last = await load(last.data).then(
        (data) => ({ data, at: Date.now() }),
        (error: Refused) => ({ ...last, error }),
      );
      isWaiting = false;
      if (isOver) return;
      focused.current = document.activeElement;
      setState({ ...last, key });
      recent.delete(key);
      if (!last.error) recent.set(key, last);
      if (recent.size > ANSWERS_KEPT) recent.delete(recent.keys().next().value as string);
      // What is aside costs a command each time, so a person decides when to try again.
      const goesOn = last.error ? !last.error.isFinal && !latest.current.isAside : repeats(last.data as T);
      const isLoading = !last.error && (last.data as { loading?: unknown } | null)?.loading;
      if (goesOn) timer = window.setTimeout(wake, isLoading ? LOADING_MS : REFRESH_MS);
      else document.removeEventListener('visibilitychange', wake);
    };
    const wake = () => void read();
    document.addEventListener('visibilitychange', wake);
    wake();
    return () => {
      isOver = true;
      clearTimeout(timer);
      document.removeEventListener('visibilitychange', wake);
    };
  }, [key, options.version, now]);

  // A row that moves to another place in its list loses the keyboard's focus.
  useLayoutEffect(() => {
    const element = focused.current;
    if (element instanceof HTMLElement && document.activeElement === document.body)
      element.focus({ preventScroll: true });
  }, [state]);

  useEffect(() => {
    if (options.isAside || answer.error?.isFinal || (options.repeats && !answer.error)) return undefined;
    answers.set(new Map(answers.get()).set(latest, answer));
    return () => answers.set(new Map([...answers.get()].filter(([id]) => id !== latest)));
  }, [answer.at, answer.error]);
  return answer;
}
