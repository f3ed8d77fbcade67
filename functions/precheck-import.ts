import { stepHandler } from '../lib/engine/step-handler.ts';
import { precheckImport } from '../lib/kinds/import/steps/precheck-import.ts';

export const handler = stepHandler(precheckImport);
