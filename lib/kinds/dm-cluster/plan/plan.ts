import { WORKER } from '../names.ts';
import type { Status } from '../status.ts';
import { type ComponentPlan, partOf, type Situation, wantsSuspension } from './component.ts';
import { planMasters } from './masters.ts';
import { planWorkers } from './workers.ts';

export interface Plan {
  components: [masters: ComponentPlan, workers: ComponentPlan];
  /** With what was decided, which must be stored before it is acted on. */
  status: Pick<Status, 'bootstrapped' | 'master' | 'worker'>;
}

export function plan(situation: Situation): Plan {
  const { resource, observed, assessed } = situation;
  const workersStopFirst =
    observed.components[WORKER].live !== undefined &&
    (!resource.spec.worker || wantsSuspension(partOf(resource, WORKER, resource.spec.worker)));
  const [masters, master] = planMasters(situation, !workersStopFirst);
  const [workers, worker] = planWorkers({ ...situation, assessed: { ...assessed, master } });
  return { components: [masters, workers], status: { bootstrapped: assessed.bootstrapped, master, worker } };
}
