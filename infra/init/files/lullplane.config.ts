import { dataImport } from 'lullplane/kinds';
import { defineStack } from 'lullplane/kit';
import { podBudget } from './kinds/pod-budget.ts';

export default defineStack({ kinds: [dataImport, podBudget] });
