import { stepHandler } from '../lib/engine/step-handler.ts';
import { syncDmStatus } from '../lib/kinds/dm-cluster/steps/sync-dm-status.ts';

export const handler = stepHandler(syncDmStatus);
