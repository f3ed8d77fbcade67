import { sweepHandler } from '../lib/engine/sweep-handler.ts';
import { kinds } from '../lib/kinds/index.ts';

export const handler = sweepHandler(kinds);
