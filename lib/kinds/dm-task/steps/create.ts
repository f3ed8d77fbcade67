// A task until its first start. So long, DM holds nothing of value, and any edit is met by creating it again.
import { canonicalJson, conditionOf, isTrue } from '../../../kit/index.ts';
import { appliedOf } from '../edits.ts';
import { nameInDm, taskRequest } from '../requests.ts';
import type { Binding, StartPosition } from '../status.ts';
import { awaitDm, type DmApi, DmRefusal, findDm } from './dm-api.ts';
import { positionAfterImport } from './dump.ts';
import { stuck, waiting } from './look.ts';
import type { TaskLook } from './task-look.ts';

/** Returns once DM has the task as the spec describes it. */
export async function create(look: TaskLook): Promise<DmApi> {
  const { context, status, secrets } = look;
  const { spec } = context.resource;
  const { dmClusterName, bindings } = await bind(look);
  const dm = await awaitDm(context, secrets, dmClusterName);
  const { versions, ...credentials } = await secrets.credentials(spec.target);
  const taskName = status.taskName ?? nameInDm(context.resource);
  const parts = { taskName, bindings, startPositions: await startPositionsOf(look, bindings) };
  const applied = appliedOf(spec, parts, versions);

  const intent = { ...parts, dmClusterName, applied };
  const stored = { ...look.parts, dmClusterName: status.dmClusterName, applied: status.applied };
  if (canonicalJson(stored) !== canonicalJson(intent)) {
    await discardOutdated(look);
    Object.assign(status, intent);
    look.phase = 'Pending';
    await look.intend('Creating', 'DM is checking the task');
  }
  if (await dm.subtasks(taskName)) return dm;
  const warnings = await look.act('TaskCreated', `created it on DMCluster ${dmClusterName}`, () =>
    dm.createTask(taskRequest(spec, parts, credentials)),
  );
  status.warnings = warnings.length > 0 ? warnings : undefined;
  return dm;
}

async function discardOutdated(look: TaskLook): Promise<void> {
  const { taskName, dmClusterName } = look.status;
  const dm = dmClusterName ? await findDm(look.context, look.secrets, dmClusterName) : undefined;
  if (!taskName || !dm || !(await dm.subtasks(taskName))) return;
  await look.act('TaskDiscarded', 'it has never run, and is created again with its new settings', () =>
    dm.deleteTask(taskName).catch((error: unknown) => {
      // Its former password may be what has changed.
      if (error instanceof DmRefusal) return dm.abandonTask(taskName);
      throw error;
    }),
  );
}

async function bind(look: TaskLook): Promise<{ dmClusterName: string; bindings: Binding[] }> {
  const sources = await look.sources();
  const clusters = [...new Set(sources.flatMap((source) => source?.spec.dmClusterName ?? []))];
  if (clusters.length > 1)
    throw stuck('SourcesApart', `its sources must be on one DMCluster, and are on ${clusters.join(' and ')}`);

  const bindings = look.context.resource.spec.sources.map(({ name }, index) => {
    const source = sources[index];
    if (!source) throw waiting('WaitingForSource', `there is no DMSource ${name} in this namespace`);
    const { metadata, spec, status } = source;
    if (metadata.deletionTimestamp) throw waiting('WaitingForSource', `DMSource ${name} is being deleted`);
    const isCurrent = status.observedGeneration === metadata.generation;
    if (isCurrent && isTrue(status, 'Ready') && status.sourceName)
      return { source: name, sourceName: status.sourceName, gtid: spec.gtid };
    const message = `DMSource ${name} is not ready: ${conditionOf(status, 'Ready')?.message}`;
    throw (isCurrent && isTrue(status, 'Stalled') ? stuck : waiting)('WaitingForSource', message);
  });
  return { dmClusterName: clusters[0] ?? '', bindings };
}

async function startPositionsOf(look: TaskLook, bindings: Binding[]): Promise<StartPosition[]> {
  const positions: StartPosition[] = [];
  for (const [index, { name, from }] of look.context.resource.spec.sources.entries()) {
    if (!from) continue;
    const { importName, binlogName, binlogPos, gtid } = from;
    if (!importName && !binlogName && !bindings[index]?.gtid)
      throw stuck('GtidDisabled', `from gives only a GTID set, so DMSource ${name} needs spec.gtid: true`);
    positions.push(
      importName
        ? await positionAfterImport(look, name, importName)
        : { source: name, binlogName, binlogPos, gtid: gtid?.replaceAll(/\s/g, '') },
    );
  }
  return positions;
}
