// Values that several parts of the spec have in common.
import * as z from 'zod';
import { DnsSubdomain, LabelKey, LabelValue, parseQuantity } from '../../../kit/index.ts';

export const PortNumber = z.int().min(1).max(65_535);
export const Image = z.string().max(512).regex(/^\S+$/, 'must be an image reference');
export const Command = z.string().max(16_000);
export const Words = z.array(Command).max(256);
export const AbsolutePath = z.string().max(512).startsWith('/', 'must be an absolute path');
export const Cores = z.number().max(1000).multipleOf(0.001, 'must be a whole number of millicores');
export const Seconds = z.int().min(0).max(31_536_000);
export const CountOrPercent = z.union(
  [z.int().min(0), z.string().regex(/^(100|\d\d?)%$/, 'must be a number or a percentage, such as 25%')],
  'must be a number or a percentage, such as 25%',
);

export const MEBIBYTE = 2 ** 20;

/** A bare number would be bytes to Kubernetes, which nobody means. */
export const Size = z
  .string('must have a unit, as in 512Mi or 10Gi')
  .refine(
    (size) => /[iMGTP]$/.test(size) && parseQuantity(size) >= MEBIBYTE,
    'must be at least 1Mi, and have a unit, as in 512Mi or 10Gi',
  );

export const DataKey = z.string().regex(/^[-.\w]{1,253}$/, 'must be letters, digits, "-", "_" and "."');
export const KeyRef = z.strictObject({ name: DnsSubdomain, key: DataKey });

export const Toleration = z.strictObject({
  key: LabelKey.optional(),
  operator: z.enum(['Exists', 'Equal']).optional(),
  value: LabelValue.optional(),
  effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute']).optional(),
  tolerationSeconds: z.int().min(0).optional(),
});

/** Its fields are Kubernetes' own, so the manual points there instead of listing them. */
export const asInKubernetes = <Schema extends z.ZodType>(schema: Schema, remark = '') =>
  schema.optional().meta({ description: `As in Kubernetes.${remark && ` ${remark}`}` });

export const isOneOf =
  (...fields: string[]) =>
  (value: Record<string, unknown>): boolean =>
    fields.filter((field) => value[field] !== undefined).length === 1;
