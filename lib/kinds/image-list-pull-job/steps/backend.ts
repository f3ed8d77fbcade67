import { conditionOf, hasStatus, type Kube, type Resource, Stall } from '../../../kit/index.ts';
import { imagePullJobs, KRUISE_VERSIONS, renderChildren } from '../children.ts';
import type { Spec, Status } from '../schema.ts';

/** The version in use while Kruise serves it, and otherwise its newest. */
export async function servedKruiseVersion(
  kube: Kube,
  { metadata, status }: Resource<Spec, Status>,
): Promise<string | undefined> {
  const inUse = status.childApiVersion;
  // A poll need not ask: if the version is gone it fails, and the next step asks.
  if (inUse && !metadata.deletionTimestamp && conditionOf(status, 'Ready')?.reason === 'Pulling') return inUse;
  for (const version of new Set([...(inUse ? [inUse] : []), ...KRUISE_VERSIONS]))
    if (await kube.serves(imagePullJobs(version))) return version;
  return undefined;
}

/** Whether Kruise does this job's pulling. Its CRD can exist while its webhook refuses every child, so only a dry run tells. */
export async function usesKruise(
  kube: Kube,
  job: Resource<Spec, Status>,
  version: string | undefined,
): Promise<boolean> {
  const backend = job.status.backend ?? job.spec.backend;
  if (backend === 'kruise' && !version)
    throw new Stall(
      'KruiseNotInstalled',
      'the cluster serves no ImagePullJob; install OpenKruise, or leave backend at auto',
    );
  if (backend !== 'auto') return backend === 'kruise';

  if (version && (await acceptsChildren(kube, job, version))) return true;
  if (job.spec.sandboxConfig)
    throw new Stall(
      'KruiseNotInstalled',
      "sandboxConfig needs Kruise's image pulling, which this cluster does not have",
    );
  return false;
}

async function acceptsChildren(kube: Kube, job: Resource<Spec, Status>, version: string): Promise<boolean> {
  try {
    for (const child of renderChildren(job, version).slice(0, 1))
      await kube.create(imagePullJobs(version), child, { dryRun: true });
    return true;
  } catch (error) {
    // A quota or RBAC refuses with 403 too, and must not pin the wrong backend.
    if (hasStatus(error, 403) && /feature.?gate/i.test(error.message)) return false;
    if (hasStatus(error, 409)) return true;
    throw error;
  }
}
