import { useLayoutEffect, useState } from 'preact/hooks';

/** A value that components share. */
export function store<T>(initial: T) {
  let value = initial;
  const listeners = new Set<(next: T) => void>();
  return {
    get: () => value,
    set(next: T) {
      value = next;
      for (const listener of listeners) listener(next);
    },
    /** Renders the calling component again at each change. */
    use(): T {
      const [, listener] = useState(value);
      useLayoutEffect(() => {
        listener(value);
        listeners.add(listener);
        return () => void listeners.delete(listener);
      }, []);
      return value;
    },
  };
}
