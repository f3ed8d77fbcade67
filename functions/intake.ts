import { intakeHandler } from '../lib/engine/intake/handler.ts';
import { kinds } from '../lib/kinds/index.ts';

export const handler = intakeHandler(kinds);
