import { defineStep } from '../../../kit/index.ts';
import { dmTask } from '../definition.ts';
import { create } from './create.ts';
import { awaitDm } from './dm-api.ts';
import { FINISHED, follow } from './follow.ts';
import { remove } from './remove.ts';
import { TaskLook } from './task-look.ts';

export const syncDmTask = defineStep(dmTask, 'sync-dm-task', (context) => {
  const look = new TaskLook(context);
  const { startTime, completionTime, dmClusterName = '' } = look.status;
  return look.run(async () => {
    if (context.resource.metadata.deletionTimestamp) return remove(look);
    if (completionTime) return look.result(FINISHED, 'done');
    return follow(look, startTime ? await awaitDm(context, look.secrets, dmClusterName) : await create(look));
  });
});
