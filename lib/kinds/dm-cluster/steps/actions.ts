import { defineActions } from '../../../engine/actions/actions.ts';
import { dmCluster } from '../definition.ts';

export const dmClusterActions = defineActions(dmCluster, { desiredObjects: async () => [] });
