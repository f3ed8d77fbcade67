// Reads what a decision needs besides the resource and its Cluster, and decides.
import { faultMessage } from '../../api/bugs.ts';
import { Stall } from '../../api/errors.ts';
import { hashOf } from '../../api/hash.ts';
import type { Problem } from '../../api/problems.ts';
import { environment } from '../../cloud/environment.ts';
import type { Request } from '../../kit/request.ts';
import { CorruptItem, expiredResourceOf } from '../../store/decode.ts';
import { isLive, type ResourceItem } from '../../store/items.ts';
import { revisionsOf } from '../../store/revisions.ts';
import { table } from '../backend.ts';
import { type ClusterResource, decodeCluster } from '../stored-cluster.ts';
import { logger } from '../telemetry.ts';
import { decide, type Decision, refuseCorrupt } from './decide.ts';
import { problemsWithNeighbours } from './neighbours.ts';
import { type Claim, ownershipOf, refuseStranger } from './ownership.ts';

/** Where a command comes from. */
export interface Origin {
  id: string;
  time: string;
  messageId: string;
  sender: string;
  fromAdminQueue: boolean;
  claim?: Claim;
}

const refuse = (...problems: Problem[]): Decision => ({ do: 'reject', problems });

export async function decideFully(
  request: Request,
  origin: Origin,
  stored?: ResourceItem,
  clusterItem?: ResourceItem,
): Promise<Decision> {
  const { command, kind, ref } = request;
  const item = isLive(stored) ? stored : undefined;
  const strangers =
    kind.spansClusters && item && !origin.fromAdminQueue ? await refuseStranger(request, item, origin.sender) : [];
  if (strangers.length > 0) return refuse(...strangers);

  const facts = await Promise.all([
    ownershipOf(request, item, origin.claim),
    command.action === 'rollback' && item ? revisionsOf(table(), item) : [],
  ]).catch((error: unknown) => {
    if (error instanceof CorruptItem) return error;
    throw error;
  });
  // Orphaning is the way out for a corrupt resource.
  if (facts instanceof CorruptItem && !(command.action === 'delete' && command.orphan)) return refuseCorrupt(facts);
  const [ownership, revisions] = facts instanceof CorruptItem ? [{ refusals: [], owner: undefined }, []] : facts;

  // From the message, not random, so that a repeated delivery names the same objects.
  const newUid = hashOf([ref, origin.id, origin.messageId], 32).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
  let cluster: ClusterResource | undefined;
  const decision = orProblem(() => {
    cluster = !kind.registry && isLive(clusterItem) ? decodeCluster(clusterItem, ref.cluster) : undefined;
    const [expired, { attachment }] = [expiredResourceOf(stored, kind), environment];
    return decide({ ...request, ...origin, item, expired, stored, cluster, attachment, newUid, ownership, revisions });
  }, refuse);
  if (decision.do !== 'write') return decision;
  const problems = await problemsWithNeighbours(
    { ...request, manifest: decision.manifest },
    origin.sender,
    item,
    cluster,
  );
  return problems.length > 0 ? refuse(...problems) : decision;
}

/** Pure checks would throw the same way on every retry, and block the command's group meanwhile. */
export function orProblem<T>(work: () => T, refuse: (problem: Problem) => T): T {
  try {
    return work();
  } catch (error) {
    if (error instanceof Stall) return refuse({ path: 'cluster', message: error.message });
    logger.error('cannot check a command', { error });
    return refuse({ path: '', message: faultMessage(error) });
  }
}
