// The pod that makes one node pull one image, and what its status says about the pull.
import type { V1Pod } from '@kubernetes/client-node';
import { type Live, type Rendered, type Resource, timestamp, truncate } from '../../kit/index.ts';
import type { Spec } from './schema.ts';

export interface TargetNode {
  name: string;
  uid: string;
}

export type Verdict =
  | { is: 'pulled' }
  | { is: 'active' }
  | { is: 'failed'; reason: string; message: string; final?: boolean };

export const PULL_POD_LABEL = { 'app.kubernetes.io/name': 'lullplane-image-pull' };
/**
 * The kubelet pulls before it finds out that this does not exist: so no shell is needed, and none of the image runs.
 * No image can supply it, as the runtime mounts /proc.
 */
export const NO_SUCH_COMMAND = '/proc/lullplane-pulled-this-image';

export const CONTAINER = 'pull';
/** Our own clock's, as time-outs must not depend on the cluster's. */
const STARTED_AT = 'lullplane.io/started-at';
const NOBODY = 65_534;

const AFTER_PULL = new Set(['CreateContainerConfigError', 'CreateContainerError', 'RunContainerError']);
const PULL_ERRORS = new Set([
  'ErrImagePull',
  'ImagePullBackOff',
  'ImageInspectError',
  'RegistryUnavailable',
  'SignatureValidationFailed',
]);

export function renderPullPod(
  { metadata, spec }: Resource<Spec>,
  name: string,
  image: string,
  node: TargetNode,
  now: number,
): Rendered<V1Pod> {
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name,
      namespace: metadata.namespace,
      labels: { ...PULL_POD_LABEL, 'sidecar.istio.io/inject': 'false' },
      annotations: { [STARTED_AT]: timestamp(now) },
      // Autoscalers need not move a pod that belongs to its node.
      ownerReferences: [{ apiVersion: 'v1', kind: 'Node', ...node }],
    },
    spec: {
      nodeName: node.name,
      restartPolicy: 'Never',
      tolerations: [{ operator: 'Exists' }],
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      terminationGracePeriodSeconds: 0,
      imagePullSecrets: spec.pullSecrets?.map((secret) => ({ name: secret })),
      securityContext: {
        runAsNonRoot: true,
        runAsUser: NOBODY,
        runAsGroup: NOBODY,
        seccompProfile: { type: 'RuntimeDefault' },
      },
      containers: [
        {
          name: CONTAINER,
          image,
          imagePullPolicy: spec.imagePullPolicy,
          command: [NO_SUCH_COMMAND],
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
        },
      ],
    },
  };
}

/** For a namespace whose quota admits only pods that state resources. Requests stay 0, or a full node would refuse it. */
export function withResources(pod: Rendered<V1Pod>): Rendered<V1Pod> {
  const resources = { requests: { cpu: '0', memory: '0' }, limits: { cpu: '100m', memory: '32Mi' } };
  const containers = pod.spec?.containers.map((container) => ({ ...container, resources })) ?? [];
  return { ...pod, spec: { ...pod.spec, containers } };
}

export const startedAt = ({ metadata }: Live<V1Pod>): number =>
  Date.parse(metadata.annotations?.[STARTED_AT] ?? '') || 0;

export function verdictOf({ status }: Pick<Live<V1Pod>, 'status'>, isOverdue: boolean): Verdict {
  // By name, as a webhook may have added containers.
  const container = status?.containerStatuses?.find(({ name }) => name === CONTAINER);
  const { reason = '', message = '' } = container?.state?.waiting ?? {};
  const failed = (why: string, text: string) => ({ is: 'failed' as const, reason: why, message: truncate(text, 400) });

  if (container?.imageID || AFTER_PULL.has(reason)) return { is: 'pulled' };
  if (reason === 'InvalidImageName') return { ...failed(reason, message), final: true };
  // Which of the first two shows depends only on when we look.
  if (PULL_ERRORS.has(reason)) return failed(reason === 'ImagePullBackOff' ? 'ErrImagePull' : reason, message);
  if (status?.phase === 'Failed')
    return failed(
      status.reason ?? container?.state?.terminated?.reason ?? 'PodFailed',
      status.message ?? 'the pod failed before the pull',
    );
  return isOverdue ? failed('Timeout', 'the pull took longer than pullPolicy.timeoutSeconds') : { is: 'active' };
}
