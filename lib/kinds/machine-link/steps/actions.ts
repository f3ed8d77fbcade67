import { defineActions } from '../../../engine/actions/actions.ts';
import { machineLink } from '../definition.ts';

/** It owns no object. Report mode is its preview. */
export const machineLinkActions = defineActions(machineLink, { desiredObjects: async () => [] });
