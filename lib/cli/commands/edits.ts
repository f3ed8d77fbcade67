// The commands that change one part of a spec. Each kind says which field that is.
import type { Command } from 'commander';
import type { Edit } from '../../api/catalog.ts';
import { formatProblem } from '../../api/problems.ts';
import { LullplaneError } from '../../client/errors.ts';
import type { Target } from '../../client/types.ts';
import { type Assignment, editPatch } from '../../kit/edits.ts';
import { UsageError } from '../errors.ts';
import { connect, type Flags, idOption, onRun, outputOption, parseCount, targetOf, timeoutOption } from '../options.ts';
import { report, type WaitFlags } from '../outcomes.ts';
import { getOrFail } from '../selection.ts';

async function send(edit: Edit, target: Target, assignments: Assignment[], flags: Flags & WaitFlags): Promise<void> {
  const client = await connect(flags);
  const { spec } = await getOrFail(client, target);
  const { value: patch, problems } = editPatch(client.kinds.named(target.kind), edit, spec, assignments);
  if (problems) throw new LullplaneError(problems.map(formatProblem).join('; '));
  await report(client, [await client.patch(target, patch, { id: flags.id, strategic: true })], flags);
}

const waiting = (parent: Command, usage: string, description: string) =>
  parent
    .command(usage)
    .description(description)
    .addOption(idOption())
    .addOption(outputOption())
    .option('--wait', 'wait until it has taken effect')
    .addOption(timeoutOption('1h'));

function imageAssignment(text: string): Assignment {
  const [value, part, ...more] = text.split('=').toReversed();
  if (!value || part === '' || more.length > 0) throw new UsageError(`"${text}" is not PART=IMAGE`);
  return { part, value };
}

export function addEditCommands(program: Command): void {
  const scale = waiting(program, 'scale <kind> [name] [part]', 'scale a resource, or one part of it such as a service');
  scale.requiredOption('--replicas <n>', 'how many', parseCount);
  onRun<WaitFlags & { replicas: number }>(scale, async (args, flags) => {
    const target = targetOf(args, flags, 1);
    await send('scale', target, [{ part: target.rest[0], value: flags.replicas }], flags);
  });

  const set = program.command('set').description('change one field of a resource');
  const image = waiting(set, 'image <kind> [name] [part=image...]', 'change images, all in one command');
  onRun<WaitFlags>(image, async (args, flags) => {
    const target = targetOf(args, flags, Infinity);
    if (target.rest.length === 0) throw new UsageError('usage: lullplane set image KIND NAME PART=IMAGE...');
    await send('image', target, target.rest.map(imageAssignment), flags);
  });

  const restart = waiting(
    program,
    'restart <kind> [name] [parts...]',
    'replace the pods of a resource, or of some parts',
  );
  onRun<WaitFlags>(restart, async (args, flags) => {
    const target = targetOf(args, flags, Infinity);
    // A command that is repeated under its id must have the same body.
    const value = flags.id ?? new Date().toISOString();
    const parts = target.rest.length > 0 ? target.rest : [undefined];
    await send(
      'restart',
      target,
      parts.map((part) => ({ part, value })),
      flags,
    );
  });
}
