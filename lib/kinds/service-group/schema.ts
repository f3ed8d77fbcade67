import * as z from 'zod';
import { DnsLabel, DnsSubdomain, LabelKey, LabelSelector, LabelValue } from '../../kit/index.ts';

const PortNumber = z.int().min(1).max(65_535);
const Image = z.string().max(512).regex(/^\S+$/, 'must be an image reference');
const Command = z.string().max(16_000);
const AbsolutePath = z.string().max(512).startsWith('/', 'must be an absolute path');
const Ratio = z.number().min(1, 'must be at least 1').max(1000);
const Cores = z.number().max(1000).multipleOf(0.001, 'must be a whole number of millicores');
const Duration = z.int().min(0).max(86_400).optional().describe('Seconds of failure before a restart; at least 420.');
const WithoutDoubleDash = DnsLabel.refine((name) => !name.includes('--'), 'must not contain "--"');

const SecretKey = z.strictObject({
  name: DnsSubdomain,
  key: z.string().regex(/^[-.\w]{1,253}$/, 'must be letters, digits, "-", "_" and "."'),
});

const Env = z.record(
  z.string().regex(/^[A-Za-z_][-.\w]{0,127}$/, 'must be a variable name'),
  z.union(
    [z.string().max(32_000), z.strictObject({ secretKeyRef: SecretKey })],
    'must be a string (put numbers and booleans in quotes) or {secretKeyRef: {name, key}}',
  ),
);
export type Env = z.infer<typeof Env>;

const resources = (leastCores: number) =>
  z.strictObject({
    cpu: Cores.min(leastCores, `must be at least ${leastCores}`).describe('Cores.'),
    mem: z.int().min(1).max(16_000_000).describe('MiB.'),
  });

export const Port = z.strictObject({
  port: PortNumber,
  protocol: z
    .string()
    .regex(/^[A-Za-z][A-Za-z0-9]{0,9}$/, 'must be a protocol, such as TCP, UDP, HTTP or GRPC')
    .default('TCP')
    .describe('Names the port, which tells Istio what it carries.'),
  l4Protocol: z.enum(['TCP', 'UDP', 'SCTP']).optional().describe('UDP for the protocol UDP, otherwise TCP.'),
});
export type Port = z.infer<typeof Port>;

const HealthCheck = z.strictObject({
  http: z.strictObject({ port: PortNumber, path: AbsolutePath.default('/'), duration: Duration }).optional(),
  exec: z.strictObject({ cmd: Command.min(1), duration: Duration }).optional(),
  legacy: z
    .discriminatedUnion('kind', [
      z.strictObject({ kind: z.literal('TCP'), port: PortNumber }),
      z.strictObject({ kind: z.literal('HTTP'), port: PortNumber, path: AbsolutePath.default('/') }),
      z.strictObject({ kind: z.literal('COMMAND'), command: Command.min(1) }),
    ])
    .optional()
    .describe('A TCP, HTTP or COMMAND check that restarts after 300 seconds of failure.'),
});

const ExtraContainer = z.strictObject({
  name: DnsLabel,
  image: Image,
  cmd: Command.optional().describe('Runs under sh -c.'),
  env: Env.optional(),
  resources: resources(0.01),
  sharedDirs: z
    .array(z.strictObject({ main: AbsolutePath, side: AbsolutePath }))
    .max(8)
    .optional()
    .describe('Empty directories, mounted at main in the main container and at side in this one.'),
});
export type ExtraContainer = z.infer<typeof ExtraContainer>;

const IpAddress = z.union([z.ipv4(), z.ipv6()]);
const HostsEntry = z
  .string()
  .max(1000)
  .refine((entry) => {
    const [ip, ...names] = entry.trim().split(/\s+/);
    return (
      IpAddress.safeParse(ip).success && names.length > 0 && names.every((name) => DnsSubdomain.safeParse(name).success)
    );
  }, 'must be an IP address followed by host names');

const IngressHost = z
  .string()
  .refine((host) => DnsSubdomain.safeParse(host.replace(/^\*\./, '')).success, 'must be a lower-case host name');

const Service = z.strictObject({
  name: DnsLabel,
  image: Image.optional().describe('Required, except where an operator chooses it by version.'),
  imagePullSecrets: z
    .array(z.strictObject({ name: DnsSubdomain }))
    .max(8)
    .optional(),
  workload: z.enum(['Replicated', 'PerNode']).default('Replicated').describe('A Deployment, or a DaemonSet.'),
  scale: z.int().min(0).max(1000).default(1).describe('Replicas; ignored for PerNode.'),
  resources: resources(0.1),
  cmd: Command.optional().describe('Runs under sh -c.'),
  env: Env.optional().describe('Strings, or {secretKeyRef: {name, key}}. They override generated variables.'),
  ports: z.array(Port).max(16).optional().describe('A service with ports gets a Service.'),
  depends: z.array(DnsLabel).max(100).optional().describe('Services that are applied first, and named in variables.'),
  healthCheck: HealthCheck.optional().describe('The first of http, exec and legacy; else TCP on the first TCP port.'),
  binds: z
    .array(
      z.strictObject({
        hostPath: z.string().min(1).max(512).describe('Absolute: a path on the node. Otherwise the name of a claim.'),
        containerPath: AbsolutePath,
        readOnly: z.boolean().optional(),
      }),
    )
    .max(6)
    .optional(),
  hosts: z.array(HostsEntry).max(32).optional().describe('Lines for /etc/hosts.'),
  sidecars: z.array(ExtraContainer).max(8).optional(),
  init: z.array(ExtraContainer).max(8).optional().describe('Init containers, in order.'),
  nodeSelectorTerms: z
    .array(z.strictObject({ matchExpressions: LabelSelector.shape.matchExpressions.unwrap().min(1).max(16) }))
    .max(8)
    .optional()
    .describe('A node must satisfy one of them.'),
  ingress: z
    .strictObject({ hosts: z.array(IngressHost).min(1).max(32) })
    .optional()
    .describe('Routed to the first port.'),
  meshEnable: z.boolean().optional().describe("Inject Istio's sidecar."),
  trafficSecurity: z
    .strictObject({ mode: z.enum(['http', 'https']) })
    .optional()
    .describe('https demands mutual TLS on every TCP port.'),
  enableServiceLinks: z.boolean().optional(),
  groupId: DnsLabel.optional().describe(
    "Stateful: the StatefulSet that it is a member of; the group's name by default.",
  ),
});
export type Service = z.infer<typeof Service>;

