import { type Command, InvalidArgumentError, Option } from 'commander';
import * as z from 'zod';
import type { Transition } from '../../api/events.ts';
import type { LabelSelector } from '../../api/kubernetes.ts';
import { FLEET } from '../../api/resource.ts';
import { changeOf } from '../../client/presentation.ts';
import { connect, onRun, parseDuration, selectorOption } from '../options.ts';
import { formatTable, printable, printData, shortName } from '../print.ts';
import { refuseUnknownCluster } from '../selection.ts';

interface EventFlags {
  since?: Date;
  cursor?: string;
  follow?: boolean;
  kind?: string;
  selector?: LabelSelector;
  sender?: string;
}

const HEADERS = ['TIME', 'CLUSTER', 'NAMESPACE', 'RESOURCE', 'PHASE', 'REASON', 'SENDER', 'MESSAGE'];

export function addEventCommands(program: Command): void {
  const events = program
    .command('events')
    .description('show the transitions of all resources, deleted ones included; --cluster and -n narrow them')
    .option(
      '--since <time>',
      'a duration such as 72h, or a time such as 2027-01-31T06:00:00Z; 1h by default',
      parseSince,
    )
    .addOption(new Option('--cursor <cursor>', 'go on exactly where an earlier run ended').conflicts('since'))
    .option('-f, --follow', 'keep printing; -o json then prints one object on each line')
    .option('--kind <kind>', 'only this kind')
    .addOption(selectorOption())
    .option('--sender <id>', 'only what this IAM unique id (AROA…, AIDA…) caused')
    .addOption(new Option('-o, --output <format>', 'output format').choices(['json']));
  onRun<EventFlags>(events, async (_args, flags) => {
    const client = await connect(flags);
    if (flags.cluster && flags.cluster !== FLEET) await refuseUnknownCluster(client);
    const since = flags.cursor === undefined ? (flags.since ?? parseSince('1h')) : undefined;
    const all: Transition[] = [];
    let cursor = '';
    for await (const batch of client.events({ ...flags, since })) {
      ({ cursor } = batch);
      if (!flags.follow) all.push(...batch.transitions);
      else
        for (const transition of batch.transitions)
          console.log(flags.output ? JSON.stringify(transition) : rowOf(transition).map(printable).join('  '));
    }
    if (!printData(all, flags.output) && all.length > 0) console.log(formatTable(HEADERS, all.map(rowOf)));
    console.error(`${all.length > 0 ? '' : 'No transitions. '}To go on from here: --cursor ${cursor}`);
  });
}

function rowOf(transition: Transition): string[] {
  const { time, resource, reason, command, message } = transition;
  return [
    time.replace(/\.\d+Z$/, 'Z'),
    resource.cluster,
    resource.namespace ?? '',
    shortName(resource),
    changeOf(transition),
    reason,
    command.sender,
    message,
  ];
}

function parseSince(text: string): Date {
  if (!/^\d{4}-\d\d-\d\d/.test(text)) return new Date(Date.now() - parseDuration(text));
  const time = new Date(text);
  // `Date` would take 31 February for a day in March.
  if (Number.isNaN(time.getTime()) || !z.iso.date().safeParse(text.slice(0, 10)).success)
    throw new InvalidArgumentError('Give a time such as 2027-01-31T06:00:00Z.');
  return time;
}
