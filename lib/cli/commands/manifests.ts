// The commands that read manifest files: validate, apply and diff.
import { type Command, Option } from 'commander';
import { PreviewAnswer } from '../../api/answers.ts';
import { SetName } from '../../api/command.ts';
import type { Outcome } from '../../api/events.ts';
import { canonicalJson } from '../../api/hash.ts';
import { formatProblem } from '../../api/problems.ts';
import { displayName, isCluster, type Manifest } from '../../api/resource.ts';
import { groupBy, isRecord } from '../../api/values.ts';
import type { Lullplane } from '../../client/client.ts';
import { pruneSet } from '../../client/sets.ts';
import type { Target } from '../../client/types.ts';
import { cycleProblems } from '../../kit/cycles.ts';
import { findKind } from '../../kit/kind.ts';
import { printError, Reported, UsageError } from '../errors.ts';
import { type FileFlags, type ManifestSource, printProblems, readManifests } from '../files.ts';
import {
  connect,
  dryRunOption,
  fileOption,
  type Flags,
  idAmong,
  idOption,
  localKinds,
  onRun,
  recursiveOption,
  outputOption,
  timeoutOption,
} from '../options.ts';
import { report, reportDryRun, type WaitFlags } from '../outcomes.ts';
import { printable, printData, shortName } from '../print.ts';
import { changeLines } from '../views.ts';

interface SetFlags {
  set?: string;
  prune?: boolean;
  leaveSet?: boolean;
}

export function addManifestCommands(program: Command): void {
  const withFiles = (name: string, description: string) =>
    program
      .command(name)
      .description(description)
      .addOption(fileOption().makeOptionMandatory())
      .addOption(recursiveOption())
      .addOption(outputOption());

  onRun<FileFlags>(withFiles('validate', 'check manifests, offline'), async (_args, flags) => {
    const sources = await readManifests(flags);
    refuseRivals(sources, flags.cluster ?? process.env.LULLPLANE_CLUSTER);
    await refuseCycles(sources);
    const manifests = sources.flatMap(({ defaulted }) => defaulted ?? []);
    if (!printData(manifests, flags.output))
      for (const { kind, metadata } of manifests) console.log(`${shortName({ kind, ...metadata })} is valid`);
  });

  const withSets = (name: string, description: string) =>
    withFiles(name, description)
      .option('--set <name>', 'the set that owns these resources on their cluster')
      .option('--prune', 'delete what the set owns there, and is no longer in the files')
      .addOption(new Option('--leave-set', 'take these resources out of their set').conflicts('set'));

  const apply = withSets('apply', 'create or replace resources')
    .option('--wait', 'wait until they are ready')
    .addOption(timeoutOption('1h'))
    .addOption(idOption())
    .addOption(dryRunOption());
  onRun<FileFlags & WaitFlags & SetFlags & { dryRun?: true }>(apply, async (_args, flags) => {
    const sources = await readManifests(flags, () => connect(flags));
    const client = await connect(flags);
    const outcomes = await submit(client, sources, flags, flags.dryRun);
    if (flags.dryRun) reportDryRun(outcomes, flags);
    else await report(client, outcomes, flags);
    if (outcomes.some(({ result }) => result === 'Rejected')) throw new Reported();
  });

  const diff = withSets('diff', 'show what apply would change; exits 1 if anything, and 2 on any error');
  onRun<FileFlags & SetFlags>(diff, async (_args, flags) => {
    const differs = await printDifferences(flags).catch((error: unknown) => {
      printError(error);
      throw new Reported(2);
    });
    if (differs) throw new Reported();
  });
}

async function printDifferences(flags: Flags & FileFlags & SetFlags): Promise<boolean> {
  const sources = await readManifests(flags, () => connect(flags));
  const outcomes = await submit(await connect(flags), sources, flags, true);
  const answers = outcomes
    .filter(({ result }) => result === 'Answered')
    .map(({ answer }) => PreviewAnswer.parse(answer));
  const changes = answers.flatMap(({ resource, objects }) => [...(resource ? [resource] : []), ...objects]);
  if (!printData(changes, flags.output)) for (const change of changes) console.log(changeLines(change));
  if (answers.length < outcomes.length || changes.some(({ action }) => action === 'conflict')) throw new Reported();
  return changes.some(({ action }) => action !== 'keep');
}

