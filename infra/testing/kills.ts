import type { Call } from '../sandbox/cluster/stand-in.ts';

/** Decides where invocations die. A kill refuses every later call of that invocation, so no `catch` can tidy up. */
export interface Killer {
  /** `before`: the call never happens. `after`: it happens, and its reply is lost. */
  at(call: Call, index: number): 'before' | 'after' | undefined;
  /** The lease is let run out at once, without moving the clock. */
  compressesTime?: boolean;
}

export const withoutVolatileText = (text: string) =>
  text
    .replaceAll(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, '<time>')
    .replaceAll(/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g, '<uid>');

/** Kills after every write that it has not yet killed at. Two writes are the same if only times and tokens differ. */
export function afterEveryNewWrite(): Killer {
  const seen = new Set<string>();
  return {
    compressesTime: true,
    at({ caller, service, operation, path, body, writes }) {
      if (!writes) return undefined;
      // A stream consumer's batches differ every time, and it has one way of writing them.
      const content =
        caller === 'publish-transitions'
          ? ''
          : withoutVolatileText(body).replaceAll(/"N":"\d+"|"DelaySeconds":\d+|\b\d{13}\b|digest\W+\w+/g, '');
      const signature = [caller, service, operation, path, content].join(' ');
      return seen.has(signature) ? undefined : (seen.add(signature), 'after');
    },
  };
}

export const onceAt = (wanted: number, moment: 'before' | 'after'): Killer => ({
  at: (_call, index) => (index === wanted ? moment : undefined),
});
