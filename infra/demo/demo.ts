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

/** All acts run side by side, as they would in a fleet. The import has the stage to itself, and the others are told after it. */
async function perform(sandbox: Sandbox): Promise<void> {
  const view = new ProgressView();
  const stream = followStream(sandbox.client.outputs.TableStreamArn, sandbox.aws, 1000);
  const plays = ACTS.map((act) => play(act, sandbox, view));
  const settled = plays.map((each) => Promise.allSettled([each]));
  let untold: Transition[] = [];

  /** Shows transitions as they arrive on the table's stream, until these acts are over and the stream has caught up. */
  const narrate = async (from: number, to: number, isOnStage: (transition: Transition) => boolean) => {
    console.log();
    for (const { title, manifest } of ACTS.slice(from, to))
      console.log(`${styleText('bold', title)}  (examples/manifests/${manifest})`);
    let pagesLeft = Infinity;
    void Promise.all(settled.slice(from, to)).then(() => (pagesLeft = 2));
    for (; pagesLeft > 0; pagesLeft -= 1) {
      untold.push(...((await stream.next()).value as unknown[]).flatMap(parseStreamRecord));
      for (const transition of untold.filter(isOnStage)) view.print(lineOf(transition));
      untold = untold.filter((transition) => !isOnStage(transition));
    }
    for (const line of (await Promise.all(plays.slice(from, to))).flat()) view.print(`  ✓ ${line}`);
  };
  await narrate(0, 1, ({ resource }) => isImport(resource));
  await narrate(1, ACTS.length, ({ resource, labels }) => !isCluster(resource) && !labels[OWNER_LABELS.parent]);
}

const isImport = ({ kind }: { kind: string }) => kind === 'Import';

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
    await client
      .wait(resource, {
        uid,
        timeoutMs: ACT_TIMEOUT_MS,
        onProgress: isImport(resource) ? view.update.bind(view) : undefined,
      })
      .finally(() => view.finish(uid));
  }
  return act.check ? [await act.check(sandbox)] : [];
}

const lineOf = (transition: Transition) =>
  `  ${shortName(transition.resource)} #${transition.sequence}  ${transition.type === 'Phase' ? changeOf(transition) : transition.reason}  ${transition.message}`;
