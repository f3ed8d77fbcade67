import * as z from 'zod';
import { defineKind } from '../../api/kind.ts';

export const dataImport = defineKind({
  kind: 'Import',
  apiVersions: ['lullplane.io/v1'],
  scope: 'namespace',
  spec: z.strictObject({}).refine(() => false, 'this kind is not built yet'),
  status: z.object({}),
  settings: z.strictObject({}),
  steps: {},
  dueStep: () => '',
  columns: [],
});
