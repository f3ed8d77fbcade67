// Deleting a task drops its checkpoint, so nothing here or after it starts the task.
import { reconciling, timestamp } from '../../../kit/index.ts';
import { isAtRest, isUnknown } from '../subtasks.ts';
import { findDm } from './dm-api.ts';
import { Held, waiting } from './look.ts';
import type { Result, TaskLook } from './task-look.ts';

/** For the task to stop, and for the target to let its checkpoint tables be dropped. */
const PATIENCE_SECONDS = 300;

export async function remove(look: TaskLook): Promise<Result> {
  const { context, status } = look;
  const { taskName, dmClusterName } = status;
  look.phase = 'Deleting';
  look.conditions = [];
  if (!taskName || !dmClusterName) return { forget: true };
  const dm = await findDm(context, look.secrets, dmClusterName);
  if (!dm) {
    const message = `DMCluster ${dmClusterName} is gone; its volumes may still hold the task ${taskName}, which would run again with them`;
    context.record('LeftInDM', message);
    return { forget: true };
  }
  const seen = await look.observe(dm);
  if (!seen) return { forget: true };

  const isRunning = seen.some(({ state }) => !isAtRest(state) && !isUnknown(state));
  if (!status.removingSince || isRunning) await dm.stop(taskName);
  status.removingSince ??= timestamp(context.now);
  const isOverdue = look.secondsWaited(status.removingSince) >= PATIENCE_SECONDS;
  if (isRunning && !isOverdue) throw waiting('Deleting', 'waiting for the task to stop');
  try {
    await dm.deleteTask(taskName);
  } catch (error) {
    if (!(error instanceof Held)) throw error;
    if (!isOverdue) throw waiting('Deleting', `DM cannot drop the task's checkpoint yet: ${error.message}`);
    const message = `DM could not drop the tables dm_meta.${taskName}_* in the target; they do no harm, and you can drop them`;
    await look.act('CheckpointLeft', message, () => dm.abandonTask(taskName));
  }
  return look.result(reconciling('Deleting', 'removing it from DM'), 1);
}
