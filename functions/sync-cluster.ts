import { syncCluster } from '../lib/cluster/steps/sync-cluster.ts';
import { stepHandler } from '../lib/engine/step-handler.ts';

export const handler = stepHandler(syncCluster);
