import { readFileSync } from 'node:fs';
import mergePatch from 'json-merge-patch';
import { PASSWORDS, seedBilling } from '../../../infra/sandbox/stand-ins/dm-task/seed.ts';
import { conditionOf } from '../../../lib/api/resource.ts';
import { readDocuments } from '../../../lib/client/index.ts';
import { Secrets } from '../../../lib/kube/builtin.ts';
import { holdToDocuments } from '../../harness/dm-openapi.ts';

const FILE = 'examples/manifests/migration.yaml';
export const EXAMPLE: any[] = readDocuments(readFileSync(FILE), FILE).map(({ value }) => value);

const variantOf =
  (kind) =>
  (spec = {}, metadata = {}) =>
    mergePatch.apply(
      structuredClone(EXAMPLE.find((manifest) => manifest.kind === kind)),
      structuredClone({ spec, metadata }),
    );
export const [clusterOf, sourceOf, importOf, importingTaskOf] = ['DMCluster', 'DMSource', 'Import', 'DMTask'].map(
  variantOf,
);

export const FROM = { binlogName: 'binlog.000042', binlogPos: 1570 };
/** The example's task, from a position of its own. */
export const taskOf = (spec = {}, metadata = {}) =>
  importingTaskOf({ sources: [{ name: 'billing-mysql', from: FROM }], ...spec }, metadata);

export const DM = { kind: 'DMCluster', name: 'dm' } as const;
export const SOURCE = { kind: 'DMSource', name: 'billing-mysql' } as const;
export const TASK = { kind: 'DMTask', name: 'billing' } as const;

/** Port-forward passes the harness by, so that no kill or fault would meet a request to DM. */
export const BY_PROXY = { cluster: { connection: { kubeconfigSecret: 'test', podAccess: 'proxy' } } };

/** What a sandbox has, with databases that check their passwords. */
export async function prepare(world) {
  const { migrations } = world.standIns;
  await seedBilling(world);
  holdToDocuments(migrations);
  const requests: any[] = [];
  migrations.observers.push((request, [status]) => requests.push({ ...request, status }));
  const scheduler = (): any => [...migrations.schedulers.values()][0];
  return {
    migrations,
    requests,
    scheduler,
    mysql: Object.assign(migrations.databases.at('mysql.billing.example'), { password: PASSWORDS.mysql }),
    tidb: Object.assign(migrations.databases.at('billing-tidb'), { password: PASSWORDS.tidb }),
    /** As the worker of the first source has loaded it. */
    subtask: (): any => [...[...scheduler().sources.values()][0].subtasks.values()][0],
    sent: (ending: string) => requests.filter(({ method, url }) => method !== 'GET' && url.endsWith(ending)),
  };
}

export async function withSource(world, cluster = {}, source = {}) {
  const dm = await prepare(world);
  await world.untilReady(await world.apply(clusterOf(cluster)));
  await world.untilReady(await world.apply(sourceOf(source)));
  return dm;
}

export async function syncing(world, task = {}, cluster = {}) {
  const dm = await withSource(world, cluster);
  await world.untilReady(await world.apply(taskOf(task)));
  return dm;
}

export const setPassword = (world, database, password) =>
  world.kube.patch(
    Secrets,
    { namespace: 'default', name: `billing-${database}` },
    { data: { password: btoa(password) } },
  );

export const readiness = ({ status }) => conditionOf(status, 'Ready')!;
export const cutover = ({ status }) => conditionOf(status, 'ReadyForCutover')!;
export const isStalled = ({ status }) => conditionOf(status, 'Stalled') !== undefined;
export const untilCutover = (world, reason) => world.untilResource(TASK, (task) => cutover(task).reason === reason);
export const reasons = (world, target) => world.transitions(target).map(({ reason }) => reason);

export const problemsOf = async (world, manifest) =>
  (await world.command({ action: 'apply', manifest })).problems?.map(({ path, message }) => `${path}: ${message}`);

/** Every table item that there has been, every event and every log line. */
export const everythingKept = ({ lambdas }) =>
  JSON.stringify([lambdas.database.stream, lambdas.events, lambdas.logs, lambdas.notices]);

/** Runs a command while the task's step is between reading its resource and acting. */
export function duringNextStep(world, command) {
  let isDue = true;
  world.lambdas.interceptors.push(async ({ caller, path }) => {
    if (!isDue || caller !== 'sync-dm-task' || !path.endsWith('/secrets/billing-tidb')) return undefined;
    isDue = false;
    await world.client.send([{ id: 'meanwhile', ...command }]);
    await world.lambdas.pump();
    return undefined;
  });
}
