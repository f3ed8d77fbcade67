import { actionHandler } from '../lib/engine/actions/handler.ts';
import { kinds } from '../lib/kinds/index.ts';

export const handler = actionHandler(kinds);
