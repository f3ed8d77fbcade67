import * as z from 'zod';
import { Annotations, DnsSubdomain, Labels, LabelSelector } from '../../kit/index.ts';
import { normaliseImage } from './image-reference.ts';

const Image = z
  .string()
  .max(512)
  .refine(
    (image) => image.length > 512 || normaliseImage(image) !== undefined,
    'must be an image reference, with its repository in lower case',
  );

const Images = z
  .array(Image)
  .min(1)
  .max(255)
  .superRefine((images, context) => {
    const firstAt = new Map<string, number>();
    for (const [index, image] of images.entries()) {
      const normalised = normaliseImage(image) ?? image;
      const first = firstAt.get(normalised);
      if (first === undefined) firstAt.set(normalised, index);
      else
        context.addIssue({
          code: 'custom',
          path: [index],
          message: `is the same image as images[${first}]: ${normalised}`,
        });
    }
  });

const NodeSelector = LabelSelector.extend({
  names: z
    .array(DnsSubdomain)
    .refine((names) => new Set(names).size === names.length, 'must not repeat a name')
    .optional()
    .describe('Node names; unknown ones are ignored.'),
}).refine(
  ({ names, matchLabels, matchExpressions }) => !(names && (matchLabels ?? matchExpressions)),
  'takes names or labels, never both',
);

const WHOLE_NUMBER = 'must be a whole number of nodes, 0 or more; percentages are not supported';
/** An int-or-string in Kruise, so a quoted number is valid. */
const Parallelism = z.union(
  [
    z.int().min(0, WHOLE_NUMBER),
    z
      .string()
      .regex(/^\d{1,9}$/, WHOLE_NUMBER)
      .transform(Number),
  ],
  WHOLE_NUMBER,
);

export const Spec = z
  .strictObject({
    images: Images.describe('The images to pull.'),
    backend: z
      .enum(['auto', 'kruise', 'pods'])
      .default('auto')
      .describe('auto uses Kruise where its image pulling is switched on.'),
    selector: NodeSelector.optional().describe('Which nodes; all by default.'),
    podSelector: LabelSelector.optional().describe(
      'Instead of selector: the nodes that host matching pods of this namespace.',
    ),
    parallelism: Parallelism.default(1).describe('Nodes that pull one image at a time; 0 pauses.'),
    pullSecrets: z.array(DnsSubdomain).optional().describe('Registry Secrets in this namespace.'),
    imagePullPolicy: z.enum(['IfNotPresent', 'Always']).default('IfNotPresent'),
    pullPolicy: z
      .strictObject({
        timeoutSeconds: z.int32().min(1).default(600).describe('For one attempt on one node.'),
        backoffLimit: z.int32().min(0).default(3).describe('Attempts on a node after the first.'),
      })
      .prefault({}),
    completionPolicy: z
      .strictObject({
        type: z.enum(['Always', 'Never']).default('Always').describe('Never keeps pulling onto new nodes.'),
        activeDeadlineSeconds: z.int32().min(1).optional().describe('Unfinished nodes fail after this long.'),
        ttlSecondsAfterFinished: z.int32().min(0).optional().describe('The finished job is deleted after this long.'),
      })
      .prefault({}),
    sandboxConfig: z
      .strictObject({ labels: Labels.optional(), annotations: Annotations.optional() })
      .optional()
      .describe('Kruise only.'),
  })
  .superRefine(({ backend, sandboxConfig, selector, podSelector, completionPolicy, pullPolicy }, context) => {
    const refuse = (path: string[], message: string) => context.addIssue({ code: 'custom', path, message });
    if (podSelector && selector && Object.keys(selector).length > 0)
      refuse(['podSelector'], 'cannot be used together with selector');
    if (backend === 'pods' && sandboxConfig) refuse(['sandboxConfig'], 'needs the kruise backend');
    for (const field of ['activeDeadlineSeconds', 'ttlSecondsAfterFinished'] as const) {
      if (completionPolicy.type === 'Never' && completionPolicy[field] !== undefined)
        refuse(['completionPolicy', field], 'needs type Always');
    }
    if ((completionPolicy.activeDeadlineSeconds ?? Infinity) < pullPolicy.timeoutSeconds) {
      refuse(
        ['completionPolicy', 'activeDeadlineSeconds'],
        `must be at least pullPolicy.timeoutSeconds (${pullPolicy.timeoutSeconds})`,
      );
    }
  });
export type Spec = z.infer<typeof Spec>;

const FailedImage = z.object({
  name: z.string(),
  reason: z.string(),
  message: z.string(),
  imagePullJob: z.string().optional(),
  failedNodes: z.array(z.string()).optional().describe('The first ten.'),
});
export type FailedImage = z.infer<typeof FailedImage>;

export const Status = z.object({
  backend: z.enum(['kruise', 'pods']),
  childApiVersion: z.string().describe("The version of Kruise's API in use."),
  revision: z.string().describe('A hash of the images and the template; a new one reopens a finished job.'),
  startTime: z.string(),
  revisionTime: z.string().describe('When pods began to pull this revision.'),
  lastCreateTime: z.string().describe('When a child was last created.'),
  retried: z.number().describe('The last retry that was acted on.'),
  completionTime: z.string(),
  desired: z.number().describe('Images.'),
  active: z.number().describe('Images being pulled.'),
  completed: z.number().describe('Images finished on every node, failures included.'),
  succeeded: z.number().describe('Images pulled on every node.'),
  failedImageStatuses: z.array(FailedImage).describe('In the order of spec.images, as many as fit.'),
});
export type Status = z.infer<typeof Status>;
