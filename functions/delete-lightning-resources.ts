import { stepHandler } from '../lib/engine/step-handler.ts';
import { deleteLightningResources } from '../lib/kinds/import/steps/delete-lightning-resources.ts';

export const handler = stepHandler(deleteLightningResources);
