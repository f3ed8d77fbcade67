import { defineStep } from '../../../kit/index.ts';
import { dmCluster } from '../definition.ts';
import { look } from './look.ts';

/** Only looks. If something must change, `changesDue` hands the resource to sync-dm-members at once. */
export const syncDmStatus = defineStep(dmCluster, 'sync-dm-status', async (context) => (await look(context)).result);
