// Which services must stay as they are for now. Pure.
import { Jobs } from '../../kit/index.ts';
import { type Group, inDependencyOrder, type Piece } from './group.ts';
import { endOfJob, jobsOf, runOf } from './jobs.ts';
import type { Trouble } from './pod-records.ts';
import { isRolledOut } from './readiness.ts';
import type { Service } from './schema.ts';

export const WAITING = 'WaitingForDependency';

export const appOfObject = ({ metadata }: Piece['object']): string => metadata.labels?.app ?? '';

/** The Jobs that have yet to end, other than the one that the service now asks for. */
export function unfinishedPredecessors(group: Group, service: Service) {
  const { name } = runOf(group, service);
  return jobsOf(group, service).filter((job) => job.metadata.name !== name && !endOfJob(job));
}

/** Why each of the `changing` services waits. A service that is changing does not count as healthy yet. */
export function holdsOf(group: Group, changing: ReadonlySet<string>): Map<string, Trouble> {
  const { mode, services, rolloutOrder } = group.spec;
  const holds = new Map<string, Trouble>();
  if (mode !== 'Stateless') return holds;
  for (const service of inDependencyOrder(services).filter(({ name }) => changing.has(name))) {
    const waitsForAll = rolloutOrder === 'Dependencies' || service.workload === 'Job';
    const blocker = services
      .filter(
        ({ name, workload }) =>
          service.depends?.includes(name) && (waitsForAll || workload === 'Job' || holds.has(name)),
      )
      .find((other) => changing.has(other.name) || !isRolledOut(group, other));
    if (blocker) {
      const awaited = blocker.workload === 'Job' ? 'has completed' : 'is healthy';
      holds.set(service.name, { reason: WAITING, message: `stays as it is until ${blocker.name} ${awaited}` });
      continue;
    }
    const [earlier] = service.workload === 'Job' ? unfinishedPredecessors(group, service) : [];
    if (earlier) {
      const message = `${Jobs.kind} ${earlier.metadata.name} has yet to end; kill its pod if it hangs`;
      holds.set(service.name, { reason: 'WaitingForEarlierRun', message });
    }
  }
  return holds;
}
