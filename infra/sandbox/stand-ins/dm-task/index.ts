// Plays DM's sources and tasks, behind the masters that the DMCluster's stand-in runs. It moves no rows.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { messageOf } from '../../../../lib/api/values.ts';
import type { ClusterAccess, StandIn } from '../../cluster/stand-in.ts';
import type { Witness } from '../dm-cluster/api.ts';
import type { Ensemble, Process } from '../dm-cluster/ensemble.ts';
import { Databases } from './databases.ts';
import { type Answer, answer, NOT_FOUND, type Request } from './routes.ts';
import { Scheduler } from './scheduler.ts';
import { seedBilling } from './seed.ts';
import type { Pace } from './subtask.ts';
import { coded } from './wire.ts';

export class MigrationStandIn implements StandIn {
  readonly violations: string[] = [];
  readonly databases = new Databases();
  readonly schedulers = new Map<Ensemble, Scheduler>();
  /** Each is shown every request, with its answer. */
  readonly observers: ((request: Request, answer: Answer) => void)[] = [];
  readonly pace: Pace = { copySeconds: 5, transactionsPerSecond: 400, checkpointSeconds: 2 };
  readonly #cluster: ClusterAccess;
  readonly #done: string[] = [];
  readonly #witness: Witness = {
    did: (what) => void this.#done.push(what),
    noted() {},
    harmed: (what) => void this.violations.push(what),
  };

  constructor(cluster: ClusterAccess) {
    this.#cluster = cluster;
  }

  /** Sorted, as resources change side by side. */
  get unrepeatable(): string[] {
    return this.#done.toSorted();
  }

  seed(): Promise<void> {
    return seedBilling(this.#cluster);
  }

  async tick(): Promise<void> {
    for (const scheduler of this.schedulers.values()) scheduler.tick(this.pace);
  }

  async serve(ensemble: Ensemble, self: Process, incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = 'GET', url = '' } = incoming;
    const content = await text(incoming).catch(() => undefined);
    if (content === undefined) return;
    try {
      const request = { method, url, body: content ? (JSON.parse(content) as unknown) : undefined };
      const [status, body = ''] = this.answerAs(ensemble, self, request);
      const isText = typeof body === 'string';
      response.writeHead(status, { 'content-type': isText ? 'text/plain' : 'application/json' });
      response.end(isText ? body : JSON.stringify(body));
    } catch (error) {
      this.violations.push(`${method} ${url}: ${messageOf(error)}`);
      response.writeHead(400).end();
    }
  }

  answerAs(ensemble: Ensemble, self: Process, request: Request): Answer {
    const given = this.#forward(ensemble, self, request);
    for (const observer of this.observers) observer(request, given);
    return given;
  }

  #forward(ensemble: Ensemble, self: Process, request: Request): Answer {
    const { leader } = ensemble;
    const serves = ({ launch }: Process) => launch.openapi || request.url.startsWith('/apis/');
    if (!serves(self)) return NOT_FOUND;
    if (!leader || !ensemble.hasQuorum) return [400];
    if (!leader.up) return [502];
    if (!serves(leader)) return NOT_FOUND;
    if (ensemble.schedulerStopped && request.method !== 'GET')
      return [400, { error_code: 46_001, error_msg: coded(46_001, 'the scheduler has not started') }];
    const scheduler = this.schedulers.get(ensemble) ?? new Scheduler(ensemble, this.databases, this.#witness);
    this.schedulers.set(ensemble, scheduler);
    return answer(scheduler, request, this.#witness);
  }
}
