// A scenario's time jumps from one thing that is due to the next. It also stands in for the sweep's schedule.
import { vi } from 'vitest';
import type { SimulatedCluster } from '../sandbox/cluster/simulated-cluster.ts';
import type { Lambdas } from './lambdas.ts';
import type { Settler } from './settle.ts';

const SWEEP_MS = 60_000;

export class Clock {
  readonly #lambdas: Lambdas;
  readonly #cluster: SimulatedCluster;
  readonly #settler: Settler;
  #nextSweep = Date.now() + SWEEP_MS;

  constructor(lambdas: Lambdas, cluster: SimulatedCluster, settler: Settler) {
    this.#lambdas = lambdas;
    this.#cluster = cluster;
    this.#settler = settler;
  }

  /** To the next moment at which anything is due, or to `limit` if that is sooner. */
  async moveOn(limit: number): Promise<void> {
    // A test may have set the clock back.
    this.#nextSweep = Math.min(this.#nextSweep, Date.now() + SWEEP_MS);
    const ticks = this.#cluster.standIns.flatMap((each) => each.nextTickAt?.() ?? []).filter((at) => at > Date.now());
    const next = Math.min(
      limit,
      this.#nextSweep,
      this.#lambdas.queues.nextVisibleAt(),
      this.#lambdas.watchers.nextTickAt(),
      ...ticks,
    );
    vi.setSystemTime(Math.max(Date.now(), next));
    await this.#settler.settle();
    if (Date.now() < this.#nextSweep) return;
    this.#nextSweep = Date.now() + SWEEP_MS;
    await this.#lambdas.invoke('sweep', {});
  }
}
