// The commands that reach a resource's pods.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { UsageError } from '../errors.ts';
import { connect, idOption, onRun, parseCount, targetOf } from '../options.ts';

interface LogFlags {
  pod?: string;
  container?: string;
  tail?: number;
  previous?: boolean;
  follow?: boolean;
}

/** Each read of a followed log is a command. */
const FOLLOW_INTERVAL_MS = 2_000;
/** After an answer this long, more is likely to be waiting. */
const BACKLOG_LENGTH = 10_000;

export function addPodCommands(program: Command): void {
  const logs = program
    .command('logs <kind> [name] [pod|part]')
    .description("print the end of the log of one of a resource's pods, named or of a part such as a service")
    .option('--pod <pod>', 'needed when there are several')
    .option('-c, --container <name>', "the resource's own by default")
    .option('--tail <lines>', '200 by default', parseCount)
    .option('-p, --previous', "the container's previous run")
    .option('-f, --follow', 'keep printing until the container ends');
  onRun<LogFlags>(logs, async (args, flags) => {
    const target = targetOf(args, flags, flags.pod ? 0 : 1);
    const client = await connect(flags);
    let [pod, cursor] = [flags.pod ?? target.rest[0], flags.follow ? '' : undefined];
    for (;;) {
      const answer = await client.logs(target, { ...flags, pod, cursor, tailLines: flags.tail });
      if (answer.log) console.log(answer.log.replace(/\n$/, ''));
      ({ pod, cursor } = answer);
      if (cursor === undefined) return;
      if (answer.log.length < BACKLOG_LENGTH) await sleep(FOLLOW_INTERVAL_MS);
    }
  });

  const killPod = program
    .command('kill-pod <kind> [name] [pod]')
    .description("delete one of a resource's pods, named or of a part such as a service")
    .option('--pod <pod>', 'which')
    .addOption(idOption());
  onRun<{ pod?: string }>(killPod, async (args, flags) => {
    const target = targetOf(args, flags, flags.pod ? 0 : 1);
    const pod = flags.pod ?? target.rest[0];
    if (!pod) throw new UsageError(`name the pod; "lullplane describe ${target.kind} ${target.name}" lists them`);
    console.log(`pod/${(await (await connect(flags)).killPod(target, pod, flags)).pod} deleted`);
  });
}
