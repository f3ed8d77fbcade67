import type { KindDefinition } from '../../kit/kind.ts';
import { deployed } from '../kind-code.ts';
import { queueHandler } from '../queue-handler.ts';
import type { ActionMessage } from './message.ts';
import { runAction } from './run-action.ts';

export const actionHandler = (kinds: readonly KindDefinition[]) =>
  queueHandler((record, context) =>
    runAction(deployed(kinds), JSON.parse(record.body) as ActionMessage, context.getRemainingTimeInMillis()),
  );
