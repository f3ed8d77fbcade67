// Whether a workload's pods would be admitted. Its own dry run does not tell: Pod Security only warns about it.
import type { V1PodTemplateSpec, V1SelfSubjectAccessReview } from '@kubernetes/client-node';
import { Pods } from '../../kube/builtin.ts';
import { hasStatus } from '../../kube/errors.ts';
import type { Kube } from '../../kube/kube.ts';
import { groupOf, type KubeObject, objectType, type Wire } from '../../kube/types.ts';

const AccessReviews = objectType<V1SelfSubjectAccessReview>('authorization.k8s.io/v1', 'SelfSubjectAccessReview');

interface WorkloadSpec {
  template?: Wire<V1PodTemplateSpec>;
  jobTemplate?: { spec?: WorkloadSpec };
  volumeClaimTemplates?: { metadata?: { name?: string } }[];
}

/** A pod as its controller would make it; nothing if the object is no workload. */
export function podOf(workload: KubeObject & { spec?: WorkloadSpec }, unbornAccounts: ReadonlySet<string>) {
  const { template, volumeClaimTemplates = [] } = workload.spec?.jobTemplate?.spec ?? workload.spec ?? {};
  if (!template?.spec || !['apps', 'batch'].includes(groupOf(workload))) return undefined;
  const { namespace, name } = workload.metadata;
  const { serviceAccountName, volumes = [] } = template.spec;
  const claims = volumeClaimTemplates.map(({ metadata: { name: claimName = '' } = {} }) => ({
    name: claimName,
    persistentVolumeClaim: { claimName },
  }));
  const { labels, annotations } = template.metadata ?? {};
  return {
    metadata: { namespace, generateName: `${name}-`, labels, annotations },
    spec: {
      ...template.spec,
      volumes: [...volumes.filter((volume) => !claims.some((claim) => claim.name === volume.name)), ...claims],
      // The same change makes that account, and until then admission would object to it.
      ...(unbornAccounts.has(`${namespace}/${serviceAccountName}`) && {
        serviceAccountName: undefined,
        serviceAccount: undefined,
      }),
    },
  };
}

/** Nothing if the pod would be admitted. A doubt is no `isRefusal`. */
export async function tryPod(
  kube: Kube,
  pod: NonNullable<ReturnType<typeof podOf>>,
): Promise<{ isRefusal: boolean; note: string } | undefined> {
  try {
    await kube.create(Pods, pod, { dryRun: true });
    return undefined;
  } catch (error) {
    if (!hasStatus(error, 400, 403, 422)) throw error;
    if (error.status === 403 && !(await mayCreatePods(kube, pod.metadata.namespace)))
      return { isRefusal: false, note: 'its pods were not checked, as Lullplane may not create pods' };
    // The pod's name is made up anew each time.
    const cause = error.message.replace(/^POST \S+ \d+ (pods "[^"]*" is forbidden: )?/, '');
    // A full quota may well have room once the old pods have gone. Only the text tells it from other refusals.
    return cause.startsWith('exceeded quota')
      ? { isRefusal: false, note: `one more of its pods would not fit now: ${cause}` }
      : { isRefusal: true, note: `its pods would be refused: ${cause}` };
  }
}

async function mayCreatePods(kube: Kube, namespace: string | undefined): Promise<boolean> {
  const review = { metadata: {}, spec: { resourceAttributes: { namespace, verb: 'create', resource: Pods.plural } } };
  return (await kube.create(AccessReviews, review, { dryRun: true })).status?.allowed ?? false;
}
