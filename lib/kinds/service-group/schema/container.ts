// What every container of a service can state.
import * as z from 'zod';
import { DnsLabel, DnsSubdomain, LabelKey, parseQuantity, Quantity } from '../../../kit/index.ts';
import {
  AbsolutePath,
  asInKubernetes,
  Command,
  Cores,
  Image,
  isOneOf,
  KeyRef,
  PortNumber,
  Seconds,
  Size,
  Words,
} from './values.ts';

const VariableName = z.string().regex(/^[A-Za-z_][-.\w]{0,127}$/, 'must be a variable name');
const OptionalKeyRef = KeyRef.extend({ optional: z.boolean().optional() });
const SOURCES = ['secretKeyRef', 'configMapKeyRef', 'fieldRef', 'resourceFieldRef'];

const ValueFrom = z
  .strictObject({
    secretKeyRef: OptionalKeyRef.optional(),
    configMapKeyRef: OptionalKeyRef.optional(),
    fieldRef: z.strictObject({ fieldPath: z.string().min(1).max(400) }).optional(),
    resourceFieldRef: z.strictObject({ resource: z.string().min(1).max(64), divisor: Quantity.optional() }).optional(),
  })
  .refine(isOneOf(...SOURCES), `needs exactly one of ${SOURCES.join(', ')}`);

/** YAML reads 1.10 as 1.1, so only whole numbers may go without quotes. */
const WholeNumber = z.number().refine(Number.isSafeInteger, 'must be put in quotes, unless it is a whole number');

const Env = z.record(
  VariableName,
  z.union(
    [z.string().max(32_000), WholeNumber.transform(String), z.boolean().transform(String), ValueFrom],
    'must be text, a whole number or a reference such as {secretKeyRef: {name, key}}',
  ),
);
export type Env = z.infer<typeof Env>;

const Whole = z.strictObject({ name: DnsSubdomain, optional: z.boolean().optional() });
const EnvFrom = z
  .strictObject({ secretRef: Whole.optional(), configMapRef: Whole.optional(), prefix: VariableName.optional() })
  .refine(isOneOf('secretRef', 'configMapRef'), 'needs exactly one of secretRef and configMapRef');

const Amounts = z.record(LabelKey, Quantity);

export const resources = (leastCores: number) => {
  const cores = Cores.min(leastCores, `must be at least ${leastCores}`);
  const coresAsText = z
    .string()
    .refine(
      (text) => cores.safeParse(parseQuantity(text)).success,
      `must be whole millicores from ${leastCores * 1000}m to 1000 cores, as in 500m`,
    );
  return z
    .strictObject({
      cpu: z.union([cores, coresAsText]).optional().describe('Cores, or a quantity such as 500m.'),
      mem: z
        .union([z.int().min(1).max(16_000_000), Size])
        .optional()
        .describe('MiB, or a quantity such as 1Gi.'),
      requests: asInKubernetes(Amounts, 'No overcommit applies. With this or limits, cpu and mem are optional.'),
      limits: asInKubernetes(Amounts),
    })
    .superRefine((stated, context) => {
      const refuse = (field: string, message: string) => context.addIssue({ code: 'custom', path: [field], message });
      const { requests, limits } = stated;
      for (const [field, name] of [['cpu', 'cpu'] as const, ['mem', 'memory'] as const]) {
        if (stated[field] === undefined && !requests && !limits) refuse(field, 'is required');
        if (stated[field] !== undefined && requests?.[name] && limits?.[name])
          refuse(field, `has no effect beside requests.${name} and limits.${name}`);
      }
    });
};
export type Resources = z.infer<ReturnType<typeof resources>>;

const ProbedPort = z.union([PortNumber, DnsLabel.max(15)]);
const exec = z.strictObject({ command: Words.min(1) }).optional();
const httpGet = z
  .strictObject({
    port: ProbedPort,
    path: AbsolutePath.optional(),
    scheme: z.enum(['HTTP', 'HTTPS']).optional(),
    httpHeaders: z.array(z.strictObject({ name: z.string().min(1), value: z.string() })).optional(),
  })
  .optional();
const Positive = Seconds.min(1).optional();

