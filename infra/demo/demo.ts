import { mkdtempSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { styleText } from 'node:util';
import { isCluster, OWNER_LABELS } from '../../lib/api/resource.ts';
import { shortName } from '../../lib/cli/print.ts';
import { ProgressView } from '../../lib/cli/progress.ts';
import { CommandRejected, parseStreamRecord, readDocuments, type Transition } from '../../lib/client/index.ts';
import { changeOf } from '../../lib/client/presentation.ts';
import { ROOT } from '../root.ts';
import { followStream } from '../sandbox/aws/stream.ts';
import { withSandbox } from '../sandbox/foreground.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { Act } from './act.ts';
import { ACTS } from './acts/index.ts';

const ACT_TIMEOUT_MS = 120_000;
const INTERRUPTED = 130;

export async function runDemo(): Promise<void> {
  console.log(
    'Starting a sandbox: two real Kubernetes control planes, emulated AWS, and stand-ins for nodes and programs.',
  );
  await withSandbox({ directory: mkdtempSync(join(tmpdir(), 'lullplane-demo-')), clusters: 2 }, perform, INTERRUPTED);
  console.log('\nDone, and cleaned up. For a sandbox of your own: npx lullplane sandbox up');
}

async function perform(sandbox: Sandbox): Promise<void> {
  const view = new ProgressView();
  const stream = followStream(sandbox.client.outputs.TableStreamArn, sandbox.aws, 1000);
  /** Shows transitions as they arrive on the table's stream, until `work` is over and the stream has caught up. */
  const narrate = async (work: Promise<string[]>) => {
    let pagesLeft = Infinity;
    const settled = Promise.allSettled([work]).then(() => (pagesLeft = 2));
    for (; pagesLeft > 0; pagesLeft -= 1) {
      const transitions = ((await stream.next()).value as unknown[]).flatMap(parseStreamRecord);
      for (const transition of transitions.filter(
        ({ resource, labels }) => !isCluster(resource) && !labels[OWNER_LABELS.parent],
      ))
        view.print(lineOf(transition));
    }
    await settled;
    for (const line of await work) view.print(`  ✓ ${line}`);
  };

  // The first has the stage to itself; the others run side by side, as they would in a fleet.
  for (const acts of [ACTS.slice(0, 1), ACTS.slice(1)]) {
    console.log();
    for (const { title, manifest } of acts)
      console.log(`${styleText('bold', title)}  (examples/manifests/${manifest})`);
    await narrate(Promise.all(acts.map((act) => play(act, sandbox, view))).then((lines) => lines.flat()));
  }
}

async function play(act: Act, sandbox: Sandbox, view: ProgressView): Promise<string[]> {
  const { client } = sandbox;
  const file = join(ROOT, 'examples/manifests', act.manifest);
  const commands = readDocuments(readFileSync(file), file).map(({ value }) => ({
    action: 'apply' as const,
    manifest: value as Record<string, unknown>,
  }));
  for (const outcome of await client.execute(commands)) {
    const { resource, uid } = outcome;
    if (outcome.result === 'Rejected' || !resource) throw new CommandRejected(outcome);
    const showsBar = resource.kind === 'Import' || process.stdout.isTTY;
    await client
      .wait(resource, { uid, timeoutMs: ACT_TIMEOUT_MS, onProgress: showsBar ? view.update.bind(view) : undefined })
      .finally(() => view.finish(uid));
  }
  return act.check ? [await act.check(sandbox)] : [];
}

const lineOf = (transition: Transition) =>
  `  ${shortName(transition.resource)} #${transition.sequence}  ${transition.type === 'Phase' ? changeOf(transition) : transition.reason}  ${transition.message}`;
