import { lambda } from '../lib/engine/lambda.ts';
import { sweep } from '../lib/engine/sweep.ts';

export const handler = lambda((_event, context) => sweep(() => context.getRemainingTimeInMillis()));
