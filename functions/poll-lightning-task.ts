import { stepHandler } from '../lib/engine/step-handler.ts';
import { pollLightningTask } from '../lib/kinds/import/steps/poll-lightning-task.ts';

export const handler = stepHandler(pollLightningTask);
