// Kruise's ImagePullJobs: one for each image.
import { type KubeObject, objectType, type Resource } from '../../kit/index.ts';
import { normaliseImage } from './image-reference.ts';
import { childName, templateHash, templateOf } from './revision.ts';
import type { Spec } from './schema.ts';
import type { ImageResult } from './summary.ts';

export interface ImagePullJob {
  spec?: { pullSecrets?: string[] };
  status?: {
    startTime?: string;
    desired?: number;
    active?: number;
    succeeded?: number;
    failed?: number;
    failedNodes?: string[];
    message?: string;
  };
}

export const KRUISE_VERSIONS = ['apps.kruise.io/v1beta1', 'apps.kruise.io/v1alpha1'];

export const imagePullJobs = (apiVersion: string) => objectType<ImagePullJob>(apiVersion, 'ImagePullJob');

export type Child = KubeObject & { spec: { image: string } };

const DAY_SECONDS = 86_400;
/** Kruise adds to a TTL, in 32 bits. */
const MAX_TTL_SECONDS = 2_000_000_000;

/**
 * Kruise remembers a node's pull for as long as the child's TTL, but also deletes the child then. A child finishes before
 * its job, so it gets time for its siblings too; the job deletes it when its own TTL ends.
 */
function childPolicy({ completionPolicy }: Spec): Spec['completionPolicy'] {
  const { ttlSecondsAfterFinished: ttl, activeDeadlineSeconds = 0 } = completionPolicy;
  if (ttl === undefined) return completionPolicy;
  const ttlSecondsAfterFinished = Math.min(MAX_TTL_SECONDS, ttl + Math.max(DAY_SECONDS, activeDeadlineSeconds));
  return { ...completionPolicy, ttlSecondsAfterFinished };
}

/** Kruise's webhook tells an empty value from none: it refuses `selector: {}` beside `podSelector`, and see `isStuck`. */
const withoutEmpties = ({ selector = {}, pullSecrets }: Spec) => ({
  selector: Object.values(selector).some((part) => Object.keys(part).length > 0) ? selector : undefined,
  pullSecrets: pullSecrets?.length ? pullSecrets : undefined,
});

/** Kruise's own first write drops an empty `pullSecrets`, which its webhook, from 1.9, refuses as a change. So would ours. */
export const isStuck = ({ spec }: ImagePullJob): boolean => spec?.pullSecrets?.length === 0;

/** In the order of `spec.images`. */
export function renderChildren({ metadata, spec }: Resource<Spec>, apiVersion: string): Child[] {
  const hash = templateHash(spec);
  // Kruise 1.5 has no such field, and refuses it. Later releases of that API version default it to this.
  const isImplied = apiVersion.endsWith('/v1alpha1') && spec.imagePullPolicy === 'IfNotPresent';
  const imagePullPolicy = isImplied ? undefined : spec.imagePullPolicy;
  return spec.images.map((image) => ({
    apiVersion,
    kind: 'ImagePullJob',
    metadata: {
      name: childName(metadata.name, [metadata.uid, normaliseImage(image), hash]),
      namespace: metadata.namespace,
      labels: { 'controller-revision-hash': hash },
    },
    spec: {
      ...templateOf(spec),
      ...withoutEmpties(spec),
      completionPolicy: childPolicy(spec),
      image,
      imagePullPolicy,
      parallelism: spec.parallelism,
    },
  }));
}

/** `overdue`: the deadline has passed since the child was created. */
export function resultOf(child: Child, live: ImagePullJob | undefined, overdue: boolean): ImageResult {
  const about = { name: child.spec.image, imagePullJob: child.metadata.name };
  const {
    startTime,
    desired = 0,
    active = 0,
    succeeded = 0,
    failed = 0,
    failedNodes = [],
    message,
  } = live?.status ?? {};
  if (!startTime) {
    const failure = {
      ...about,
      reason: 'DeadlineExceeded',
      message: 'Kruise did not start this pull before the deadline',
    };
    return overdue && live ? { active: false, completed: true, failure } : { active: false, completed: false };
  }
  const progress = { active: active > 0, completed: succeeded + failed >= desired, nodes: desired };
  if (desired === 0)
    return { ...progress, failure: { ...about, reason: 'NoMatchingNodes', message: 'no node matches the selector' } };
  if (failed === 0) return progress;
  const summary = `${failed} of ${desired} nodes failed${message?.includes('exceeds') ? `; ${message}` : ''}`;
  return {
    ...progress,
    failure: { ...about, reason: 'PullFailed', message: summary, failedNodes: failedNodes.slice(0, 10) },
  };
}
