// One deployed bundle in a process of its own, so that its memory can be told from the harness's.
import { existsSync, readFileSync } from 'node:fs';
import { lambdaContext } from '../../infra/sandbox/aws/lambda-runtime.ts';
import { allowOnlyLoopback } from '../../infra/sandbox/loopback.ts';

allowOnlyLoopback();
const [name, bundle] = process.argv.slice(2);
const STATUS = '/proc/self/status';

/** On Linux, maxRSS would count the parent's memory at the fork. */
const peakKiB = () =>
  existsSync(STATUS) ? Number(/VmHWM:\s*(\d+)/.exec(readFileSync(STATUS, 'utf8'))![1]) : process.resourceUsage().maxRSS;

process.on('message', async ({ event, now, timeoutSeconds }: any) => {
  if (now) Date.now = () => now;
  const { handler } = await import(bundle);
  const response = await handler(event, lambdaContext(name, timeoutSeconds));
  process.send!({
    failed: response?.batchItemFailures.map(({ itemIdentifier }) => itemIdentifier) ?? [],
    peakMiB: peakKiB() / 1024,
  });
});
