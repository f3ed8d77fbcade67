import { type ObjectType, plural, reconciling, type StepContext, type StepResult } from '../../../kit/index.ts';
import type { imageListPullJob } from '../definition.ts';

type Kind = typeof imageListPullJob;

/** Nothing cascades: the children go before the record. */
export async function cleanUp(
  { resource, objects }: StepContext<Kind>,
  type: ObjectType<unknown> | undefined,
): Promise<StepResult<Kind>> {
  if (type) await objects.observe(type, resource.metadata.namespace);
  const left = await objects.prune();
  if (!type || left.length === 0) return { forget: true };
  return {
    // A job that expires keeps its result to the end, for whoever finds only that it is gone.
    phase: resource.metadata.deletionTimestamp ? 'Deleting' : resource.status.phase,
    health: reconciling('Deleting', `waiting for ${plural(left.length, type.kind)} to go`),
    status: resource.status,
    next: 1,
  };
}
