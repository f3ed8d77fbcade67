import { watchScenarios } from '../scenario/engine/watching.ts';

watchScenarios(true);
