import type { KindDefinition } from '../kit/kind.ts';
import { lambda } from './lambda.ts';
import { sweep } from './sweep.ts';

export const sweepHandler = (_kinds: readonly KindDefinition[]) =>
  lambda((_event, context) => sweep(() => context.getRemainingTimeInMillis()));
