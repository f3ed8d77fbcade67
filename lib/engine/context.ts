import type { Fleet } from './fleet.ts';

/** What the engine adds to every step's context, although only a registry's may use it. */
export interface EngineAccess {
  fleet: Fleet;
}
