import { CronPattern } from 'croner';
import * as z from 'zod';
import { Annotations, DnsLabel, DnsSubdomain, LabelKey, Labels, LabelSelector } from '../../../kit/index.ts';
import { InitContainer, PodSecurityContext, process, resources, Sidecar, supervision } from './container.ts';
import { ExternalService, HostsEntry, Ingress, Port } from './network.ts';
import { Bind, Files, Volume } from './storage.ts';
import {
  AbsolutePath,
  asInKubernetes,
  Command,
  CountOrPercent,
  Image,
  isOneOf,
  PortNumber,
  Seconds,
  Toleration,
} from './values.ts';

const Duration = z
  .int()
  .min(0)
  .max(86_400)
  .optional()
  .describe('Seconds of failure before a restart, counted in whole probes of 15; at least 420.');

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

const Replicas = z.int().min(0).max(1000);
const Utilisation = z.int().min(1).max(1000).optional();

const Autoscaling = z
  .strictObject({
    min: Replicas.min(1),
    max: Replicas.min(1),
    cpu: Utilisation.describe('The target, in per cent of the request. 80 if there is no target at all.'),
    memory: Utilisation.describe('The target, in per cent of the request.'),
  })
  .refine(({ min, max }) => min <= max, { path: ['max'], error: 'must be at least min' });

const Strategy = z
  .strictObject({
    type: z.enum(['RollingUpdate', 'Recreate', 'OnDelete']).optional(),
    rollingUpdate: z
      .strictObject({ maxSurge: CountOrPercent.optional(), maxUnavailable: CountOrPercent.optional() })
      .optional(),
  })
  .refine(
    ({ type = 'RollingUpdate', rollingUpdate }) => type === 'RollingUpdate' || !rollingUpdate,
    'rollingUpdate needs the type RollingUpdate',
  );

const Spread = z.strictObject({
  topologyKey: LabelKey,
  maxSkew: z.int().min(1),
  whenUnsatisfiable: z.enum(['DoNotSchedule', 'ScheduleAnyway']),
  labelSelector: LabelSelector.optional(),
  matchLabelKeys: z.array(LabelKey).optional(),
  minDomains: z.int().min(1).optional(),
  nodeAffinityPolicy: z.enum(['Honor', 'Ignore']).optional(),
  nodeTaintsPolicy: z.enum(['Honor', 'Ignore']).optional(),
});

/** Kubernetes has five fields, and none of the letters and signs that other crons add. */
function isSchedule(text: string): boolean {
  if (/^@(yearly|annually|monthly|weekly|daily|midnight|hourly)$/.test(text)) return true;
  const isPlain = /^[-\d\s*?,/]*$/.test(text.replaceAll(/[a-z]{3}/gi, ''));
  try {
    return isPlain && text.trim().split(/\s+/).length === 5 && Boolean(new CronPattern(text, undefined, SLOPPY));
  } catch {
    return false;
  }
}
const SLOPPY = { sloppyRanges: true };

const Free = z.record(z.string(), z.unknown());

/** What `defaults` can state for every service. */
export const Defaults = z.strictObject({
  imagePullSecrets: z
    .array(z.strictObject({ name: DnsSubdomain }))
    .max(8)
    .optional(),
  imagePullPolicy: process.imagePullPolicy,
  env: process.env,
  envFrom: process.envFrom,
  securityContext: process.securityContext,
  podSecurityContext: asInKubernetes(PodSecurityContext, "It is the pod's securityContext."),
  labels: Labels.optional().describe('For the pods, and for the objects that serve them.'),
  annotations: Annotations.optional().describe('For the pods.'),
  serviceAccountName: DnsSubdomain.optional().describe("The Cluster's podPolicy.serviceAccounts must list it."),
  serviceAccountAnnotations: Annotations.optional().describe('Makes the group create and own that account.'),
  terminationGracePeriodSeconds: asInKubernetes(Seconds),
  priorityClassName: asInKubernetes(DnsSubdomain),
  nodeSelector: asInKubernetes(Labels),
  nodeSelectorTerms: z
    .array(z.strictObject({ matchExpressions: LabelSelector.shape.matchExpressions.unwrap().min(1).max(16) }))
    .max(8)
    .optional()
    .describe('A node must satisfy one of them.'),
  tolerations: asInKubernetes(z.array(Toleration).max(32), "They add to the Cluster's."),
  topologySpreadConstraints: asInKubernetes(z.array(Spread).max(8), "They select the service's own pods by default."),
  podPatch: z
    .strictObject({
      metadata: z.strictObject({ labels: Free.optional(), annotations: Free.optional() }).optional(),
      spec: Free.optional(),
    })
    .optional()
    .describe('Merged into the pod template last. Containers, volumes and variables merge by name.'),
});

