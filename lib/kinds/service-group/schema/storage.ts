import * as z from 'zod';
import { DnsLabel, DnsSubdomain } from '../../../kit/index.ts';
import { AbsolutePath, asInKubernetes, DataKey, isOneOf, Size } from './values.ts';

export const Bind = z.strictObject({
  hostPath: z.string().min(1).max(512).describe('Absolute: a path on the node. Otherwise the name of a 10Gi claim.'),
  containerPath: AbsolutePath,
  readOnly: z.boolean().optional(),
});

const Mode = z.int().min(0).max(0o777, 'must be at most 511, which is 0o777 in YAML').optional();
const projection = {
  items: z.array(z.strictObject({ key: DataKey, path: z.string().min(1).max(512), mode: Mode })).optional(),
  defaultMode: Mode,
  optional: z.boolean().optional(),
};
const SOURCES = ['size', 'emptyDir', 'configMap', 'secret', 'persistentVolumeClaim'];

export const StorageClassName = DnsSubdomain.optional().describe("The Cluster's by default. Immutable.");

export const Volume = z
  .strictObject({
    name: DnsLabel,
    mountPath: AbsolutePath,
    subPath: z.string().min(1).max(512).optional(),
    readOnly: z.boolean().optional(),
    size: Size.optional().describe('Makes a claim. It can grow, and cannot shrink.'),
    storageClassName: StorageClassName,
    accessModes: z
      .array(z.enum(['ReadWriteOnce', 'ReadWriteOncePod', 'ReadWriteMany', 'ReadOnlyMany']))
      .min(1)
      .optional()
      .describe('ReadWriteOnce by default. Immutable.'),
    emptyDir: asInKubernetes(z.strictObject({ medium: z.literal('Memory').optional(), sizeLimit: Size.optional() })),
    configMap: asInKubernetes(z.strictObject({ name: DnsSubdomain, ...projection })),
    secret: asInKubernetes(z.strictObject({ secretName: DnsSubdomain, ...projection })),
    persistentVolumeClaim: asInKubernetes(z.strictObject({ claimName: DnsSubdomain }), 'A claim that exists already.'),
  })
  .refine(isOneOf(...SOURCES), `needs exactly one of ${SOURCES.join(', ')}`)
  .refine(
    ({ size, storageClassName, accessModes }) => size ?? !(storageClassName ?? accessModes),
    'storageClassName and accessModes need a size',
  );
export type Volume = z.infer<typeof Volume>;

export const Files = z.record(
  AbsolutePath.refine(
    (path) => path.split('/').every((part, index) => index === 0 || !['', '.', '..'].includes(part)),
    'must be the plain path of a file, such as /etc/app/app.yaml',
  ),
  z.string(),
);
