import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { functionPlans } from '../../infra/stack/functions.ts';
import { STACK_OPTIONS } from './plane.ts';
import type { World } from '../../infra/testing/world.ts';

const MEMORY_MIB = 256;
/** Heap limits of the size that Lambda gives a function of 256 MB. */
const HEAP = ['--max-old-space-size=218', '--max-semi-space-size=6'];

/**
 * From now on, runs each of these functions as its built bundle, warm, in a process of its own. The returned check
 * prints their peak resident memory, and fails if one has not run or has outgrown its function.
 */
export function runApart({ lambdas, plane }: World, names: string[]): () => void {
  const peaks: Record<string, number> = {};
  const start = (name: string) => {
    const child = fork(
      join(import.meta.dirname, 'apart-function.ts'),
      [name, join(import.meta.dirname, `../../dist/bundles/${name}/index.mjs`)],
      {
        execArgv: HEAP,
        env: { ...process.env, AWS_ACCESS_KEY_ID: 'APART' },
        stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
      },
    );
    onTestFinished(() => void child.kill());
    return child;
  };
  const children = new Map(names.map((name) => [name, start(name)]));

  const [invoke, handle] = [lambdas.invoke.bind(lambdas), plane.gateway.handle];
  lambdas.invoke = async (name, event, given) => {
    const child = children.get(name);
    if (!child) return invoke(name, event, given);
    plane.gateway.handle = (call) => {
      const made = { ...call, accessKey: 'APART', caller: name };
      lambdas.calls.push(made);
      return handle(made);
    };
    const { timeoutSeconds } = functionPlans(STACK_OPTIONS).find((plan) => plan.name === name)!;
    child.send({ event, now: Date.now(), timeoutSeconds });
    const done = new AbortController();
    const [reply] = await Promise.race(['message', 'exit'].map((type) => once(child, type, { signal: done.signal })));
    done.abort();
    plane.gateway.handle = handle;
    if (!reply?.peakMiB) throw new Error(`${name} died`);
    lambdas.invocations.push({ name, logs: [] });
    peaks[name] = Math.round(reply.peakMiB);
    return { failed: reply.failed, isKilled: false };
  };

  return () => {
    console.log(`peak resident MiB: ${JSON.stringify(peaks)}`);
    for (const name of names) expect(peaks[name], name).toBeLessThan(MEMORY_MIB);
  };
}