export const Spec = z.strictObject({
  type: WithoutDoubleDash.default('services').describe("The group's own namespace is <type>--<name>. Immutable."),
  projectNamespace: WithoutDoubleDash.optional().describe('Stateless: share this namespace instead. Immutable.'),
  workspace: z.enum(['PROD', 'STAGING', 'TEST', 'DEV']).default('PROD').describe('Chooses the overcommit ratios.'),
  mode: z.enum(['Stateless', 'Stateful', 'Operator']).default('Stateless').describe('Immutable.'),
  operator: z
    .strictObject({
      name: z.enum(['elasticsearch', 'redis', 'mysql', 'daemonset']).describe('Immutable.'),
      version: z.string().min(1).max(64).optional().describe('Required for elasticsearch and mysql.'),
      config: z.record(z.string(), z.unknown()).optional().describe('elasticsearch.yml.'),
      passwordSecretRef: SecretKey.optional().describe("In the resource's namespace; read once, at creation."),
    })
    .optional()
    .describe('Required in the mode Operator.'),
  serviceDiscoveryMode: z
    .enum(['DEPEND', 'GLOBAL'])
    .default('DEPEND')
    .describe('Whether variables name the direct dependencies, or every service.'),
  cpuSubscribeRatio: Ratio.optional().describe("Above 1, it overrides the Cluster's CPU ratio."),
  claimRetention: z
    .enum(['Retain', 'Delete'])
    .default('Retain')
    .describe("For the claims of a removed service or a deleted group, and an operator's password."),
  serviceMesh: z.boolean().optional().describe('Label the namespace istio-injection=enabled.'),
  services: z.array(Service).min(1).max(100),
});
export type Spec = z.infer<typeof Spec>;

const Ratios = z.strictObject({ cpu: Ratio.default(1), mem: Ratio.default(1) }).prefault({});

const Toleration = z.strictObject({
  key: LabelKey.optional(),
  operator: z.enum(['Exists', 'Equal']).optional(),
  value: LabelValue.optional(),
  effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute']).optional(),
  tolerationSeconds: z.int().min(0).optional(),
});

export const Settings = z.strictObject({
  overcommit: z
    .strictObject({ PROD: Ratios, STAGING: Ratios, TEST: Ratios, DEV: Ratios })
    .prefault({})
    .describe('Requests are the declared resources divided by these.'),
  cpuNumQuota: Cores.refine((quota) => quota >= 0 || quota === -1, 'must be 0, -1 or a number of cores')
    .default(0)
    .describe('The CPU limit of DaemonSets and StatefulSets: 0 for none, -1 for a little above cpu, or cores.'),
  forceBlueGreenDeploy: z.boolean().default(false).describe('Roll Deployments in DEV and TEST too.'),
  tolerations: z
    .array(Toleration)
    .max(32)
    .optional()
    .describe("The taints that groups' pods tolerate; none by default."),
  storageClassName: DnsSubdomain.optional().describe("For new claims; the cluster's default class if absent."),
  ingressClassName: DnsSubdomain.optional(),
  istio: z
    .strictObject({ enabled: z.boolean() })
    .optional()
    .describe('Whether to write Istio objects; if absent, wherever Istio is installed.'),
});
export type Settings = z.infer<typeof Settings>;

const ServiceStatus = z.object({
  name: z.string(),
  phase: z.enum(['Healthy', 'Progressing', 'Failed']),
  reason: z.string().optional().describe('Why it is not healthy.'),
  message: z.string().optional(),
  replicas: z.number().describe('Wanted.'),
  readyReplicas: z.number(),
  vip: z.string().optional().describe('Its host name in the cluster.'),
  clusterIP: z.string().optional(),
  podIP: z.string().optional().describe('Of a stateful member.'),
  ports: z.array(z.number()).optional(),
  warnings: z.array(z.enum(['Restarting', 'Unscheduled', 'Unready'])).optional(),
});
export type ServiceStatus = z.infer<typeof ServiceStatus>;

export const Status = z.object({
  namespace: z.string().describe('Where the objects are.'),
  services: z.array(ServiceStatus).describe('In the order of spec.services.'),
  progressingSince: z.string().describe('When the present rollout or trouble began.'),
  precheck: z.object({ generation: z.number(), digest: z.string() }).describe('The last scheduling precheck.'),
});
export type Status = z.infer<typeof Status>;
