import { testedOptions } from '../../infra/testing/subject.ts';
import { builtIn } from '../../lib/kinds/index.ts';

export const STACK_OPTIONS = testedOptions(builtIn);
