// On call: doctor, dead letters and the console.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { Command } from 'commander';
import pMap from 'p-map';
import type { Finding } from '../../api/answers.ts';
import { CLUSTER_KIND, displayName, isCluster, type ObservedResource } from '../../api/resource.ts';
import { messageOf, plural } from '../../api/values.ts';
import type { Lullplane } from '../../client/client.ts';
import { type DeadLetter, listDeadLetters, redriveDeadLetters } from '../../client/dead-letters.ts';
import { age, standingOf } from '../../client/presentation.ts';
import { Reported } from '../errors.ts';
import { connect, onRun, outputOption, parseCount } from '../options.ts';
import { formatTable, printable, printData } from '../print.ts';

const MARKS = { ok: 'ok  ', warning: 'warn', failed: 'FAIL' };
const ANSWER_WITHIN = { timeoutMs: 45_000 };

export function addOperationCommands(program: Command): void {
  const doctor = program
    .command('doctor [clusters...]')
    .description('check the stack and its clusters, and list what an uninstall would strand')
    .addOption(outputOption());
  onRun(doctor, async (names, flags) => {
    const client = await connect(flags);
    const resources = await client.list({ cluster: '*' });
    const clusters = names.length > 0 ? names : resources.filter(isCluster).map(({ metadata }) => metadata.name);
    const [stack, perCluster] = await Promise.all([
      checkStack(client, resources),
      pMap(
        clusters,
        async (name) => [`cluster ${name}`, await orFailure('diagnose', client.diagnose(name, ANSWER_WITHIN))] as const,
        { concurrency: 8 },
      ),
    ]);
    const groups = [[`stack ${client.stack}`, stack] as const, ...perCluster];
    const stranded = resources.filter((resource) => !isCluster(resource)).map(nameOnCluster);

    if (!printData({ checks: Object.fromEntries(groups), stranded }, flags.output)) {
      for (const [title, findings] of groups) {
        console.log(title);
        for (const { result, check, message, fix } of findings)
          console.log(`  ${MARKS[result]}  ${check}: ${printable(message)}${fix ? `\n        fix: ${fix}` : ''}`);
      }
      console.log(
        stranded.length === 0
          ? 'An uninstall would strand nothing.'
          : `An uninstall would leave the objects of ${plural(stranded.length, 'resource')} unmanaged:`,
      );
      for (const line of stranded) console.log(`  ${line}`);
    }
    if (groups.some(([, findings]) => findings.some(({ result }) => result === 'failed'))) throw new Reported();
  });

  const dlq = program.command('dlq').description('handle messages that the engine failed on');
  onRun(dlq.command('list').description('show dead letters').addOption(outputOption()), async (_args, flags) => {
    const letters = await listDeadLetters(await connect(flags));
    if (printData(letters, flags.output)) return;
    const rows = letters.map((letter) => [
      letter.queue,
      idOf(letter),
      age(letter.sentAt),
      letter.sender,
      letter.command?.action,
      letter.resource && displayName(letter.resource),
    ]);
    console.log(
      rows.length > 0 ? formatTable(['QUEUE', 'ID', 'AGE', 'SENDER', 'ACTION', 'RESOURCE'], rows) : 'No dead letters.',
    );
  });

  const redrive = dlq
    .command('redrive [ids...]')
    .description('send dead commands again, as you and under new ids')
    .option('--force', 'also those that a newer command has passed');
  onRun<{ force?: boolean }>(redrive, async (ids, flags) => {
    const results = await redriveDeadLetters(await connect(flags), {
      ids: ids.length > 0 ? ids : undefined,
      force: flags.force,
    });
    const missing = ids.filter((id) => !results.some(({ letter }) => idOf(letter) === id));
    for (const { letter, result, reason } of results) console.log(printable(`${idOf(letter)} ${result}: ${reason}`));
    for (const id of missing) console.error(`error: no dead letter has the id ${id}`);
    if (results.length + missing.length === 0) console.log('No dead letters.');
    if (missing.length > 0 || results.some(({ result }) => result === 'held')) throw new Reported();
  });

  const web = program
    .command('console')
    .description('serve a view of the fleet on this machine')
    .option('--port <port>', 'a free one by default', parseCount, 0)
    .option('--allow-changes', 'add buttons to approve, retry, pause and roll back');
  onRun<{ port: number; allowChanges?: boolean }>(web, async (_args, flags) => {
    const { startConsole } = await import('../../console/server.ts');
    const { url, close } = await startConsole(await connect(flags), flags);
    console.log(`The console is at ${url} (Ctrl-C ends it)`);
    await Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
    close();
  });
}

const idOf = ({ command, messageId }: DeadLetter) => command?.id ?? messageId;
const nameOnCluster = ({ kind, metadata }: ObservedResource) =>
  `${displayName({ kind, ...metadata })} on ${metadata.cluster}`;

const orFailure = (check: string, findings: Promise<Finding[]>): Promise<Finding[]> =>
  findings.catch((error: unknown) => [
    {
      check,
      result: 'failed',
      message: messageOf(error),
      fix: "check that you have the stack's admin policy, and the logs of intake and run-action",
    },
  ]);

async function checkStack(client: Lullplane, resources: ObservedResource[]): Promise<Finding[]> {
  const roundTrip = async (): Promise<Finding[]> => {
    const started = performance.now();
    await client.preview({ action: 'delete', kind: CLUSTER_KIND, name: `doctor-${randomUUID()}` }, ANSWER_WITHIN);
    return [{ check: 'commands', result: 'ok', message: `answered in ${Math.round(performance.now() - started)} ms` }];
  };
  const none = (check: string, found: string[], result: Finding['result'], fix: string): Finding =>
    found.length === 0
      ? { check, result: 'ok', message: 'none' }
      : { check, result, message: `${found.length}, such as ${found[0]}`, fix };
  const deadLetters = async () => [
    none(
      'dead letters',
      (await listDeadLetters(client)).map(idOf),
      'failed',
      'lullplane dlq list, then lullplane dlq redrive',
    ),
  ];
  const standing = (wanted: string) =>
    resources.filter((resource) => standingOf(resource) === wanted).map(nameOnCluster);
  const deployed = client.outputs.Kinds.split(',');

  return [
    ...(await Promise.all([orFailure('commands', roundTrip()), orFailure('dead letters', deadLetters())])).flat(),
    none(
      'overdue resources',
      standing('stale'),
      'failed',
      "look for throttles and errors in the sweep's and the steps' logs",
    ),
    none('stalled resources', standing('stalled'), 'warning', 'lullplane describe says why'),
    none(
      'resources of kinds left out',
      resources.filter(({ kind }) => !deployed.includes(kind)).map(nameOnCluster),
      'failed',
      'deploy with their kind again, and delete them first',
    ),
  ];
}