export const Service = z.strictObject({
  name: DnsLabel,
  image: Image.optional().describe('Required, except where an operator chooses it by version.'),
  workload: z
    .enum(['Replicated', 'PerNode', 'Stateful', 'Job', 'CronJob'])
    .default('Replicated')
    .describe('A Deployment, DaemonSet, StatefulSet, Job or CronJob.'),
  scale: z
    .union([Replicas, z.literal('external')], 'must be a number of replicas, or external')
    .default(1)
    .describe('Replicas, or external if something else sets them.'),
  autoscaling: Autoscaling.optional().describe('Makes a HorizontalPodAutoscaler, instead of scale.'),
  resources: resources(0.1),
  ...process,
  ports: z.array(Port).max(16).optional().describe('A service with ports gets a Service.'),
  depends: z.array(DnsLabel).max(100).optional().describe('Services that are applied first, and named in variables.'),
  healthCheck: HealthCheck.optional().describe(
    'One of http, exec and legacy; else TCP on the first TCP port. livenessProbe and readinessProbe each replace their half.',
  ),
  ...supervision,
  binds: z.array(Bind).max(6).optional(),
  volumes: z.array(Volume).max(16).optional(),
  files: Files.optional().describe('Text by absolute path. A change rolls the pods.'),
  hosts: z.array(HostsEntry).max(32).optional().describe('Lines for /etc/hosts.'),
  sidecars: z.array(Sidecar).max(8).optional(),
  init: z.array(InitContainer).max(8).optional().describe('Init containers, in order.'),
  ...Defaults.shape,
  strategy: asInKubernetes(Strategy, 'For PerNode and Stateful it is the updateStrategy.'),
  disruptionBudget: z
    .strictObject({ minAvailable: CountOrPercent.optional(), maxUnavailable: CountOrPercent.optional() })
    .refine(isOneOf('minAvailable', 'maxUnavailable'), 'needs exactly one of minAvailable and maxUnavailable')
    .optional()
    .describe('Makes a PodDisruptionBudget.'),
  schedule: z
    .string()
    .max(200)
    .refine(isSchedule, 'must be five cron fields, as in "0 2 * * *", or a name such as @daily')
    .optional()
    .describe('Required for a CronJob.'),
  timeZone: asInKubernetes(z.string().min(1).max(64)),
  suspend: asInKubernetes(z.boolean()),
  concurrencyPolicy: asInKubernetes(z.enum(['Allow', 'Forbid', 'Replace']), 'Forbid by default.'),
  backoffLimit: asInKubernetes(z.int().min(0).max(100), '0 by default, so a run is tried once.'),
  activeDeadlineSeconds: asInKubernetes(Seconds.min(1)),
  ingress: Ingress.optional(),
  externalService: ExternalService.optional().describe('A second Service, <workload>-external, with the same ports.'),
  meshEnable: z.boolean().optional().describe("Inject Istio's sidecar."),
  trafficSecurity: z
    .strictObject({ mode: z.enum(['http', 'https']) })
    .optional()
    .describe('https demands mutual TLS on every TCP port.'),
  enableServiceLinks: z.boolean().optional(),
  restartId: z
    .string()
    .min(1)
    .max(256)
    .optional()
    .describe('A new value restarts the pods, or runs a Job again. Removing it does nothing.'),
  groupId: DnsLabel.optional().describe(
    "In the mode Stateful: the StatefulSet that it is a member of; the group's name by default.",
  ),
});
export type Service = z.infer<typeof Service>;
