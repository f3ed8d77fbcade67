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
