import { JSONStringified } from '@aws-lambda-powertools/parser/helpers';
import { queueHandler } from './queue-handler.ts';
import { runStep } from './run-step.ts';
import { StepMessage } from './schedule.ts';
import type { Step } from './step.ts';

const Body = JSONStringified(StepMessage);

export const stepHandler = (step: Step) =>
  queueHandler((record, context) => runStep(step, Body.parse(record.body), () => context.getRemainingTimeInMillis()));
