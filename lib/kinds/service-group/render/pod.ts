import type { V1Affinity, V1Container, V1PodSpec, V1VolumeMount } from '@kubernetes/client-node';
import { groupBy, type Wire } from '../../../kit/index.ts';
import { type Group, groupLabels, selectorOf, wantsMutualTls } from '../group.ts';
import type { ExtraContainer, Service } from '../schema.ts';
import { shell } from './container.ts';
import { variablesOf } from './environment.ts';
import { resourcesOf } from './overcommit.ts';
import { isSoleWriter, volumesOf } from './volumes.ts';

const INJECT = 'sidecar.istio.io/inject';

export const nodeAffinity = ({ nodeSelectorTerms }: Service): Wire<V1Affinity> | undefined =>
  nodeSelectorTerms?.length
    ? { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } }
    : undefined;

export const tolerationsOf = ({ settings }: Group) => settings.tolerations;

const spreading = (app: string): Wire<V1Affinity> => ({
  podAntiAffinity: {
    preferredDuringSchedulingIgnoredDuringExecution: ['kubernetes.io/hostname', 'topology.kubernetes.io/zone'].map(
      (topologyKey) => ({
        weight: 100,
        podAffinityTerm: { topologyKey, labelSelector: { matchLabels: { app } } },
      }),
    ),
  },
});

/** Tells a service's pods from those that it had before it got a claim. */
const SHARES_CLAIM = { 'lullplane.io/shares-claim': 'true' };

/** Tells a service's only pod from those that it gets when it is scaled up. */
const SOLE_WRITER = { 'lullplane.io/sole-writer': 'true' };

const byNode = (matchLabels: Record<string, string>) => ({
  requiredDuringSchedulingIgnoredDuringExecution: [
    { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels } },
  ],
});

/** Kubernetes keys these by address, so lines for one address are joined. */
function hostAliases({ hosts = [] }: Service) {
  const lines = hosts.map((line) => line.trim().split(/\s+/));
  return [...groupBy(lines, ([ip = '']) => ip)].map(([ip, same]) => ({
    ip,
    hostnames: same.flatMap((line) => line.slice(1)),
  }));
}

function meshAnnotations(service: Service) {
  const { meshEnable = false, healthCheck } = service;
  const rewritesProbes = wantsMutualTls(service) && (healthCheck?.http ?? healthCheck?.legacy?.kind === 'HTTP');
  return {
    [INJECT]: String(meshEnable),
    ...(rewritesProbes && { 'sidecar.istio.io/rewriteAppHTTPProbers': 'true' }),
  };
}

export function podTemplate(group: Group, app: string, service: Service, main: Wire<V1Container>, hasIstio = false) {
  const { volumes, mounts, sidecarMounts, initMounts } = volumesOf(group, service);
  const extra = (name: string, { image, cmd, env, resources }: ExtraContainer, volumeMounts?: V1VolumeMount[]) => ({
    name,
    image,
    command: shell(cmd),
    env: variablesOf(env),
    resources: resourcesOf(group, resources, 'cpu'),
    volumeMounts,
  });
  const sharesClaim = service.workload !== 'PerNode' && volumes.some((volume) => volume.persistentVolumeClaim);
  const isAlone = group.spec.mode === 'Stateless' && isSoleWriter(service);
  const spec: Wire<V1PodSpec> = {
    containers: [
      { ...main, volumeMounts: mounts },
      ...(service.sidecars ?? []).map((sidecar, index) =>
        extra(`sidecar-${sidecar.name}`, sidecar, sidecarMounts[index]),
      ),
    ],
    initContainers: service.init?.map((init, index) => extra(init.name, init, initMounts[index])),
    volumes,
    hostAliases: hostAliases(service),
    imagePullSecrets: service.imagePullSecrets,
    enableServiceLinks: service.enableServiceLinks ?? false,
    shareProcessNamespace: false,
    tolerations: group.spec.mode === 'Operator' ? undefined : tolerationsOf(group),
    affinity: {
      ...nodeAffinity(service),
      // A ReadWriteOnce volume is attached to one node, so a pod on any other would wait for it for ever.
      ...(sharesClaim ? { podAffinity: byNode({ ...selectorOf(group, app), ...SHARES_CLAIM }) } : spreading(app)),
      // A Deployment replaces a pod that is still stopping. The scheduler counts that one, and so holds its successor back.
      ...(isAlone && { podAntiAffinity: byNode({ ...selectorOf(group, app), ...SOLE_WRITER }) }),
    },
  };
  // Istio's webhook selects by labels, so the annotation is read only in a namespace that is labelled for injection.
  const asksForSidecar = hasIstio && service.meshEnable && !group.spec.serviceMesh;
  return {
    metadata: {
      labels: {
        app,
        ...groupLabels(group),
        ...(sharesClaim && SHARES_CLAIM),
        ...(isAlone && SOLE_WRITER),
        ...(asksForSidecar && { [INJECT]: 'true' }),
      },
      ...(group.spec.mode === 'Stateless' && { annotations: meshAnnotations(service) }),
    },
    spec: withoutEmptyLists(spec),
  };
}

/** The server drops them, and would then count each apply as a change. */
const withoutEmptyLists = <T>(value: T): T =>
  JSON.parse(
    JSON.stringify(value, (_key, inner: unknown) => (Array.isArray(inner) && inner.length === 0 ? undefined : inner)),
  ) as T;
