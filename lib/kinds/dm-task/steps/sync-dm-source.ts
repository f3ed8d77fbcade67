import {
  defineStep,
  formatProblem,
  hashOf,
  ready,
  reconciling,
  secondsSince,
  type StepResult,
  timestamp,
} from '../../../kit/index.ts';
import { dmSource } from '../definition.ts';
import { CODES, type SourceReply } from '../replies.ts';
import { nameInDm, sourceRequest } from '../requests.ts';
import { STOP_TASKS_SECONDS } from '../status.ts';
import { moveProblems } from '../validate.ts';
import { awaitDm, type DmApi, DmRefusal, findDm, hasCode } from './dm-api.ts';
import { Look, refused, stuck, waiting } from './look.ts';
import { podsOfWorkers, restartWorkers } from './restart.ts';
import { SecretReader } from './secrets.ts';

type SourceLook = Look<typeof dmSource>;
type Result = StepResult<typeof dmSource>;

/** The tasks may have missed the first request, as in an outage. */
const ASK_AGAIN_SECONDS = 1800;

export const syncDmSource = defineStep(dmSource, 'sync-dm-source', (context) => {
  const look = new Look(context);
  const secrets = new SecretReader(context, async () => [context.resource.spec]);
  return look.run(() =>
    context.resource.metadata.deletionTimestamp ? remove(look, secrets) : register(look, secrets),
  );
});

async function register(look: SourceLook, secrets: SecretReader): Promise<Result> {
  const { context, status } = look;
  const { spec } = context.resource;
  const dm = await awaitDm(context, secrets, status.dmClusterName ?? spec.dmClusterName);
  const sourceName = status.sourceName ?? nameInDm(context.resource);
  let found = await dm.source(sourceName);
  if (found) observe(look, found);
  const { versions, ...credentials } = await secrets.credentials(spec);
  const request = sourceRequest(sourceName, spec, credentials);
  const wanted = hashOf([sourceRequest(sourceName, spec, { password: '' }), versions]);

  if (!found) {
    look.phase = 'Pending';
    if (status.applied !== wanted) {
      Object.assign(status, { sourceName, dmClusterName: dm.name, applied: wanted });
      await look.intend('Registering', `registering with DMCluster ${dm.name}`);
    }
    await look.act('SourceCreated', `registered ${spec.host}:${spec.port}`, () => dm.createSource(request));
    found = await dm.source(sourceName);
    if (!found) throw waiting('Registering', `registering with DMCluster ${dm.name}`);
    observe(look, found);
  } else if (status.applied !== wanted) {
    await update(look, dm, sourceName, request);
    const restarts = await podsOfWorkers(context, dm.name, [status.worker]);
    Object.assign(status, { applied: wanted, restarts });
    await look.intend('Updating', 'restarting its worker');
    observe(look, (await dm.source(sourceName)) ?? found);
  }
  await restartWorkers(look, status.restarts);
  Object.assign(status, { restarts: undefined, stopTasksSince: undefined });

  const { worker } = status;
  const error = found.status_list[0]?.error_msg;
  if (!worker) throw waiting('NoFreeWorker', `each source needs a worker of its own, and ${dm.name} has none free`);
  if (error) throw waiting('WorkerFailing', `${worker}: ${error}`);
  return look.result(ready('Bound', `${worker} reads it`), 'resync');
}

function observe(look: SourceLook, { host, port, enable_gtid: gtid, status_list, task_name_list }: SourceReply): void {
  const worker = status_list[0]?.worker_name || undefined;
  Object.assign(look.status, { address: { host, port, gtid }, worker, tasks: task_name_list.toSorted() });
  look.phase = worker ? 'Bound' : 'Unbound';
}

/** DM tries the credentials before it objects to running tasks, so a wrong password stops none. */
async function update(look: SourceLook, dm: DmApi, sourceName: string, request: object): Promise<void> {
  const { context, status } = look;
  const [problem] = moveProblems(context.resource.spec, status);
  if (problem) throw stuck('EditRefused', formatProblem(problem));
  if (status.applied !== '') {
    status.applied = '';
    await look.intend('Updating', 'sending its new settings');
  }
  try {
    await look.act('SourceUpdated', 'sent its new settings', () => dm.updateSource(sourceName, request));
  } catch (error) {
    if (hasCode(error, CODES.tasksRunning)) throw stopTasks(look);
    if (error instanceof DmRefusal) status.stopTasksSince = undefined;
    throw error;
  }
}

/** Each DMTask sees the request and stops itself, so that only its own step ever starts or stops it. */
function stopTasks({ context: { now, wasAsked }, status }: SourceLook): Error {
  if (wasAsked || !status.stopTasksSince || secondsSince(status.stopTasksSince, now) >= ASK_AGAIN_SECONDS)
    status.stopTasksSince = timestamp(now);
  const tasks = status.tasks?.join(', ');
  return secondsSince(status.stopTasksSince, now) < STOP_TASKS_SECONDS
    ? waiting('StoppingTasks', `its settings can change only while its tasks are stopped: ${tasks}`, 5)
    : refused('TasksRunning', `one of ${tasks} did not stop, or relay is on. Stop what dmctl started, then retry`);
}

async function remove(look: SourceLook, secrets: SecretReader): Promise<Result> {
  const { context, status } = look;
  const { sourceName, dmClusterName } = status;
  look.phase = 'Deleting';
  status.stopTasksSince = undefined;
  if (!sourceName || !dmClusterName) return { forget: true };
  const dm = await findDm(context, secrets, dmClusterName);
  if (!dm) {
    context.record(
      'LeftInDM',
      `DMCluster ${dmClusterName} is gone; its volumes may still hold the source ${sourceName}`,
    );
    return { forget: true };
  }
  const found = await dm.source(sourceName);
  if (!found) return { forget: true };
  status.tasks = found.task_name_list.toSorted();
  if (status.tasks.length > 0)
    throw waiting('InUse', `waiting for its tasks to be deleted: ${status.tasks.join(', ')}`);
  await dm.deleteSource(sourceName).catch((error: unknown) => {
    if (!hasCode(error, CODES.sourceInUse)) throw error;
  });
  return look.result(reconciling('Deleting', 'removing it from DM'), 1);
}
