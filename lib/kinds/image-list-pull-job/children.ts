// Kruise's ImagePullJobs: one for each image.
import type { Resource } from '../../api/resource.ts';
import { type KubeObject, objectType } from '../../kube/types.ts';
import { normaliseImage } from './image-reference.ts';
import { childName, templateHash, templateOf } from './revision.ts';
import type { Spec } from './schema.ts';
import type { ImageResult } from './summary.ts';

export interface ImagePullJob {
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
    spec: { ...templateOf(spec), image, imagePullPolicy, parallelism: spec.parallelism },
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
  const progress = { active: active > 0, completed: succeeded + failed >= desired };
  if (desired === 0)
    return { ...progress, failure: { ...about, reason: 'NoMatchingNodes', message: 'no node matches the selector' } };
  if (failed === 0) return progress;
  const summary = `${failed} of ${desired} nodes failed${message?.includes('exceeds') ? `; ${message}` : ''}`;
  return {
    ...progress,
    failure: { ...about, reason: 'PullFailed', message: summary, failedNodes: failedNodes.slice(0, 10) },
  };
}
