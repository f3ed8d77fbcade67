import { Pods } from './builtin.ts';
import type { Kube } from './kube.ts';
import { type ObjectName, pathOf } from './types.ts';

export interface LogOptions {
  container?: string;
  tailLines?: number;
  previous?: boolean;
}

const MAX_LOG_BYTES = 4 * 1024 * 1024;

export const readPodLog = (
  kube: Kube,
  pod: ObjectName,
  { container, tailLines = 200, previous }: LogOptions = {},
): Promise<string> =>
  kube.text({ path: `${pathOf(Pods, pod)}/log`, query: { container, tailLines, previous, limitBytes: MAX_LOG_BYTES } });

export interface LogLine {
  /** As the kubelet gives it: in its own time zone, to the nanosecond. */
  time: string;
  /** With its line break. */
  text: string;
}

function nanoseconds(time: string): bigint {
  const [fraction = '', digits = ''] = /\.(\d+)/.exec(time) ?? [];
  return BigInt(Date.parse(time.replace(fraction, ''))) * 1_000_000n + BigInt(digits.padEnd(9, '0').slice(0, 9));
}

/** The whole lines that are later than `after`; without that, the last `tailLines`. */
export async function readLogLines(
  kube: Kube,
  pod: ObjectName,
  { container, tailLines = 200, previous }: LogOptions,
  after: string,
): Promise<LogLine[]> {
  const start = after ? { sinceTime: after } : { tailLines };
  const log = await kube.text({
    path: `${pathOf(Pods, pod)}/log`,
    query: { container, previous, timestamps: true, limitBytes: MAX_LOG_BYTES, ...start },
  });
  const lines = [...log.matchAll(/(?<=^|\n)(\d{4}-[\d\-:.TZ+]{15,35}) ([^\n]*\n)/g)].map(
    ([, time = '', text = '']) => ({ time, text }),
  );
  // The server cuts sinceTime to whole seconds.
  return after ? lines.filter(({ time }) => nanoseconds(time) > nanoseconds(after)) : lines;
}
