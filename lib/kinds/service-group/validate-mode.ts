// What each mode and operator demands, and the fields that it would otherwise silently ignore.
import { type Problem, when } from '../../kit/index.ts';
import { customOperator, type Group, inDependencyOrder, setsOf } from './group.ts';
import type { Service, Spec } from './schema.ts';

type Operator = NonNullable<Spec['operator']>;
type Setting = Exclude<keyof Operator, 'name'>;

interface Rules {
  /** The names of the services; any one name if absent. */
  services?: string[];
  required: Setting[];
  optional?: Setting[];
  fields: (keyof Service)[];
  longestName?: number;
}

const ALWAYS: (keyof Service)[] = ['name', 'workload', 'scale', 'resources', 'imagePullSecrets', 'depends'];
const PASSWORD_VARIABLES = ['requirepass', 'MYSQL_ROOT_PASSWORD'];

const RULES: Record<Operator['name'], Rules> = {
  elasticsearch: {
    required: ['version', 'passwordSecretRef'],
    optional: ['config', 'storage'],
    fields: ['image', 'env', 'nodeSelectorTerms'],
    longestName: 36,
  },
  redis: {
    services: ['redis', 'sentinel'],
    required: ['passwordSecretRef'],
    optional: ['storage'],
    fields: ['image', 'nodeSelectorTerms'],
    longestName: 48,
  },
  mysql: {
    services: ['mysql'],
    required: ['version', 'passwordSecretRef'],
    optional: ['storage'],
    fields: ['env'],
    longestName: 52,
  },
  daemonset: {
    required: [],
    fields: [
      'image',
      'cmd',
      'env',
      'ports',
      'healthCheck',
      'hosts',
      'nodeSelectorTerms',
      'enableServiceLinks',
      'restartId',
    ],
  },
};

const STATELESS_ONLY: [keyof Service, (service: Service) => unknown][] = [
  ['workload', ({ workload }) => workload !== 'Replicated' && workload !== 'PerNode'],
  ['scale', ({ scale }) => scale === 'external'],
  ['autoscaling', ({ autoscaling }) => autoscaling],
  ['externalService', ({ externalService }) => externalService],
];

const eachService = ({ services }: Spec, check: (service: Service, path: string) => Problem[][]) =>
  services.flatMap((service, index) => check(service, `spec.services[${index}]`).flat());

export function modeProblems(group: Group): Problem[] {
  const { spec } = group;
  const { mode, operator } = spec;
  const needsImage = mode !== 'Operator' || operator?.name === 'daemonset' || operator?.name === 'redis';
  return [
    ...when(mode === 'Operator' && !operator, 'spec.operator', 'is required in the mode Operator'),
    ...when(mode !== 'Operator' && operator, 'spec.operator', 'needs the mode Operator'),
    ...when(mode !== 'Stateless' && spec.projectNamespace, 'spec.projectNamespace', 'needs the mode Stateless'),
    ...when(mode !== 'Stateless' && spec.rolloutOrder, 'spec.rolloutOrder', 'needs the mode Stateless'),
    ...when(customOperator(spec) && spec.restartOnChange, 'spec.restartOnChange', 'is not used by an operator'),
    ...when(mode === 'Operator' && spec.defaults?.podPatch, 'spec.defaults.podPatch', 'is not used by an operator'),
    ...eachService(spec, (service, path) =>
      STATELESS_ONLY.map(([field, isUsed]) =>
        when(mode !== 'Stateless' && isUsed(service), `${path}.${field}`, 'needs the mode Stateless'),
      ),
    ),
    ...eachService(spec, ({ image, groupId }, path) => [
      when(needsImage && !image, `${path}.image`, 'is required'),
      when(mode === 'Stateless' && groupId, `${path}.groupId`, 'needs the mode Stateful'),
    ]),
    ...(mode === 'Stateful' ? statefulProblems(group) : []),
    ...(mode === 'Operator' && operator ? operatorProblems(group, operator) : []),
  ];
}

function statefulProblems(group: Group): Problem[] {
  const { services } = group.spec;
  const hasSets = services.some(({ groupId }) => groupId);
  const sets = setsOf(group);
  const firsts = new Set(sets.map(({ members }) => members[0]));
  const setsAreCircular = sets.flatMap(({ members }) => members).length < inDependencyOrder(services).length;
  return [
    ...when(setsAreCircular, 'spec.services', 'the sets depend on each other in a cycle'),
    ...eachService(group.spec, (service, path) => [
      when(hasSets && !service.groupId, `${path}.groupId`, 'is required, as other services have one'),
      when(
        service.scale !== 1,
        `${path}.scale`,
        'must be 1: each service of a stateful group is one replica, so add a service',
      ),
      when(service.workload === 'PerNode', `${path}.workload`, 'PerNode needs the mode Stateless'),
      when(service.meshEnable, `${path}.meshEnable`, 'needs the mode Stateless'),
      when(
        service.ingress && sets.length > 0 && !firsts.has(service),
        `${path}.ingress`,
        "belongs on the set's first member",
      ),
    ]),
  ];
}

function operatorProblems({ id, spec }: Group, operator: Operator): Problem[] {
  const { name } = operator;
  const { services, required, optional = [], fields, longestName } = RULES[name];
  const names = spec.services.map((service) => service.name).toSorted();
  const unused = `is not used by the operator ${name}`;
  const allowed = new Set<string>(['name', ...required, ...optional]);
  const allowedFields = new Set<string>([...ALWAYS, ...fields]);
  const isCustom = name !== 'daemonset';
  return [
    ...when(
      services ? names.join() !== services.join() : names.length !== 1,
      'spec.services',
      `the operator ${name} takes exactly ${services?.join(' and ') ?? 'one service'}`,
    ),
    ...when(
      longestName && (id.length > longestName || /^\d/.test(id)),
      'metadata.name',
      `must begin with a letter and have at most ${longestName} characters for the operator ${name}`,
    ),
    ...required.flatMap((field) => when(!operator[field], `spec.operator.${field}`, `is required for ${name}`)),
    ...Object.keys(operator).flatMap((field) => when(!allowed.has(field), `spec.operator.${field}`, unused)),
    ...eachService(spec, (service, path) => [
      ...Object.keys(service).map((field) => when(!allowedFields.has(field), `${path}.${field}`, unused)),
      when(
        name === 'elasticsearch' && !service.resources.mem,
        `${path}.resources.mem`,
        'is required, as it sets the heap',
      ),
      when(isCustom && service.scale === 0, `${path}.scale`, `must be at least 1 for the operator ${name}`),
      when(isCustom && service.workload === 'PerNode', `${path}.workload`, unused),
      ...PASSWORD_VARIABLES.map((key) =>
        when(isCustom && service.env?.[key], `${path}.env.${key}`, 'must be given as operator.passwordSecretRef'),
      ),
    ]),
  ];
}
