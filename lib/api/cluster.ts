import * as z from 'zod';
import { Region, RoleArn } from './kubernetes.ts';

/** A Cluster's phase while its connection leads to another Kubernetes cluster than its resources are on. */
export const REPLACED_PHASE = 'Replaced';
/** What a `retry` of a Cluster confirms, to let a stack that was attached to an existing table act on it. */
export const RESUME = 'resume';

const patterns = (what: string) => z.array(z.string().min(1)).describe(`${what} "*" matches any text.`);
const GoogleName = z.string().regex(/^[a-z0-9][-a-z0-9.:]*$/, 'must be lower-case letters, digits and "-"');

const Connection = z
  .strictObject({
    eks: z
      .strictObject({
        name: z.string().regex(/^[0-9A-Za-z][\w-]{0,99}$/, 'must be an EKS cluster name'),
        region: Region,
        roleArn: RoleArn.optional().describe("A role in the cluster's account that trusts the stack's access role."),
        externalId: z.string().min(2).optional(),
      })
      .optional()
      .describe('Sign in with IAM; the endpoint and CA come from DescribeCluster.'),
    gke: z
      .strictObject({
        project: GoogleName,
        location: GoogleName,
        name: GoogleName,
        dnsEndpoint: z.boolean().default(false).describe("Use the cluster's DNS endpoint, not its IP address."),
      })
      .optional()
      .describe('Sign in as googleIdentity; the endpoint and CA come from the GKE API.'),
    kubeconfigSecret: z
      .string()
      .regex(/^[\w+=.@-][\w/+=.@-]{0,255}$/, "must be the name of a secret below the stack's prefix, not an ARN")
      .optional()
      .describe('A Secrets Manager secret named <stack>/clusters/<this value>, holding a kubeconfig.'),
    proxyUrl: z
      .url({ protocol: /^(https?|socks5)$/ })
      .refine((url) => !url.includes('@'), 'must not contain credentials, which would be stored')
      .optional()
      .describe('An HTTP or SOCKS5 proxy in front of the API server.'),
    podAccess: z
      .enum(['auto', 'proxy', 'portForward'])
      .default('auto')
      .describe("How pods' HTTP APIs are reached. auto tries the API server's proxy, then port-forward."),
  })
  .refine(
    ({ eks, gke, kubeconfigSecret }) => [eks, gke, kubeconfigSecret].filter(Boolean).length === 1,
    'needs exactly one of eks, gke and kubeconfigSecret',
  );

export const Provider = z.strictObject({
  type: z.enum(['aws', 'eks', 'gcp', 'gke', 'aws-shared-tier', 'gcp-shared-tier', 'aws-free-tier']),
  region: Region.optional(),
  zones: z.array(z.string().min(1)).optional(),
});

const AccessRule = z.strictObject({
  senders: patterns('IAM unique ids (AROA…, AIDA…) of senders, with or without ":<session name>".').optional(),
  namespaces: patterns('Namespaces. Those of Kubernetes itself must be named in full;').optional(),
  kinds: patterns('Kinds.').optional(),
  objectTypes: patterns(
    'RBAC types, and types without a namespace, that a Bundle may hold, such as Role.rbac.authorization.k8s.io; none unless listed.',
  ).optional(),
  sourceRoles: patterns('Roles that a source may name; none unless listed.').optional(),
  sourceEndpoints: patterns('Storage endpoints that a source may name; none unless listed.').optional(),
  databaseHosts: patterns('The only database hosts that a DMSource or DMTask may name. Absent: any.').optional(),
  podRoles: patterns("The only cloud identities that pods may be given. Absent: any in the podPolicy's.").optional(),
  ingressAnnotations: patterns(
    'The only Ingress annotations that may be set, besides the harmless ones. Absent: any that the podPolicy allows.',
  ).optional(),
  hosts: patterns(
    'The only Ingress hosts that may be served. Absent: any that overlaps none in a namespace that the sender may not use.',
  ).optional(),
});
export type AccessRule = z.infer<typeof AccessRule>;

export const PodPolicy = z.strictObject({
  allowHostPath: z
    .boolean()
    .default(false)
    .describe("Also covers disks and NFS shares that a pod names by their address, and Istio's userVolume."),
  allowHostNetwork: z
    .boolean()
    .default(false)
    .describe("Also covers host ports, the host's PID and IPC namespaces, and a probe or hook with a host."),
  allowPrivileged: z
    .boolean()
    .default(false)
    .describe(
      "Also covers what else the baseline standard forbids, annotations that replace Istio's containers, and required anti-affinity to other namespaces.",
    ),
  allowControlPlane: z
    .boolean()
    .optional()
    .describe(
      'Lets a manifest name the control-plane role in a toleration, selector or affinity, and set nodeName. If it is false, and not just absent, tolerating every taint is refused too.',
    ),
  serviceAccounts: patterns(
    'Service accounts that pods may use besides "default" and those in their kind\'s settings.',
  ).optional(),
  priorityClasses: patterns('The only priority classes that pods may use. Absent: any but "system-…".').optional(),
  runtimeClasses: patterns('The only runtime classes that pods may use. Absent: any.').optional(),
  podRoles: patterns(
    'Cloud identities that annotations may give pods (IRSA, kube2iam, GKE and Azure workload identity); none unless listed.',
  ).optional(),
  ingressAnnotations: patterns(
    'Annotations that an Ingress may have besides the harmless ones: issuers, redirects to TLS, limits, time-outs and health checks.',
  ).optional(),
  allowExternalServices: z
    .boolean()
    .optional()
    .describe('If it is false, Services of the types LoadBalancer and NodePort are refused.'),
  externalIPs: patterns('External IPs that Services may claim; none unless listed.').optional(),
});
export type PodPolicy = z.infer<typeof PodPolicy>;

export const ClusterSpec = z.strictObject({
  connection: Connection,
  provider: Provider.optional().describe('Where the cluster runs.'),
  googleIdentity: z
    .strictObject({
      audience: z.string().startsWith('//iam.googleapis.com/').describe('The workload identity pool provider.'),
      serviceAccount: z.email().optional().describe('A service account to impersonate.'),
    })
    .optional()
    .describe('How Lullplane signs in to Google Cloud, by workload identity federation.'),
  paused: z.boolean().default(false).describe('Look, but change nothing.'),
  access: z
    .array(AccessRule)
    .optional()
    .describe(
      "One rule must allow a whole command. Absent: any sender, any namespace but Kubernetes' own, and only the source role and endpoint in the settings.",
    ),
  podPolicy: PodPolicy.prefault({}).describe('Holds for the pods of every kind.'),
  watch: z
    .boolean()
    .default(false)
    .describe('Watch the cluster, so that a change is seen at once and settled resources are looked at hourly.'),
  resyncSeconds: z
    .int()
    .min(10)
    .max(86_400)
    .optional()
    .describe("How often settled resources are checked for drift, instead of each kind's default."),
  settings: z.record(z.string(), z.unknown()).default({}).describe('Settings for each kind.'),
});
export type ClusterSpec = z.infer<typeof ClusterSpec>;
