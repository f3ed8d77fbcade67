import { JSONStringified } from '@aws-lambda-powertools/parser/helpers';
import type { KindDefinition } from '../kit/kind.ts';
import { deployed, loadStep } from './kind-code.ts';
import { queueHandler } from './queue-handler.ts';
import { runStep } from './run-step.ts';
import { StepMessage } from './schedule.ts';

const Body = JSONStringified(StepMessage);

/** `kinds` holds the step's own, and those whose resources it reads or sends. */
export async function stepHandler(kinds: readonly KindDefinition[], name: string) {
  const step = await loadStep(kinds, name);
  return queueHandler((record, context) =>
    runStep(step, deployed(kinds), Body.parse(record.body), () => context.getRemainingTimeInMillis()),
  );
}
