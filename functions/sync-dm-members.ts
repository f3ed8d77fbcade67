import { stepHandler } from '../lib/engine/step-handler.ts';
import { syncDmMembers } from '../lib/kinds/dm-cluster/steps/sync-dm-members.ts';

export const handler = stepHandler(syncDmMembers);
