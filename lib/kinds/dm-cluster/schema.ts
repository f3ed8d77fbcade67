import semver from 'semver';
import * as z from 'zod';
import {
  Annotations,
  DnsLabel,
  DnsSubdomain,
  LabelKey,
  Labels,
  messageOf,
  parseQuantity,
  Quantity,
} from '../../kit/index.ts';
import { renderConfig } from './config.ts';
import { GRANT } from './names.ts';

/** With these, the status of the largest cluster still fits its item. */
export const MAX_MASTERS = 15;
export const MAX_WORKERS = 128;
export const MAX_FAILOVERS = 16;

const Passed = z.record(z.string(), z.unknown());
const passed = (what: string) => Passed.optional().describe(`${what}, as in a pod.`);
const listOf = <Item extends z.ZodType>(item: Item, description: string) =>
  z.array(item).max(100).optional().describe(description);
const ignored = z.unknown().optional().describe('Accepted and ignored.');

const Version = z
  .string()
  .regex(/^(\w[\w.-]{0,127}(@sha256:[0-9a-f]{64})?)?$/, 'must be an image tag, such as v8.5.7')
  .refine(
    (version) => !/^v?\d+(\.|$)/.test(version) || (semver.coerce(version)?.major ?? 2) >= 2,
    'must be v2.0.0 or later: earlier versions of DM cannot form a cluster',
  );

const Config = z.union([z.string(), Passed], 'must be TOML text or an object').superRefine((config, context) => {
  try {
    renderConfig(config);
  } catch (error) {
    const { line } = error as { line?: number };
    const [cause = ''] = messageOf(error).replace('Invalid TOML document: ', '').split('\n');
    context.addIssue({ code: 'custom', message: `is not valid TOML: ${cause}${line ? ` (line ${line})` : ''}` });
  }
});

const Resources = z.record(LabelKey, Quantity);
const Container = z.looseObject({ name: DnsLabel, image: z.string().min(1) });

const inheritable = {
  version: Version.optional().describe('The image tag; v2.0.0 or later.'),
  configUpdateStrategy: z
    .enum(['InPlace', 'RollingUpdate', ''])
    .optional()
    .describe('InPlace (the default) restarts nothing; RollingUpdate restarts the pods when config changes.'),
  imagePullPolicy: z.enum(['Always', 'IfNotPresent', 'Never']).optional().describe('IfNotPresent by default.'),
  suspendAction: z
    .strictObject({
      suspendStatefulSet: z.boolean().optional().describe('Stop the pods, and keep volumes and membership.'),
    })
    .optional(),
  imagePullSecrets: listOf(z.strictObject({ name: DnsSubdomain }), 'Registry Secrets in this namespace.'),
  hostNetwork: z.boolean().optional().describe("Needs the Cluster's podPolicy.allowHostNetwork."),
  affinity: passed('Affinity'),
  tolerations: listOf(Passed, 'Tolerations, as in a pod.'),
  priorityClassName: z.string().max(253).optional().describe('As in a pod.'),
  schedulerName: z.string().max(253).optional().describe('As in a pod.'),
  dnsConfig: passed('DNS settings'),
  dnsPolicy: z
    .enum(['ClusterFirst', 'ClusterFirstWithHostNet', 'Default', 'None'])
    .optional()
    .describe('ClusterFirstWithHostNet by default with hostNetwork.'),
  podSecurityContext: passed('The security context'),
  statefulSetUpdateStrategy: z
    .enum(['RollingUpdate', 'OnDelete'])
    .optional()
    .describe('With OnDelete, a pod changes only when you delete it.'),
  podManagementPolicy: z.enum(['Parallel', 'OrderedReady']).optional().describe('Parallel by default.'),
  topologySpreadConstraints: listOf(
    z.looseObject({ topologyKey: LabelKey, matchLabels: Labels.optional() }),
    "maxSkew is 1 by default, and the selector matches the component's pods.",
  ),
  nodeSelector: Labels.optional().describe('For pods; merged by key with the other level.'),
  labels: Labels.optional().describe('For pods; merged by key with the other level.'),
  annotations: Annotations.refine((annotations) => !(GRANT in annotations), {
    path: [GRANT],
    error: 'is reserved: it would let every empty master start a cluster of its own',
  })
    .optional()
    .describe('For pods; merged by key with the other level.'),
};

