import { stepHandler } from '../lib/engine/step-handler.ts';
import { dmCluster } from '../lib/kinds/dm-cluster/definition.ts';

export const handler = await stepHandler([dmCluster], 'sync-dm-status');
