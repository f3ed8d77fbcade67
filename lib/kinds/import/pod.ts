import type { V1PodTemplateSpec } from '@kubernetes/client-node';
import { OWNER_LABEL, parseQuantity, type Wire } from '../../kit/index.ts';
import { type CredentialFiles, CREDENTIALS_DIRECTORY } from './credentials.ts';
import { patched } from './pod-patch.ts';
import type { Settings, Spec } from './schema.ts';
import type { Import, Plan } from './status.ts';
import { MOUNTS, PORT, TOML_KEY } from './toml.ts';

type Template = Wire<V1PodTemplateSpec>;

export const CONTAINER = 'tidb-lightning';
export const NODE_LABEL = 'lullplane.io/import-node';
export const NODE_TAINT = { key: 'dedicated', value: 'tidb-lightning' };

const DEFAULT_REQUESTS = { cpu: '2', memory: '4Gi' };
const CONFINED = { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } };

/** Gives the pod's own network time to reach the database. If it never does, Lightning's error says more than ours. */
export const renderProbeScript = (): string => `tries=0
# Some builds of busybox have no -z.
if nc -h 2>&1 | grep -q -e -z; then
  answers() { nc -z -w 3 "$@"; }
else
  answers() { nc -w 3 "$@" -e true; }
fi
until answers "$CLUSTER_NAME-tidb" "$SQL_PORT"; do
  tries=$((tries + 1))
  if [ "$tries" -ge 91 ]; then
    echo "$CLUSTER_NAME-tidb does not answer on port $SQL_PORT; starting all the same"
    break
  fi
  sleep 1
done
`;

export const selectorOf = ({ metadata }: Import): Record<string, string> => ({ [OWNER_LABEL]: metadata.uid });

export const labelsOf = ({ metadata }: Import): Record<string, string> => ({
  ...metadata.labels,
  'app.kubernetes.io/name': 'tidb-lightning',
  'app.kubernetes.io/component': 'tidb-lightning',
  'app.kubernetes.io/instance': metadata.name,
  'app.kubernetes.io/managed-by': 'lullplane',
});

function resourcesOf(spec: Spec, settings: Settings) {
  const { requests, limits } = spec.resources ?? settings.resources ?? {};
  // Kubernetes requests what is limited, and a default above the limit would be refused.
  const defaults = Object.entries(DEFAULT_REQUESTS).filter(([name]) => !limits?.[name]);
  return { requests: { ...Object.fromEntries(defaults), ...requests }, limits };
}

/** Lightning would count the node's CPUs, which are its own only on a dedicated node. */
export function cpusOf(spec: Spec, settings: Settings, plan: Plan): number | undefined {
  const { requests, limits } = resourcesOf(spec, settings);
  const cpu = limits?.cpu ?? (plan.nodeGroup ? undefined : requests.cpu);
  return cpu === undefined ? undefined : Math.max(1, Math.floor(parseQuantity(cpu)));
}

export function renderPodTemplate(
  resource: Import,
  settings: Settings,
  plan: Plan,
  credentials?: CredentialFiles,
): Template {
  const { metadata, spec } = resource;
  const volumes = volumesOf(metadata.name, plan, credentials);
  const template: Template = {
    metadata: {
      annotations: {
        'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false',
        'karpenter.sh/do-not-disrupt': 'true',
        // All that Karpenter read before it had the other.
        'karpenter.sh/do-not-evict': 'true',
        'prometheus.io/scrape': 'true',
        'prometheus.io/port': String(PORT),
        'prometheus.io/path': '/metrics',
        ...(plan.clusterTlsSecret && { 'prometheus.io/scheme': 'https' }),
      },
    },
    spec: {
      serviceAccountName: spec.serviceAccountName ?? settings.serviceAccountName,
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      securityContext: {
        runAsNonRoot: true,
        runAsUser: 1000,
        runAsGroup: 2000,
        fsGroup: 2000,
        seccompProfile: { type: 'RuntimeDefault' },
      },
      initContainers: [
        {
          name: `${CONTAINER}-init`,
          image: settings.initImage,
          imagePullPolicy: 'IfNotPresent',
          command: ['sh', '-c', renderProbeScript()],
          env: [
            { name: 'CLUSTER_NAME', value: spec.clusterName },
            { name: 'SQL_PORT', value: String(spec.target.port) },
          ],
          resources: { requests: { cpu: '10m', memory: '16Mi' }, limits: { cpu: '100m', memory: '64Mi' } },
          securityContext: CONFINED,
        },
      ],
      containers: [
        {
          name: CONTAINER,
          image: plan.image,
          imagePullPolicy: 'IfNotPresent',
          command: ['/tidb-lightning', '--server-mode', '--config', `${MOUNTS.config}/${TOML_KEY}`, '--log-file', '-'],
          env: Object.entries(credentials?.env ?? {}).map(([name, value]) => ({ name, value })),
          ports: [{ name: 'http', containerPort: PORT }],
          resources: resourcesOf(spec, settings),
          securityContext: CONFINED,
          volumeMounts: volumes.map(({ name, mountPath }) => ({ name, mountPath, readOnly: name !== 'sort' })),
        },
      ],
      volumes: volumes.map(({ mountPath: _mountPath, ...volume }) => volume),
    },
  };
  const custom = patched(patched(template, settings.podPatch ?? {}), spec.podPatch ?? {}) as Template;
  const tolerations = Array.isArray(custom.spec?.tolerations) ? custom.spec.tolerations : [];
  // Last, because the steps depend on these.
  return patched(custom, {
    metadata: { labels: { ...labelsOf(resource), ...selectorOf(resource) } },
    spec: {
      restartPolicy: 'Never',
      tolerations: [...tolerations, { ...NODE_TAINT, operator: 'Equal', effect: 'NoSchedule' }],
      nodeSelector: plan.nodeGroup && { [NODE_LABEL]: plan.nodeGroup.name },
    },
  }) as Template;
}

function volumesOf(name: string, plan: Plan, credentials?: CredentialFiles) {
  const secret = (volume: string, mountPath: string, secretName?: string, items?: { key: string; path: string }[]) =>
    secretName ? [{ name: volume, mountPath, secret: { secretName, items } }] : [];
  const files = Object.entries(credentials?.files ?? {}).map(([key, { path }]) => ({ key, path }));
  const sort =
    plan.sortVolume === 'claim'
      ? { persistentVolumeClaim: { claimName: name } }
      : { emptyDir: { sizeLimit: plan.storage } };
  return [
    ...secret('config', MOUNTS.config, name, [{ key: TOML_KEY, path: TOML_KEY }]),
    { name: 'sort', mountPath: MOUNTS.sort, ...sort },
    ...(credentials ? secret(credentials.volume, CREDENTIALS_DIRECTORY, name, files) : []),
    ...secret('lightning-tls', MOUNTS.clusterTls, plan.clusterTlsSecret),
    ...secret('tidb-client-tls', MOUNTS.sqlTls, plan.sqlTlsSecret),
  ];
}
