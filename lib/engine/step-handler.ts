import { JSONStringified } from '@aws-lambda-powertools/parser/helpers';
import * as z from 'zod';
import type { KindDefinition } from '../kit/kind.ts';
import { deployed, loadStep } from './kind-code.ts';
import { queueHandler } from './queue-handler.ts';
import { runStep } from './run-step.ts';
import { StepMessage, wake } from './schedule.ts';

const Body = JSONStringified(z.union([StepMessage, z.object({ wake: z.string().min(1) })]));

/** `kinds` holds the step's own, and those whose resources it reads or sends. */
export async function stepHandler(kinds: readonly KindDefinition[], name: string) {
  const step = await loadStep(kinds, name);
  return queueHandler(async (record, context) => {
    const body = Body.parse(record.body);
    // A timer outside the stack, such as an EventBridge schedule, has no ticket.
    await ('wake' in body
      ? wake(body.wake)
      : runStep(step, deployed(kinds), body, () => context.getRemainingTimeInMillis()));
  });
}
