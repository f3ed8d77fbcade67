import { stepHandler } from '../lib/engine/step-handler.ts';
import { syncServiceGroup } from '../lib/kinds/service-group/steps/sync-service-group.ts';

export const handler = stepHandler(syncServiceGroup);
