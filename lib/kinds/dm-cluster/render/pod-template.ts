// Any change to what this renders restarts users' pods. Lists keep the order that tidb-operator gives them.
import type { V1PodSpec, V1PodTemplateSpec } from '@kubernetes/client-node';
import { DnsLabel, hashOf, isRecord, type Wire } from '../../../kit/index.ts';
import {
  CLIENT_PORT,
  type Component,
  componentLabels,
  dataDirectory,
  MASTER,
  PEER_PORT,
  peerService,
  setName,
  tlsDirectory,
} from '../names.ts';
import type { ComponentSpec, Inheritable, Spec } from '../schema.ts';

export type Template = Wire<V1PodTemplateSpec>;

/** One component of one cluster. */
export interface Part {
  cluster: string;
  namespace: string;
  uid: string;
  component: Component;
  spec: Spec;
  own: ComponentSpec;
}

/** The component's value, or else the cluster's. As in Go, an empty string or list counts as absent. */
export function inherited<Field extends Inheritable>({ spec, own }: Pick<Part, 'spec' | 'own'>, field: Field) {
  const isGiven = (value: unknown) => value !== undefined && value !== '' && !(Array.isArray(value) && !value.length);
  return [own[field], spec[field]].find(isGiven) as Spec[Field];
}

export const servesOpenApi = ({ component, spec }: Part): boolean => component === MASTER && spec.openAPI === true;

export const configMapOf = (pod: Wire<V1PodSpec> | undefined): string | undefined =>
  pod?.volumes?.find(({ name }) => name === 'config')?.configMap?.name;

const filled = <Value extends object>(value: Value | undefined) =>
  value && Object.keys(value).length > 0 ? value : undefined;
const fromField = (name: string, fieldPath: string) => ({ name, valueFrom: { fieldRef: { fieldPath } } });
const scriptFile = (component: Component) => `${component.replace('-', '_')}_start_script.sh`;

export function renderTemplate(part: Part, configMap: string): Template {
  const { cluster, component, spec, own } = part;
  const selector = componentLabels(cluster, component);
  const hostNetwork = inherited(part, 'hostNetwork') || undefined;
  const serviceAccount = component === MASTER ? spec.master.serviceAccount : undefined;
  const { volumes, mounts } = storageOf(part, configMap);
  const sidecars = own.additionalContainers ?? [];
  const main = sidecars.filter(({ name }) => name === component).reduce(strategicMerge, containerOf(part, mounts));

  const template = {
    metadata: {
      labels: { ...spec.labels, ...own.labels, ...selector },
      annotations: {
        'prometheus.io/scrape': 'true',
        'prometheus.io/port': String(CLIENT_PORT[component]),
        'prometheus.io/path': '/metrics',
        ...spec.annotations,
        ...own.annotations,
        // A master reads its configuration only when it starts, whatever the configUpdateStrategy.
        ...(servesOpenApi(part) && { 'lullplane.io/openapi': 'true' }),
      },
    },
    spec: {
      containers: [main, ...sidecars.filter(({ name }) => name !== component)],
      initContainers: filled(own.initContainers),
      volumes,
      hostNetwork,
      dnsPolicy: inherited(part, 'dnsPolicy') ?? (hostNetwork && 'ClusterFirstWithHostNet'),
      dnsConfig: inherited(part, 'dnsConfig'),
      affinity: inherited(part, 'affinity'),
      nodeSelector: filled({ ...spec.nodeSelector, ...own.nodeSelector }),
      tolerations: inherited(part, 'tolerations'),
      priorityClassName: inherited(part, 'priorityClassName'),
      schedulerName: inherited(part, 'schedulerName'),
      imagePullSecrets: inherited(part, 'imagePullSecrets'),
      securityContext: inherited(part, 'podSecurityContext'),
      terminationGracePeriodSeconds: own.terminationGracePeriodSeconds,
      automountServiceAccountToken: own.automountServiceAccountToken,
      serviceAccountName: serviceAccount,
      // The server copies each to the other, so an account could not be removed unless both are ours.
      serviceAccount,
      topologySpreadConstraints: inherited(part, 'topologySpreadConstraints')?.map(({ matchLabels, ...given }) => ({
        maxSkew: 1,
        whenUnsatisfiable: 'DoNotSchedule',
        labelSelector: { matchLabels: { ...selector, ...matchLabels } },
        ...given,
      })),
    },
  };
  return JSON.parse(JSON.stringify(template)) as Template;
}

