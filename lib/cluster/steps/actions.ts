import { defineActions } from '../../engine/actions/actions.ts';
import { cluster } from '../definition.ts';

export const clusterActions = defineActions(cluster, { desiredObjects: async () => [] });
