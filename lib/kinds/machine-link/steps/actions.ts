import { defineActions } from '../../../engine/actions/actions.ts';
import { machineLink } from '../definition.ts';

export const machineLinkActions = defineActions(machineLink, { desiredObjects: async () => [] });
