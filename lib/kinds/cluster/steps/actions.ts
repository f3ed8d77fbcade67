import type { EngineAccess } from '../../../engine/context.ts';
import { defineActions } from '../../../kit/actions.ts';
import { cluster } from '../definition.ts';
import { diagnose } from './diagnose.ts';

export const clusterActions = defineActions(cluster, {
  diagnose: (here) => diagnose((here as typeof here & Pick<EngineAccess, 'kinds'>).kinds, here),
});
