import { stepHandler } from '../lib/engine/step-handler.ts';
import { linkMachines } from '../lib/kinds/machine-link/steps/link-machines.ts';

export const handler = stepHandler(linkMachines);
