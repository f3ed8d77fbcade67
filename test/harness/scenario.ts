// The published harness, with what only this repository has: its functions/ folder, and an IAM simulator.
import { ROOT } from '../../infra/root.ts';
import { harness } from '../../infra/testing/index.ts';
import { builtIn } from '../../lib/kinds/index.ts';
import { roleAllows } from './iam.ts';

export const { scenario, crashTested, inWorld, conforms } = harness(builtIn, { source: ROOT, roleAllows });

/** For a test's own kinds. */
export const harnessOf = (stack, options = {}) => harness(stack, { roleAllows, ...options });
