import { stepHandler } from '../lib/engine/step-handler.ts';
import { dataImport } from '../lib/kinds/import/definition.ts';

export const handler = await stepHandler([dataImport], 'delete-lightning-resources');
