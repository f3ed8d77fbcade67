import { defineActions } from '../../../kit/actions.ts';
import { cluster } from '../definition.ts';
import { diagnose } from './diagnose.ts';

export const clusterActions = defineActions(cluster, {
  diagnose: (here) => diagnose(here.kinds, here),
});
