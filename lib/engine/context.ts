import type { KindDefinition } from '../kit/kind.ts';
import type { Fleet } from './fleet.ts';

/** What the engine adds to every step's context, although only Cluster's may use it. */
export interface EngineAccess {
  fleet: Fleet;
  /** Those deployed, of the kinds that the function was built with. */
  kinds: readonly KindDefinition[];
}
