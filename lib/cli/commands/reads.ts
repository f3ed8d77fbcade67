// The commands that only read.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import type { LabelSelector } from '../../api/kubernetes.ts';
import { formatProblem } from '../../api/problems.ts';
import { displayName, type ObservedResource } from '../../api/resource.ts';
import { LullplaneError } from '../../client/errors.ts';
import { hasSections } from '../../client/presentation.ts';
import { Reported, UsageError } from '../errors.ts';
import { connect, type Flags, onRun, outputOption, selectorOption, splitTarget, targetOf } from '../options.ts';
import { printable, printData, shortName } from '../print.ts';
import { getOrFail, refuseUnknownCluster, sayNoneFound } from '../selection.ts';
import {
  describeResource,
  historyTable,
  RECENT_TRANSITIONS,
  resourceTable,
  summaryOf,
  type TableLayout,
} from '../views.ts';

interface GetFlags extends Flags {
  allNamespaces?: boolean;
  allClusters?: boolean;
  selector?: LabelSelector;
  watch?: boolean;
}

const WATCH_INTERVAL_MS = 1_000;

export function addReadCommands(program: Command): void {
  const get = program
    .command('get <kind> [name]')
    .description('list resources; the kind may be "all"')
    .option('-A, --all-namespaces', 'in every namespace')
    .option('--all-clusters', 'on every cluster')
    .addOption(selectorOption())
    .option('-w, --watch', 'keep printing changes')
    .addOption(outputOption('wide', 'name'));
  onRun<GetFlags>(get, runGet);

  onRun(
    program.command('describe <kind> [name]').description('show a resource, its details and its latest transitions'),
    async (args, flags) => {
      const target = targetOf(args, flags);
      const client = await connect(flags);
      const resource = await getOrFail(client, target);
      const [details, history] = await Promise.all([
        hasSections(resource) ? client.details(resource) : new Map<string, unknown>(),
        // One more than is shown, to tell whether any is missing before those.
        client.latestHistory(resource, RECENT_TRANSITIONS + 1),
      ]);
      console.log(describeResource(resource, details, history));
    },
  );

  onRun(
    program
      .command('history <kind> [name]')
      .description("show a resource's transitions, even after it is gone")
      .addOption(outputOption()),
    async (args, flags) => {
      const target = targetOf(args, flags);
      const client = await connect(flags);
      const history = await client.history(target);
      if (history.length === 0) await getOrFail(client, target);
      if (!printData(history, flags.output)) console.log(historyTable(history));
    },
  );

  onRun(
    program
      .command('outcome <id>')
      .description('show what became of a command; exits 1 if it was rejected')
      .addOption(outputOption()),
    async ([id = ''], flags) => {
      const outcome = await (await connect(flags)).outcome(id);
      if (!outcome)
        throw new LullplaneError(
          `command ${id} has no outcome: it is still queued, was dead-lettered ("lullplane dlq list"), or is over 30 days old`,
        );
      if (!printData(outcome, flags.output)) {
        const { result, action, resource, generation, time, problems = [] } = outcome;
        console.log(
          printable(
            [result, action, resource && displayName(resource), generation && `generation ${generation}`]
              .filter(Boolean)
              .join('  '),
          ),
        );
        for (const problem of problems) console.log(`  ${printable(formatProblem(problem))}`);
        if (result === 'Rejected')
          console.log(
            `This was at ${time}. An id keeps its first outcome, so send a corrected command under a new id.`,
          );
        if (outcome.answer !== undefined) printData(outcome.answer, 'yaml');
      }
      if (outcome.result === 'Rejected') throw new Reported();
    },
  );
}

async function runGet(args: string[], flags: GetFlags): Promise<void> {
  const { kind: kindName, name } = splitTarget(args);
  if (name && (flags.allNamespaces || flags.allClusters || flags.selector))
    throw new UsageError('-A, --all-clusters and -l are for lists; leave out the name, or them');
  const client = await connect(flags);
  const definition = kindName === 'all' && !name ? undefined : client.kinds.named(kindName);
  const namespace = flags.allNamespaces || definition?.scope === 'cluster' ? undefined : (flags.namespace ?? 'default');
  const target = definition && name ? { kind: definition.kind, namespace, name } : undefined;
  const look = async (): Promise<ObservedResource[]> => {
    if (target) return [await client.get(target)].filter((resource) => resource !== undefined);
    return client.list({
      kind: definition?.kind,
      cluster: flags.allClusters ? '*' : undefined,
      namespace,
      selector: flags.selector,
    });
  };
  const layout: TableLayout = {
    wide: flags.output === 'wide',
    cluster: flags.allClusters === true || !client.cluster,
    namespace: namespace === undefined,
    kind: !definition,
  };

  let resources = target && !flags.watch ? [await getOrFail(client, target)] : await look();
  if (resources.length === 0 && !flags.allClusters) await refuseUnknownCluster(client, definition?.kind);
  if (
    !flags.watch &&
    printData(target ? resources[0] : { apiVersion: 'v1', kind: 'List', items: resources }, flags.output)
  )
    return;
  const print = (changed: ObservedResource[], headers: boolean) => {
    for (const [kind, group] of Map.groupBy(changed, (resource) => resource.kind)) {
      if (flags.output === 'name') for (const { metadata } of group) console.log(shortName({ kind, ...metadata }));
      else if (!group.map((resource) => printData(resource, flags.output)).includes(true)) {
        console.log(
          (headers && kind !== changed[0]?.kind ? '\n' : '') +
            resourceTable(group, layout)
              .split('\n')
              .slice(headers ? 0 : 1)
              .join('\n'),
        );
      }
      if (flags.output === 'yaml') console.log('---');
    }
  };
  print(resources, true);
  if (resources.length === 0) sayNoneFound(namespace);

  let needsHeaders = resources.length === 0;
  while (flags.watch) {
    await sleep(WATCH_INTERVAL_MS);
    const [before, now] = [new Map(resources.map((resource) => [resource.metadata.uid, resource])), await look()];
    const changed = now.filter((resource) => summaryOf(resource) !== summaryOf(before.get(resource.metadata.uid)));
    for (const { metadata } of now) before.delete(metadata.uid);
    const gone = [...before.values()].map((resource) =>
      Object.assign(resource, { status: { ...resource.status, phase: 'Deleted', conditions: [] } }),
    );
    print([...gone, ...changed], needsHeaders);
    needsHeaders &&= changed.length === 0;
    resources = now;
  }
}
