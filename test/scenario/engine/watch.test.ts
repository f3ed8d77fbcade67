import { watchScenarios } from './watching.ts';

watchScenarios(false);
