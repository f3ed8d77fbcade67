import type { V1Affinity, V1Container, V1PodSpec, V1VolumeMount } from '@kubernetes/client-node';
import { groupBy, patched, type Wire } from '../../../kit/index.ts';
import { type Group, groupLabels, isBatch, selectorOf, wantsMutualTls } from '../group.ts';
import type { ExtraContainer, Service } from '../schema.ts';
import { statedFields } from './container.ts';
import { variablesOf } from './environment.ts';
import { resourcesOf } from './overcommit.ts';
import { isSoleWriter, sharesNodeBoundClaim, volumesOf } from './volumes.ts';

export const INJECT = 'sidecar.istio.io/inject';

export interface PodTemplate {
  metadata: { labels: Record<string, string>; annotations?: Record<string, string> };
  spec: Wire<V1PodSpec>;
}

const POD_MERGE_KEYS = new Map(
  Object.entries({
    containers: 'name',
    initContainers: 'name',
    volumes: 'name',
    env: 'name',
    imagePullSecrets: 'name',
    volumeMounts: 'mountPath',
    ports: 'containerPort',
    hostAliases: 'ip',
  }),
);

export function annotated(template: PodTemplate, more: Record<string, string | undefined>): PodTemplate {
  return Object.values(more).some(Boolean)
    ? (patched(template, { metadata: { annotations: more } }) as PodTemplate)
    : template;
}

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
  const probesByHttp = [service.startupProbe, service.readinessProbe, service.livenessProbe].some(
    (probe) => probe?.httpGet,
  );
  const rewritesProbes =
    wantsMutualTls(service) && (probesByHttp || (healthCheck?.http ?? healthCheck?.legacy?.kind === 'HTTP'));
  return {
    [INJECT]: String(meshEnable),
    ...(rewritesProbes && { 'sidecar.istio.io/rewriteAppHTTPProbers': 'true' }),
    ...(meshEnable && isBatch(service) && { 'sidecar.istio.io/nativeSidecar': 'true' }),
  };
}

export function podTemplate(
  group: Group,
  app: string,
  service: Service,
  main: Wire<V1Container>,
  hasIstio = false,
): PodTemplate {
  const { volumes, mounts, sidecarMounts, initMounts } = volumesOf(group, service);
  const extra = (name: string, container: ExtraContainer, volumeMounts?: V1VolumeMount[]) => ({
    name,
    ...statedFields(container),
    securityContext: patched(service.securityContext, container.securityContext ?? service.securityContext) as object,
    env: variablesOf(container.env),
    resources: container.resources && resourcesOf(group, container.resources, 'cpu'),
    volumeMounts,
  });
  const sidecars = (service.sidecars ?? []).map((each, at) => extra(`sidecar-${each.name}`, each, sidecarMounts[at]));
  const init = (service.init ?? []).map((each, at) => extra(each.name, each, initMounts[at]));
  const ends = isBatch(service);
  const sharesClaim = sharesNodeBoundClaim(group, service);
  const isAlone = group.spec.mode === 'Stateless' && isSoleWriter(service);
  const spec: Wire<V1PodSpec> = {
    containers: [{ ...main, volumeMounts: mounts }, ...(ends ? [] : sidecars)],
    // A pod ends only once its containers have, but Kubernetes stops sidecars of this form by itself.
    initContainers: [...init, ...(ends ? sidecars.map((sidecar) => ({ ...sidecar, restartPolicy: 'Always' })) : [])],
    restartPolicy: ends ? 'Never' : undefined,
    volumes,
    hostAliases: hostAliases(service),
    imagePullSecrets: service.imagePullSecrets,
    enableServiceLinks: service.enableServiceLinks ?? false,
    shareProcessNamespace: false,
    securityContext: service.podSecurityContext,
    serviceAccountName: service.serviceAccountName,
    terminationGracePeriodSeconds: service.terminationGracePeriodSeconds,
    priorityClassName: service.priorityClassName,
    nodeSelector: service.nodeSelector,
    topologySpreadConstraints: service.topologySpreadConstraints?.map((constraint) => ({
      labelSelector: { matchLabels: selectorOf(group, app) },
      ...constraint,
    })),
    tolerations: [
      ...(group.spec.mode === 'Operator' ? [] : (tolerationsOf(group) ?? [])),
      ...(service.tolerations ?? []),
    ],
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
  const annotations = { ...service.annotations, ...(group.spec.mode === 'Stateless' && meshAnnotations(service)) };
  const template = {
    metadata: {
      labels: {
        ...service.labels,
        app,
        ...groupLabels(group),
        ...(sharesClaim && SHARES_CLAIM),
        ...(isAlone && SOLE_WRITER),
        ...(asksForSidecar && { [INJECT]: 'true' }),
      },
      ...(Object.keys(annotations).length > 0 && { annotations }),
    },
    spec: withoutEmptyLists(spec),
  };
  return [group.spec.defaults?.podPatch, service.podPatch].reduce<PodTemplate>(
    (base, patch) => patched(base, patch ?? {}, POD_MERGE_KEYS) as PodTemplate,
    template,
  );
}

/** The server drops them, and would then count each apply as a change. */
const withoutEmptyLists = <T>(value: T): T =>
  JSON.parse(
    JSON.stringify(value, (_key, inner: unknown) => (Array.isArray(inner) && inner.length === 0 ? undefined : inner)),
  ) as T;
