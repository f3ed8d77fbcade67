import * as z from 'zod';
import { DnsLabel, DnsSubdomain } from '../../kit/index.ts';
import { Defaults, Service } from './schema/service.ts';
import { StorageClassName } from './schema/storage.ts';
import { Cores, KeyRef, Size, Toleration } from './schema/values.ts';

export type { Env, ExtraContainer, Resources } from './schema/container.ts';
export { Port } from './schema/network.ts';
export type { Service } from './schema/service.ts';

const Ratio = z.number().min(1, 'must be at least 1').max(1000);
const WithoutDoubleDash = DnsLabel.refine((name) => !name.includes('--'), 'must not contain "--"');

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
      passwordSecretRef: KeyRef.optional().describe("In the resource's namespace; read once, at creation."),
      storage: z
        .strictObject({ size: Size, storageClassName: StorageClassName })
        .optional()
        .describe('Of each claim; 10Gi by default. Immutable.'),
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
  serviceMesh: z
    .boolean()
    .optional()
    .describe('Label the namespace istio-injection=enabled, unless it has a label for Istio already.'),
  rolloutOrder: z
    .enum(['AllAtOnce', 'Dependencies'])
    .optional()
    .describe('With Dependencies, a service changes only once those that it depends on are healthy.'),
  restartOnChange: z.boolean().optional().describe('Roll the pods that use a Secret or ConfigMap when it changes.'),
  defaults: Defaults.optional().describe('For every service. Its own maps merge into these; its lists replace them.'),
  services: z.array(Service).min(1).max(100),
});
export type Spec = z.infer<typeof Spec>;

const Ratios = z.strictObject({ cpu: Ratio.default(1), mem: Ratio.default(1) }).prefault({});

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
  warnings: z.array(z.enum(['Restarting', 'Unscheduled', 'Unready', 'LastRunFailed'])).optional(),
});
export type ServiceStatus = z.infer<typeof ServiceStatus>;

export const Status = z.object({
  namespace: z.string().describe('Where the objects are.'),
  services: z.array(ServiceStatus).describe('In the order of spec.services.'),
  progressingSince: z.string().describe('When the present rollout or trouble began.'),
  precheck: z.object({ generation: z.number(), digest: z.string() }).describe('The last scheduling precheck.'),
  /** By service: its last Job that completed, which must not run again if someone deletes it. */
  completedJobs: z.record(z.string(), z.object({ name: z.string(), restartId: z.string().optional() })),
});
export type Status = z.infer<typeof Status>;