/** The last would win, and the first be lost without a word. */
function refuseRivals(sources: ManifestSource[], cluster: string | undefined): void {
  const firsts = new Map<string, ManifestSource>();
  const contentOf = ({ defaulted, value }: ManifestSource) => canonicalJson(defaulted ?? value);
  let hasRivals = false;
  // A name that is generated is new for each command.
  for (const source of sources.filter(({ value }) => isRecord(value.metadata) && value.metadata.name)) {
    const { kind, namespace = 'default', name } = source.target;
    const id = [source.target.cluster ?? cluster, kind, namespace, name].join();
    const first = firsts.get(id) ?? source;
    firsts.set(id, first);
    if (contentOf(first) === contentOf(source)) continue;
    const message = `${displayName(source.target)} is also at ${first.locate('metadata.name')}, and differs; keep one of them`;
    printProblems(source, [{ path: 'metadata.name', message }]);
    hasRivals = true;
  }
  if (hasRivals) throw new Reported();
}

/** Before anything is sent: intake sees one manifest at a time, and would take all of a cycle but its last. */
async function refuseCycles(sources: ManifestSource[], client?: Lullplane): Promise<void> {
  const kinds = await localKinds();
  const idOf = ({ cluster = client?.cluster, kind, namespace, name }: Target) =>
    [cluster, kind, namespace, name].join();
  const given = new Map(sources.map(({ target, defaulted }) => [idOf(target), defaulted]));
  const stored = new Map<string, Promise<Manifest | undefined> | undefined>();
  const find = (target: Target) => {
    // A producer may not be allowed to read. Intake checks again.
    if (!given.has(idOf(target)) && !stored.has(idOf(target)))
      stored.set(
        idOf(target),
        client?.get(target).catch(() => undefined),
      );
    return given.get(idOf(target)) ?? stored.get(idOf(target));
  };
  for (const source of sources) {
    const { target, defaulted } = source;
    const kind = findKind(kinds, target.kind);
    const problems = kind && defaulted ? await cycleProblems(kind, defaulted, (name) => find({ ...target, name })) : [];
    printProblems(source, problems);
    if (problems.length > 0) throw new Reported();
  }
}

/** Clusters go first: they travel on another queue, and the rest may need them. */
async function submit(
  client: Lullplane,
  sources: ManifestSource[],
  flags: Flags & SetFlags,
  preview?: true,
): Promise<Outcome[]> {
  if (flags.prune && !flags.set) throw new UsageError('--prune needs --set');
  if (flags.set !== undefined && !SetName.safeParse(flags.set).success)
    throw new UsageError('--set takes up to 63 letters, digits, "-", "_" and "."');
  const setOf = ({ target }: ManifestSource) => (isCluster(target) ? undefined : flags.leaveSet ? null : flags.set);
  for (const { target } of sources) client.resolve(target);
  refuseRivals(sources, client.cluster);
  await refuseCycles(sources, client);
  const idOf = (source: ManifestSource) => idAmong(flags, sources.indexOf(source), sources);
  const { clusters = [], others = [] } = Object.fromEntries(
    groupBy(sources, ({ target }) => (isCluster(target) ? 'clusters' : 'others')),
  );
  const outcomes: Outcome[] = [];
  for (const group of [clusters, others]) {
    const answered = await client.execute(
      group.map((source) => ({
        // A dry run must not use up the id of the real one.
        id: preview ? undefined : idOf(source),
        action: 'apply',
        manifest: source.value,
        preview,
        set: setOf(source),
      })),
    );
    for (const [index, source] of group.entries()) printProblems(source, answered[index]?.problems ?? []);
    outcomes.push(...answered);
  }
  if (!flags.prune || !flags.set) return outcomes;
  if (outcomes.some(({ result }) => result === 'Rejected'))
    console.error('nothing is pruned, as a manifest was rejected');
  const pruned = await pruneSet(client, flags.set, outcomes, { preview });
  for (const { resource, problems = [] } of pruned)
    for (const problem of problems)
      console.error(printable(`cannot prune ${resource && shortName(resource)}: ${formatProblem(problem)}`));
  return [...outcomes, ...pruned];
}
