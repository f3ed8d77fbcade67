import { stepHandler } from '../lib/engine/step-handler.ts';
import { machineLink } from '../lib/kinds/machine-link/definition.ts';

export const handler = await stepHandler([machineLink], 'link-machines');