const component = (maxReplicas: number) => ({
  replicas: z.int().min(0, 'must be 0 or more').max(maxReplicas, `must be at most ${maxReplicas}`).describe('Pods.'),
  baseImage: z
    .string()
    .regex(/^[a-z0-9][\w.:/@-]{0,254}$/i, 'must be an image name, such as pingcap/dm')
    .default('pingcap/dm')
    .describe('The image, without its tag.'),
  storageSize: Quantity.refine((size) => !(parseQuantity(size) <= 0), 'must be more than 0')
    .default('10Gi')
    .describe('Of each volume; 10Gi by default. It can grow, but not shrink.'),
  storageClassName: DnsSubdomain.or(z.literal('')).optional().describe('For new volumes.'),
  volumeAttributesClassName: DnsSubdomain.optional().describe('For new volumes.'),
  requests: Resources.optional().describe('Resource requests; storage is dropped.'),
  limits: Resources.optional().describe('Resource limits; storage is dropped.'),
  claims: listOf(z.looseObject({ name: DnsLabel }), "The container's resource claims."),
  config: Config.optional().describe('TOML text or an object. The server exits on a key that it does not know.'),
  maxFailoverCount: z
    .int()
    .min(0, 'must be 0 or more')
    .max(MAX_FAILOVERS, `must be at most ${MAX_FAILOVERS}`)
    .default(3)
    .describe('Extra pods that failover may add; 0 turns it off.'),
  env: listOf(z.looseObject({ name: z.string().min(1), value: z.string().optional() }), 'More variables.'),
  envFrom: listOf(Passed, 'As in a container.'),
  initContainers: listOf(Container, 'As in a pod.'),
  additionalContainers: listOf(Container, "Sidecars. One with the component's name is merged into its container."),
  additionalVolumes: listOf(z.looseObject({ name: DnsLabel }), 'More volumes.'),
  additionalVolumeMounts: listOf(z.looseObject({ name: DnsLabel, mountPath: z.string().min(1) }), 'More mounts.'),
  terminationGracePeriodSeconds: z.int().min(0).optional().describe('As in a pod.'),
  securityContext: Passed.optional().describe("The container's security context."),
  automountServiceAccountToken: z.boolean().optional().describe('As in a pod.'),
  image: ignored,
  readinessProbe: ignored,
  ...inheritable,
});

const Service = z.strictObject({
  type: z.enum(['ClusterIP', 'NodePort', 'LoadBalancer']).optional().describe('ClusterIP by default.'),
  masterNodePort: z.int().min(0).max(65_535).optional().describe('A fixed node port; allocated by default.'),
  annotations: Annotations.optional().describe("The Service's annotations."),
  labels: Labels.optional().describe("The Service's labels."),
  clusterIP: z.string().max(45).optional().describe('Allocated by default.'),
  portName: DnsLabel.optional().describe('dm-master by default.'),
  externalTrafficPolicy: z
    .enum(['Cluster', 'Local'])
    .optional()
    .describe('Not for type ClusterIP. Local by default with loadBalancerSourceRanges.'),
  loadBalancerIP: z.string().max(45).optional().describe('For type LoadBalancer.'),
  loadBalancerSourceRanges: listOf(
    z.string().refine((range) => z.union([z.cidrv4(), z.cidrv6()]).safeParse(range).success, 'must be a CIDR range'),
    'For type LoadBalancer.',
  ),
  loadBalancerClass: LabelKey.optional().describe('For type LoadBalancer.'),
  port: ignored,
});

const Master = z.strictObject({
  ...component(MAX_MASTERS),
  service: Service.optional().describe('Overrides for the Service that clients use.'),
  dataSubDir: z
    .string()
    .max(200)
    .regex(/^[\w./-]*$/, 'must be a path of letters, digits, ".", "_" and "-"')
    .refine((path) => !path.split('/').includes('..'), 'must stay inside the volume')
    .optional()
    .describe('Where on the volume the data lives. It cannot change.'),
  serviceAccount: DnsSubdomain.optional().describe("The pods' service account."),
  startUpScriptVersion: ignored,
});

const Worker = z.strictObject({
  ...component(MAX_WORKERS),
  recoverFailover: z.boolean().optional().describe('Remove the extra workers whenever the failed ones are back.'),
  failover: z
    .strictObject({
      recoverByUID: z.string().max(64).optional().describe('Recover once: the value of status.worker.failoverUID.'),
    })
    .optional(),
  dataSubDir: ignored,
});

export const Spec = z.strictObject({
  master: Master.describe('The dm-masters. Their fields win over those of the same name in spec.'),
  worker: Worker.optional().describe('The dm-workers. Their fields win over those of the same name in spec.'),
  paused: z.boolean().optional().describe('Refresh the status, and change nothing.'),
  openAPI: z
    .boolean()
    .optional()
    .describe('Serve the API that DMSource and DMTask need; DM v6.5 or later. A change restarts the masters.'),
  tlsCluster: z
    .strictObject({
      enabled: z.boolean().optional().describe('Mutual TLS, from three Secrets. Fixed once the cluster has formed.'),
      enableDiscoveryMTLS: ignored,
    })
    .optional(),
  tlsClientSecretNames: listOf(DnsSubdomain, 'Secrets to mount below /var/lib/source-tls.'),
  pvReclaimPolicy: z.enum(['Retain', 'Delete', 'Recycle']).default('Retain').describe('Set on every bound volume.'),
  enablePVReclaim: z.boolean().default(false).describe('Delete the volumes of pods that were scaled in.'),
  timezone: z.string().max(64).default('UTC').describe('The TZ variable.'),
  preferIPv6: z.boolean().optional().describe('Make the Services dual-stack where possible.'),
  discovery: ignored,
  ...inheritable,
});
export type Spec = z.infer<typeof Spec>;
export type ComponentSpec = Spec['master'] | NonNullable<Spec['worker']>;
export type Inheritable = keyof typeof inheritable;

export const Settings = z.strictObject({
  autoFailover: z.boolean().default(true).describe('Off: no DMCluster on this cluster starts a failover.'),
  failoverSeconds: z.int().min(10).max(86_400).default(300).describe('How long a member must be down to be replaced.'),
  allowIngressFrom: z
    .array(
      Passed.refine((peer) => Object.keys(peer).length > 0, 'must have a namespaceSelector, podSelector or ipBlock'),
    )
    .max(20)
    .default([])
    .describe("NetworkPolicy peers that may reach every DMCluster's masters and workers, such as Prometheus."),
});
export type Settings = z.infer<typeof Settings>;
