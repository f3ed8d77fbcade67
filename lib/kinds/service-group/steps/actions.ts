import { defineActions } from '../../../engine/actions/actions.ts';
import { serviceGroup } from '../definition.ts';

export const serviceGroupActions = defineActions(serviceGroup, { desiredObjects: async () => [] });