const Probe = z
  .strictObject({
    exec,
    httpGet,
    tcpSocket: z.strictObject({ port: ProbedPort }).optional(),
    grpc: z.strictObject({ port: PortNumber, service: z.string().optional() }).optional(),
    initialDelaySeconds: Seconds.optional(),
    periodSeconds: Positive,
    timeoutSeconds: Positive,
    successThreshold: Positive,
    failureThreshold: Positive,
    terminationGracePeriodSeconds: Positive,
  })
  .refine(isOneOf('exec', 'httpGet', 'tcpSocket', 'grpc'), 'needs exactly one of exec, httpGet, tcpSocket and grpc');

const Hook = z
  .strictObject({ exec, httpGet, sleep: z.strictObject({ seconds: Seconds }).optional() })
  .refine(isOneOf('exec', 'httpGet', 'sleep'), 'needs exactly one of exec, httpGet and sleep');

const Id = z.int().min(0).max(2_147_483_647);
const Profile = z.strictObject({
  type: z.enum(['RuntimeDefault', 'Localhost', 'Unconfined']),
  localhostProfile: z.string().optional(),
});
const Text = z.string().max(256).optional();
const identity = {
  runAsUser: Id.optional(),
  runAsGroup: Id.optional(),
  runAsNonRoot: z.boolean().optional(),
  seccompProfile: Profile.optional(),
  appArmorProfile: Profile.optional(),
  seLinuxOptions: z.strictObject({ user: Text, role: Text, type: Text, level: Text }).optional(),
};
const Capabilities = z.array(z.string().min(1).max(64)).max(64).optional();

const SecurityContext = z.strictObject({
  ...identity,
  allowPrivilegeEscalation: z.boolean().optional(),
  privileged: z.boolean().optional(),
  readOnlyRootFilesystem: z.boolean().optional(),
  procMount: z.enum(['Default', 'Unmasked']).optional(),
  capabilities: z.strictObject({ add: Capabilities, drop: Capabilities }).optional(),
});

export const PodSecurityContext = z.strictObject({
  ...identity,
  fsGroup: Id.optional(),
  fsGroupChangePolicy: z.enum(['Always', 'OnRootMismatch']).optional(),
  supplementalGroups: z.array(Id).max(64).optional(),
  supplementalGroupsPolicy: z.enum(['Merge', 'Strict']).optional(),
  sysctls: z.array(z.strictObject({ name: z.string().min(1), value: z.string() })).optional(),
});

export const process = {
  cmd: Command.optional().describe('Runs under sh -c.'),
  command: asInKubernetes(Words, 'Instead of cmd.'),
  args: asInKubernetes(Words),
  workingDir: asInKubernetes(AbsolutePath),
  imagePullPolicy: asInKubernetes(z.enum(['Always', 'IfNotPresent', 'Never'])),
  env: Env.optional().describe(
    'Text, or one of secretKeyRef, configMapKeyRef, fieldRef and resourceFieldRef. In a service, they override the generated ones.',
  ),
  envFrom: asInKubernetes(z.array(EnvFrom).max(32)),
  securityContext: asInKubernetes(SecurityContext, "Sidecars and init containers inherit the service's."),
};

/** For containers that keep running. */
export const supervision = {
  startupProbe: asInKubernetes(Probe),
  readinessProbe: asInKubernetes(Probe),
  livenessProbe: asInKubernetes(Probe),
  lifecycle: asInKubernetes(z.strictObject({ postStart: Hook.optional(), preStop: Hook.optional() })),
};

export const InitContainer = z.strictObject({
  name: DnsLabel,
  image: Image,
  ...process,
  resources: resources(0.01).optional(),
  sharedDirs: z
    .array(z.strictObject({ main: AbsolutePath, side: AbsolutePath }))
    .max(8)
    .optional()
    .describe('Empty directories, mounted at main in the main container and at side in this one.'),
  volumeMounts: asInKubernetes(
    z
      .array(
        z.strictObject({
          name: DnsLabel,
          mountPath: AbsolutePath,
          subPath: z.string().min(1).max(512).optional(),
          readOnly: z.boolean().optional(),
        }),
      )
      .max(16),
    "Each names one of the service's volumes.",
  ),
});

export const Sidecar = InitContainer.extend(supervision);
export type ExtraContainer = z.infer<typeof Sidecar>;
