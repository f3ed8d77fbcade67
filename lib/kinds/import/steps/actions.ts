import { defineActions } from '../../../engine/actions/actions.ts';
import { dataImport } from '../definition.ts';

export const dataImportActions = defineActions(dataImport, { desiredObjects: async () => [] });
