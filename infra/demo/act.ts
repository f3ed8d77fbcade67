import type { Sandbox } from '../sandbox/sandbox.ts';

/** One part of the demo: it applies a file of examples/manifests, and waits until the resource is Ready. */
export interface Act {
  title: string;
  manifest: string;
  /** Looks at the cluster afterwards, and returns a line about what it found. Throws if that is not as promised. */
  check?(sandbox: Sandbox): Promise<string>;
}
