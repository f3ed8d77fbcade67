import type { Command } from 'commander';
import type { ObservedResource, ResourceRef } from '../../api/resource.ts';
import type { Goal } from '../../client/wait.ts';
import { Reported, UsageError } from '../errors.ts';
import { connect, fileOption, onRun, recursiveOption, selectorOption, timeoutOption } from '../options.ts';
import { allOrReport } from '../outcomes.ts';
import { shortName } from '../print.ts';
import { ProgressView } from '../progress.ts';
import { refuseUnknownCluster, type SelectionFlags, selectTargets } from '../selection.ts';

export function addWaitCommand(program: Command): void {
  const wait = program
    .command('wait [kind] [names...]')
    .description("wait for resources' current generation")
    .option('--for <goal>', 'condition=TYPE, condition=TYPE=False, phase=PHASE or delete', 'condition=Ready')
    .addOption(fileOption())
    .addOption(recursiveOption())
    .addOption(selectorOption())
    .addOption(timeoutOption('60s'));
  onRun<SelectionFlags & { for: string }>(wait, async (args, flags) => {
    const goal = parseGoal(flags.for);
    const targets = await selectTargets(args, flags);
    if (targets.length === 0 && goal) throw new Reported();
    const client = await connect(flags);
    const view = new ProgressView(process.stderr);
    const follow = async (ref: ResourceRef) => {
      if (!(await client.get(ref))) await refuseUnknownCluster(client, ref.kind, ref.cluster);
      let uid: string | undefined;
      const onProgress = (resource: ObservedResource) => {
        ({ uid } = resource.metadata);
        if (process.stderr.isTTY) view.update(resource);
      };
      const options = { timeoutMs: flags.timeout, onProgress };
      await (
        goal ? client.wait(ref, { ...options, for: goal, failOnStall: false }) : client.waitForDeletion(ref, options)
      ).finally(() => view.finish(uid));
      console.log(`${shortName(ref)} ${goal ? 'condition met' : 'is gone'}`);
    };
    await allOrReport(targets.map((target) => client.resolve(target)).map(follow));
  });
}

/** Nothing stands for deletion. */
function parseGoal(text: string): Goal | undefined {
  const [what, value, status] = text.split('=');
  if (text === 'delete') return undefined;
  if (what === 'condition' && value && /^(true|false|unknown)$/i.test(status ?? 'True'))
    return { condition: value, status };
  if (what === 'phase' && value) return { phase: value };
  throw new UsageError('--for takes condition=TYPE, condition=TYPE=False, phase=PHASE or delete');
}
