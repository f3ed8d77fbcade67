import { type Resource, z } from '../../kit/index.ts';

/** The functions' role can read no file of another name. */
export const FILE_SUFFIX = '.bundle.json';
export const LIMITS = { fileBytes: 8 * 1024 * 1024, objects: 1000, places: 150, depth: 100 } as const;

const S3_PATH = String.raw`^s3://[a-z0-9][-a-z0-9.]{1,62}(/[\w=-][\w.=-]*)*`;

export const Store = z
  .string()
  .max(500)
  .regex(new RegExp(`${S3_PATH}/?$`), 'must be a bucket or a folder in one, such as s3://platform/bundles');

export const Spec = z
  .strictObject({
    objects: z.array(z.record(z.string(), z.unknown())).optional().describe('Kubernetes objects, or Lists of them.'),
    source: z
      .strictObject({
        uri: z
          .string()
          .max(1000)
          .regex(new RegExp(`${S3_PATH}$`), 'must be the S3 URI of a file')
          .refine((uri) => uri.endsWith(FILE_SUFFIX), `must end in ${FILE_SUFFIX}`)
          .describe("A JSON array of objects, in the folder of the Bundle's namespace in the Cluster's store."),
        digest: z
          .string()
          .regex(/^sha256:[0-9a-f]{64}$/, 'must be "sha256:" and 64 lower-case hex digits')
          .describe("The digest of the file's bytes."),
      })
      .optional()
      .describe('For objects that do not fit into a manifest. "lullplane bundle" uploads them.'),
  })
  .refine(({ objects, source }) => !objects !== !source, 'needs exactly one of objects and source');
export type Spec = z.infer<typeof Spec>;

const TypeName = z
  .string()
  .regex(/^[A-Z][A-Za-z0-9]*(\.[-a-z0-9.]+)?$/, 'must be a kind and its API group, as in ConfigMap or Deployment.apps');

const AllowedType = z
  .strictObject({
    type: TypeName,
    plural: z
      .string()
      .regex(/^[a-z][-a-z0-9]*$/, 'must be a lower-case word')
      .optional()
      .describe('Its name in RBAC rules, if that is not the regular English plural.'),
    clusterWide: z.boolean().optional().describe('Needed for a custom type whose objects have no namespace.'),
    escalate: z
      .boolean()
      .optional()
      .describe('For Role and ClusterRole: lets Lullplane grant rights that it does not hold itself.'),
  })
  .refine(
    ({ type, escalate }) => !escalate || /^(Cluster)?Role\.rbac\.authorization\.k8s\.io$/.test(type),
    'only Role and ClusterRole take escalate',
  );

export const Settings = z.strictObject({
  allow: z
    .array(z.union([TypeName, AllowedType]))
    .default([])
    .describe('The types that Bundles may hold, such as ConfigMap and Deployment.apps.'),
  store: Store.optional().describe('Where sources may be: each in <store>/<namespace of its Bundle>/.'),
});
export type Settings = z.infer<typeof Settings>;

/** The objects of one type in one namespace. `names` are hashes, so that any names fit into the status. */
const Place = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  namespace: z.string().optional(),
  names: z.array(z.string()),
});
export type Place = z.infer<typeof Place>;

export const Status = z.object({
  objects: z.number().describe('How many objects the Bundle lists.'),
  ready: z.number().describe('How many of them are ready.'),
  unready: z.array(z.object({ object: z.string(), message: z.string() })).describe('The first 10 that are not.'),
  kept: z.array(z.string()).describe('The first 30 objects that have left the list and were not deleted.'),
  inventory: z.array(Place),
  completedJobs: z.array(z.string()),
  /** By run: the Bundle's retries when it failed, and the start of its Job's uid. */
  failedJobs: z.record(z.string(), z.tuple([z.number(), z.string()])),
});
export type Status = z.infer<typeof Status>;

export type Bundle = Resource<Spec, Status>;

export const folderOf = (store: string, namespace = 'default'): string => `${store.replace(/\/$/, '')}/${namespace}/`;

export function locationOf(uri: string): { Bucket: string; Key: string } {
  const [Bucket = '', ...key] = uri.slice('s3://'.length).split('/');
  return { Bucket, Key: key.join('/') };
}
