import * as z from 'zod';
import { Region } from '../../kit/index.ts';

export const Spec = z.strictObject({
  clusterName: z
    .string()
    .regex(/^[0-9A-Za-z][\w.-]{0,99}$/, 'must be a cluster name, without wildcards')
    .describe("The cluster's name in EC2 tags."),
  region: Region.optional().describe("By default the Cluster's own."),
  mode: z.enum(['Report', 'Link']).default('Report').describe('Report writes nothing.'),
  linkWithoutNode: z
    .boolean()
    .default(false)
    .describe('Also link instances that have no Node. Karpenter terminates them unless one registers in 15 minutes.'),
  intervalSeconds: z.int().min(30).max(86_400).default(300).describe('Between scans.'),
  graceSeconds: z.int().min(0).max(86_400).default(300).describe('Younger instances, Nodes and claims are left alone.'),
});
export type Spec = z.infer<typeof Spec>;

const Finding = z.object({
  type: z.enum([
    'ClaimWithoutInstance',
    'DuplicateProviderID',
    'InstanceWithoutClaim',
    'InstanceWithoutNode',
    'InvalidProviderID',
    'NodeWithoutClaim',
    'NodeWithoutInstance',
    'PoolMissing',
    'TagsMissing',
  ]),
  instanceId: z.string().optional(),
  name: z.string().optional().describe('The Node or claim, where there is no instance id.'),
  pool: z.string().optional(),
  collectable: z.boolean().optional().describe("Its tags make Karpenter's garbage collector terminate it."),
});
export type Finding = z.infer<typeof Finding>;

const Skip = z.object({ instanceId: z.string(), reason: z.string() });
export type Skip = z.infer<typeof Skip>;

export const Status = z.object({
  karpenterApi: z.string().describe('The newest one served.'),
  counts: z.object({
    instances: z.number().describe('Tagged for this cluster, or named by a Node or a claim.'),
    nodes: z.number(),
    claims: z.number(),
    linked: z.number().describe('Machines annotated karpenter.sh/linked.'),
    findings: z.number(),
  }),
  findings: z.array(Finding).describe('The first 100, by type and instance id.'),
  skipped: z.array(Skip).describe('The first 100 instances that Link leaves alone, and why.'),
  /** Hashes of the findings that have had their transition. */
  told: z.array(z.string()),
});
export type Status = z.infer<typeof Status>;
