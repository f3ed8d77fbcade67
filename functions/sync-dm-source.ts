import { stepHandler } from '../lib/engine/step-handler.ts';
import { kinds } from '../lib/kinds/index.ts';

export const handler = await stepHandler(kinds, 'sync-dm-source');
