import { driftScenarios } from '../scenario/engine/watch-drift.ts';
import { faultScenarios } from '../scenario/engine/watch-faults.ts';

driftScenarios(true);
faultScenarios(true);
