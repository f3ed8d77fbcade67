// Changes to a task that has started: stop it, send them, and let it start again.
import { formatProblem, type Health, reconciling, stalled } from '../../../kit/index.ts';
import { appliedOf, editProblems } from '../edits.ts';
import { taskRequest } from '../requests.ts';
import type { Applied, SourceState } from '../status.ts';
import { type DmApi, DmRefusal } from './dm-api.ts';
import { Held } from './look.ts';
import { podsOfWorkers } from './restart.ts';
import type { TaskLook } from './task-look.ts';

interface Edit {
  request: object;
  before: Applied;
  after: Applied;
}

/** The edit that DM can take now; or why it has not got the spec. The task runs on as it is meanwhile. */
export async function pendingEdit(look: TaskLook, states: SourceState[]): Promise<{ edit?: Edit; obstacle?: Health }> {
  const { status, parts } = look;
  const { spec, metadata } = look.context.resource;
  const before = status.applied;
  if (!before || !status.startTime) return {};
  // Intake refuses these, unless the edit arrived just as the task started.
  const [problem] = editProblems(spec, before);
  if (problem) return { obstacle: stalled('EditRefused', formatProblem(problem)) };
  const read = await look.secrets.credentials(spec.target).catch((error: unknown) => {
    if (error instanceof Held) return error;
    throw error;
  });
  if (read instanceof Held) return { obstacle: read.health };

  const { versions, ...credentials } = read;
  const after = appliedOf(spec, parts, versions);
  const isRetry = (metadata.retries ?? 0) > (status.retries ?? 0);
  if (isRetry || status.refusedEdit?.settings !== after.settings) status.refusedEdit = undefined;
  if (after.settings === before.settings) return {};
  if (status.refusedEdit) return { obstacle: stalled('EditRefused', status.refusedEdit.message) };
  const busy = states.find(({ unit, blockedBy }) => unit !== 'Sync' || blockedBy);
  if (!busy) return { edit: { request: taskRequest(spec, parts, credentials), before, after } };
  const message = `DM takes the change once ${busy.name} is in Sync, with no schema change pending`;
  return { obstacle: reconciling('EditPending', message) };
}

/** The task must be stopped. */
export async function applyEdit(look: TaskLook, dm: DmApi, edit: Edit, states: SourceState[]): Promise<void> {
  const { context, status } = look;
  const { request, before, after } = edit;
  const hasNewCredentials = before.credentials !== after.credentials;
  // From here DM may have either, so even going back to the former spec is an edit.
  status.applied = { ...after, settings: '', credentials: hasNewCredentials ? '' : after.credentials };
  await look.intend('Updating', 'sending its new settings');
  try {
    const warnings = await look.act('TaskUpdated', 'sent its new settings', () =>
      dm.updateTask(look.parts.taskName, request),
    );
    status.warnings = warnings.length > 0 ? warnings : undefined;
  } catch (error) {
    if (!(error instanceof DmRefusal) || error.health.state !== 'stalled') throw error;
    const message = `DM refuses the change, and the task keeps its former settings: ${error.message}`;
    const retries = context.resource.metadata.retries;
    Object.assign(status, { applied: before, refusedEdit: { settings: after.settings, message }, retries });
    return;
  }
  // A worker that has not run the task since it loaded it would skip the change in silence.
  const stale = states.filter(({ stage }) => hasNewCredentials || stage === 'Stopped').map(({ worker }) => worker);
  const restarts = await podsOfWorkers(context, dm.name, stale);
  Object.assign(status, { applied: after, restarts });
}
