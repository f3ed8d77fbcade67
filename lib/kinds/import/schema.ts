// What a user writes: the Import's spec, and its settings on a Cluster.
import * as z from 'zod';
import { DnsLabel, DnsSubdomain, parseQuantity, Quantity, Region, RoleArn, SecretKeyRef } from '../../kit/index.ts';

export const DEFAULT_IMAGE = 'pingcap/tidb-lightning:v8.5.3';

const text = (max: number) =>
  z
    .string()
    .max(max)
    .refine((value) => value.isWellFormed(), 'must be valid Unicode');
const seconds = (fallback: number) => z.int().min(1).max(2_592_000).default(fallback);
const Port = z.int().min(1).max(65_535);
const Image = z
  .string()
  .max(512)
  .regex(/^[\w][\w./:@-]*$/, 'must be an image reference, such as pingcap/tidb-lightning:v8.5.3');
const Size = Quantity.refine((size) => parseQuantity(size) >= 2 ** 30 && size.length <= 24, 'must be at least 1Gi');
const Amounts = z.record(z.string().max(317), Quantity);
const CloudName = z.string().regex(/^[a-zA-Z0-9][\w.:-]{0,99}$/, 'must be letters, digits and "-"');

export const Endpoint = z
  .url({ protocol: /^https?$/, error: 'must be an http or https URL' })
  .max(512)
  .refine((url) => !/[@?#\\\s]/.test(url), 'must have no credentials, query or fragment');
export const ExternalId = z.string().regex(/^[\w+=,.@:/-]{2,1224}$/, 'must be 2 to 1224 letters, digits and +=,.@:/-');

const Tls = z.strictObject({
  cluster: z.boolean().optional().describe("TLS to PD and TiKV. By default the TidbCluster's tlsCluster.enabled."),
  clusterSecretName: DnsSubdomain.optional().describe('By default <clusterName>-cluster-client-secret.'),
  sql: z.boolean().optional().describe("TLS on the SQL port. By default the TidbCluster's tidb.tlsClient.enabled."),
  sqlSecretName: DnsSubdomain.optional().describe('By default <clusterName>-tidb-client-secret.'),
});

/** Set on the Cluster, and overridden by an Import. */
const overridable = {
  image: Image.optional().describe(`Lightning's image; ${DEFAULT_IMAGE} by default.`),
  version: z
    .string()
    .regex(/^v?\d{1,3}\.\d{1,3}(\.\d{1,3})?$/, 'must be a version, such as v8.5.3')
    .optional()
    .describe("Lightning's version, where the image's tag does not give it."),
  resources: z
    .strictObject({ requests: Amounts.optional(), limits: Amounts.optional() })
    .optional()
    .describe("Of Lightning's container; it requests 2 CPUs and 4Gi by default."),
  serviceAccountName: DnsSubdomain.optional().describe("The pod's service account."),
  storageClassName: DnsSubdomain.optional().describe('Of the sort volume.'),
  tls: Tls.optional().describe('How Lightning reaches the database.'),
  podPatch: z
    .strictObject({
      metadata: z.record(z.string(), z.unknown()).optional(),
      spec: z.record(z.string(), z.unknown()).optional(),
    })
    .optional()
    .describe("Merged into the pod template, the Cluster's first. Lists of named things merge by name; null removes."),
};

const storeAccess = {
  region: Region.optional().describe("The S3 bucket's region; found out if absent."),
  endpoint: Endpoint.optional().describe('Another store that speaks the same protocol.'),
  roleArn: RoleArn.max(2048).optional().describe('A role through which an S3 source is read.'),
  externalId: ExternalId.optional().describe("The role's external id."),
};
const CREDENTIAL_KEYS = 'accessKeyId, secretAccessKey and optionally sessionToken for S3; privateKey for GCS';

const Csv = z.strictObject({
  separator: text(16).min(1).optional().describe('Between fields; "," by default.'),
  delimiter: text(16).optional().describe('Around fields; a double quote by default, and empty for none.'),
  terminator: text(16).optional().describe('Between rows; any line ending by default.'),
  header: z.boolean().optional().describe('The first row names the columns; true by default.'),
  backslashEscape: z.boolean().optional().describe('Backslashes escape; true by default.'),
  nullValue: text(64).optional().describe('The text that stands for NULL; \\N by default.'),
  notNull: z.boolean().optional().describe('No field is ever NULL.'),
  trimLastSeparator: z.boolean().optional().describe('Rows end with a separator.'),
});

const FileRule = z.strictObject({
  pattern: text(512).min(1).optional().describe("A regular expression, in Go's syntax, found in the path below uri."),
  path: text(1024).min(1).optional().describe('Instead of pattern: text that the path contains.'),
  type: text(64)
    .min(1)
    .describe(
      'sql, csv, parquet, schema-schema, table-schema, view-schema or ignore. Each field may use $1 or ${name}.',
    ),
  schema: text(128).optional().describe('The database.'),
  table: text(128).optional().describe('The table.'),
  key: text(64).optional().describe("What a table's files are sorted by."),
  compression: text(64).optional().describe('gz, zstd or snappy.'),
});
export type FileRule = z.output<typeof FileRule>;

const Route = z.strictObject({
  schemaPattern: text(256).min(1).describe('A name with ?, [a-z] or a final *; or ~ and a regular expression.'),
  tablePattern: text(256).min(1).optional().describe('Likewise. Without it, the whole database.'),
  targetSchema: text(64).min(1).describe('The database to import into.'),
  targetTable: text(64).min(1).optional().describe('The table to import into; by default that of the same name.'),
});

export const Spec = z.strictObject({
  clusterName: DnsLabel.max(58).describe("The TiDB cluster, in the Import's namespace."),
  source: z
    .strictObject({
      uri: text(2048).describe('s3://bucket/prefix or gs://bucket/prefix.'),
      ...storeAccess,
      forcePathStyle: z.boolean().optional().describe('Name the bucket in the path; true with an endpoint.'),
      credentialsSecretRef: z
        .strictObject({ name: DnsSubdomain })
        .optional()
        .describe(`A Secret in the Import's namespace: ${CREDENTIAL_KEYS}.`),
      files: z.array(FileRule).min(1).max(100).optional().describe('Rules for other file names; the first match wins.'),
      exclude: z
        .array(text(1024).min(1))
        .max(100)
        .optional()
        .describe('Files to leave out, by their path below uri. * stays within a folder, and ** does not.'),
      csv: Csv.optional().describe('How CSV files are written.'),
      strictFormat: z
        .boolean()
        .optional()
        .describe('No CSV field holds a line break, so large files are split at csv.terminator, if that is given.'),
      characterSet: z.enum(['auto', 'utf8mb4', 'gb18030', 'binary']).optional().describe('Of schema files.'),
      dataCharacterSet: z.enum(['binary', 'utf8mb4', 'GB18030', 'GBK']).optional().describe('Of CSV files.'),
    })
    .describe('The dump.'),
  filter: z
    .array(text(512))
    .min(1)
    .max(200)
    .optional()
    .describe('Table filter rules; the last match wins. By default everything but the system databases.'),
  routes: z.array(Route).min(1).max(200).optional().describe('Merge shards, or rename. The filter comes first.'),
  caseSensitive: z.boolean().optional().describe('Whether filter and routes tell upper from lower case.'),
  target: z
    .strictObject({
      user: text(128).min(1).default('root').describe('The SQL user.'),
      passwordSecretRef: SecretKeyRef.optional().describe("The user's password; none if absent."),
      port: Port.default(4000).describe('The SQL port of <clusterName>-tidb.'),
      statusPort: Port.default(10_080).describe('Its status port.'),
    })
    .prefault({})
    .describe('How to sign in to the database.'),
  backend: z
    .enum(['local', 'tidb'])
    .optional()
    .describe('local writes to TiKV and needs empty tables; tidb sends SQL. local, except on aws-free-tier.'),
  onDuplicate: z
    .enum(['error', 'replace', 'ignore'])
    .optional()
    .describe('What a duplicate key does. By default it fails the import, with local at the checksum.'),
  storageRequest: Size.optional().describe("The sort volume's size; worked out from the source if absent."),
  ...overridable,
  after: z
    .array(DnsLabel)
    .max(50)
    .optional()
    .describe('Imports of this namespace that must have completed before this one starts.'),
  waitForSourceSeconds: z
    .int()
    .min(0)
    .max(604_800)
    .optional()
    .describe('How long to wait for a dump that is missing or still being written; by default not at all.'),
  dryRun: z.boolean().default(false).describe('Stop after the precheck.'),
  cancel: z.boolean().default(false).describe('Stop the import. Rows already written stay.'),
  ttlSecondsAfterFinished: z
    .int()
    .min(0)
    .max(31_536_000)
    .optional()
    .describe('Forget the Import so long after it ends.'),
});
export type Spec = z.output<typeof Spec>;

const NodeGroup = z.strictObject({
  machineType: CloudName.optional().describe('c5.9xlarge on AWS and n2-standard-32 on Google Cloud by default.'),
  diskGiB: z.int().min(20).max(16_384).default(100).describe("The node's own disk."),
  clusterName: CloudName.optional().describe("The EKS or GKE cluster; by default the connection's."),
  nodeRole: RoleArn.max(2048).optional().describe("EKS: the node's role."),
  subnets: z.array(CloudName).min(1).max(16).optional().describe('EKS: the node goes in the first.'),
  amiType: CloudName.optional().describe('EKS: such as AL2023_ARM_64_STANDARD.'),
  project: CloudName.optional().describe("GKE: by default the connection's."),
  location: CloudName.optional().describe("GKE: by default the connection's."),
  serviceAccount: z.email().max(254).optional().describe("GKE: the node's service account."),
});

export const Settings = z.strictObject({
  ...overridable,
  initImage: Image.default('busybox:1.31.1').describe("The image that probes the database from Lightning's pod."),
  source: z
    .strictObject({
      ...storeAccess,
      credentialsSecretRef: z
        .strictObject({ name: DnsSubdomain, namespace: DnsLabel.optional() })
        .optional()
        .describe(`A Secret, by default in the Import's namespace: ${CREDENTIAL_KEYS}.`),
      sharedPrefixes: z
        .array(z.string().regex(/^(s3|gs):\/\/[^/]+\/(.+\/)?$/, 'must be like s3://bucket/prefix/, with the final "/"'))
        .max(100)
        .default([])
        .describe('Under access rules, what an Import without a role or Secret may read. {namespace} is its own.'),
    })
    .prefault({})
    .describe('For imports that bring no role or credentials of their own.'),
  allowCustomPods: z
    .boolean()
    .default(false)
    .describe("Under access rules, lend the Cluster's credentials even where a tenant's own pod could use them."),
  nodeGroup: NodeGroup.optional().describe('Gives each import a node of its own, on aws, eks, gcp and gke.'),
  maxConcurrent: z
    .int()
    .min(1)
    .optional()
    .describe(
      'How many imports run on the cluster at once; 3 by default where each rents a node, and else any number.',
    ),
  sortVolume: z.enum(['claim', 'emptyDir']).default('claim').describe('An emptyDir keeps no checkpoint.'),
  maxStorage: Size.default('2Ti').describe('The largest sort volume that is worked out from a source.'),
  allowIngressFrom: z
    .array(z.record(z.string(), z.unknown()))
    .max(20)
    .default([])
    .describe("NetworkPolicy peers that may reach Lightning's port: Prometheus, or the API server's proxy."),
  databaseTimeoutSeconds: seconds(1800).describe('How long to wait for the database.'),
  startupTimeoutSeconds: seconds(1200).describe('How long to wait for each of Secrets, node and pod.'),
  silenceTimeoutSeconds: seconds(600).describe('How long a running Lightning may give no answer.'),
  noProgressSeconds: seconds(900).describe('When the NoProgress condition appears.'),
  keepCheckpointSeconds: seconds(86_400).describe("How long a failed import's volume is kept."),
});
export type Settings = z.output<typeof Settings>;
