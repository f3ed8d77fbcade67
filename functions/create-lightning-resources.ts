import { stepHandler } from '../lib/engine/step-handler.ts';
import { createLightningResources } from '../lib/kinds/import/steps/create-lightning-resources.ts';

export const handler = stepHandler(createLightningResources);