function containerOf(part: Part, volumeMounts: object[]): unknown {
  const { cluster, component, spec, own } = part;
  const version = inherited(part, 'version');
  const withoutStorage = ({ storage: _storage, ...others }: Record<string, string> = {}) => filled(others);
  const [peerName, serviceName] = [peerService(cluster, component), setName(cluster, component)];
  const names: Record<string, string> =
    component === MASTER
      ? { PEER_SERVICE_NAME: peerName, SERVICE_NAME: serviceName }
      : { CLUSTER_NAME: cluster, HEADLESS_SERVICE_NAME: peerName };
  const env = [
    fromField('NAMESPACE', 'metadata.namespace'),
    ...Object.entries({ ...names, SET_NAME: serviceName, TZ: spec.timezone || 'UTC' }).map(([name, value]) => ({
      name,
      value,
    })),
    ...(inherited(part, 'hostNetwork') ? [fromField('POD_NAME', 'metadata.name')] : []),
  ];
  return {
    name: component,
    image: version ? `${own.baseImage}:${version}` : own.baseImage,
    imagePullPolicy: inherited(part, 'imagePullPolicy') ?? 'IfNotPresent',
    command: ['/bin/sh', `/usr/local/bin/${scriptFile(component)}`],
    ports: [
      ...(component === MASTER ? [{ name: 'peer', containerPort: PEER_PORT, protocol: 'TCP' }] : []),
      { name: 'client', containerPort: CLIENT_PORT[component], protocol: 'TCP' },
    ],
    env: [...env, ...(own.env ?? [])].filter(({ name }, at, all) => all.findIndex((v) => v.name === name) === at),
    envFrom: filled(own.envFrom),
    resources: {
      requests: withoutStorage(own.requests),
      limits: withoutStorage(own.limits),
      claims: filled(own.claims),
    },
    securityContext: own.securityContext,
    volumeMounts,
  };
}

function storageOf({ cluster, component, spec, own }: Part, configMap: string) {
  const fromMap = (key: string, path: string) => ({ configMap: { name: configMap, items: [{ key, path }] } });
  const standard = [
    {
      name: 'annotations',
      mountPath: '/etc/podinfo',
      source: { downwardAPI: { items: [{ path: 'annotations', fieldRef: { fieldPath: 'metadata.annotations' } }] } },
    },
    { name: 'config', mountPath: `/etc/${component}`, source: fromMap('config-file', `${component}.toml`) },
    { name: 'startup-script', mountPath: '/usr/local/bin', source: fromMap('startup-script', scriptFile(component)) },
  ];
  const tls = {
    name: `${component}-tls`,
    mountPath: tlsDirectory(component),
    source: { secret: { secretName: `${setName(cluster, component)}-cluster-secret` } },
  };
  const taken = new Set([component, ...[...standard, tls, ...(own.additionalVolumes ?? [])].map(({ name }) => name)]);
  const secrets = [
    ...(spec.tlsCluster?.enabled ? [tls] : []),
    ...[...new Set(spec.tlsClientSecretNames)].map((secretName) => ({
      // Not every Secret's name will do for a volume.
      name: DnsLabel.safeParse(secretName).success && !taken.has(secretName) ? secretName : `tls-${hashOf(secretName)}`,
      mountPath: `/var/lib/source-tls/${secretName}`,
      source: { secret: { secretName } },
    })),
  ];
  const readOnly = ({ name, mountPath }: { name: string; mountPath: string }) => ({ name, mountPath, readOnly: true });
  return {
    volumes: [
      ...[...standard, ...secrets].map(({ name, source }) => ({ name, ...source })),
      ...(own.additionalVolumes ?? []),
    ],
    mounts: [
      ...standard.map(readOnly),
      { name: component, mountPath: dataDirectory(component) },
      ...(own.additionalVolumeMounts ?? []),
      ...secrets.map(readOnly),
    ],
  };
}

/** The lists of a container that Kubernetes merges, and by which field. It replaces the others. */
const MERGE_KEYS: Record<string, string> = {
  env: 'name',
  ports: 'containerPort',
  volumeMounts: 'mountPath',
  volumeDevices: 'devicePath',
};

function strategicMerge(base: unknown, patch: unknown): unknown {
  if (!isRecord(base) || !isRecord(patch)) return patch;
  const merged = Object.entries(patch).map(([field, value]): [string, unknown] => {
    const [key, before] = [MERGE_KEYS[field], base[field]];
    if (!key || !Array.isArray(before) || !Array.isArray(value)) return [field, strategicMerge(before, value)];
    const items = [...(before as unknown[]), ...(value as unknown[])];
    const alike = Map.groupBy(items, (item) => (isRecord(item) ? item[key] : item));
    return [field, [...alike.values()].map((versions) => versions.reduce(strategicMerge))];
  });
  return { ...base, ...Object.fromEntries(merged) };
}
