import { driftScenarios } from './watch-drift.ts';
import { faultScenarios } from './watch-faults.ts';

driftScenarios(false);
faultScenarios(false);
