// The rules beyond the schema.
import {
  type ClusterView,
  DnsLabel,
  groupBy,
  type Manifest,
  type Problem,
  unknownName,
  when,
} from '../../kit/index.ts';
import {
  customOperator,
  type Group,
  groupOf,
  inDependencyOrder,
  setsOf,
  wantsMutualTls,
  workloadName,
} from './group.ts';
import { transportOf } from './render/container.ts';
import { passwordSecretName } from './render/operators.ts';
import { quotaRefusal } from './render/overcommit.ts';
import { claimName, claimNames, isHostPath, volumesOf } from './render/volumes.ts';
import { type Service, Settings, type Spec } from './schema.ts';
import { referencedSecrets } from './secrets.ts';
import { modeProblems } from './validate-mode.ts';
import { templateProblems, volumeProblems } from './validate-sets.ts';

type Context = { previous?: Manifest<Spec>; cluster?: ClusterView<Settings> };
type Generated = [path: string, noun: string, name: string];

const MAX_SECRETS = 32;
/** Under GLOBAL, every port is a variable in every pod. */
const MAX_GLOBAL_PORTS = 300;
/** Leaves room for the hash in the label controller-revision-hash. */
const MAX_SET_NAME = 52;

export function validateGroup(manifest: Manifest<Spec>, { previous, cluster }: Context): Problem[] {
  const group = groupOf(manifest, cluster?.settings ?? Settings.parse({}));
  const structural = [...dependencyProblems(group.spec), ...modeProblems(group)];
  // Names and ordinals mean nothing until these are mended.
  if (structural.length > 0) return structural;
  const before = previous && groupOf(previous, group.settings);
  return [
    ...nameProblems(groupNames(group)),
    ...group.spec.services.flatMap((service, index) => serviceProblems(group, service, `spec.services[${index}]`)),
    ...sizeProblems(group.spec),
    ...passwordProblems(group),
    ...tlsProblems(group, before),
    ...(group.spec.mode === 'Stateful' ? templateProblems(group, before) : []),
    ...(before ? changeProblems(before, group) : []),
  ];
}

function dependencyProblems({ services }: Spec): Problem[] {
  const names = services.map(({ name }) => name);
  const problems = [
    ...repeats(names.map((name, index) => [`spec.services[${index}].name`, 'service', name])),
    ...services.flatMap(({ depends = [] }, index) =>
      depends.flatMap((name, at) =>
        names.includes(name)
          ? []
          : { path: `spec.services[${index}].depends[${at}]`, message: unknownName('service', name, names) },
      ),
    ),
  ];
  if (problems.length > 0) return problems;

  const placed = new Set(inDependencyOrder(services).map(({ name }) => name));
  const isStuck = (name: string) => !placed.has(name);
  const trail: string[] = [];
  for (let name = names.find(isStuck); name; name = services[names.indexOf(name)]?.depends?.find(isStuck)) {
    if (trail.includes(name)) {
      const cycle = [...trail.slice(trail.indexOf(name)), name].join(' -> ');
      return [
        { path: `spec.services[${names.indexOf(name)}].depends`, message: `the dependencies form a cycle: ${cycle}` },
      ];
    }
    trail.push(name);
  }
  return [];
}

function groupNames(group: Group): Generated[] {
  const { id, namespace, spec } = group;
  const ofServices = spec.services.flatMap((service, index): Generated[] => {
    const path = `spec.services[${index}].name`;
    const name = workloadName(group, service);
    if (!service.ports?.length) return [[path, 'workload', name]];
    return [...new Set([name, service.name])].map((each) => [path, 'Service', each]);
  });
  const claims = spec.services.flatMap((service, index) =>
    claimNames(group, service).map((name): Generated => {
      const at = service.binds?.findIndex(
        ({ hostPath }) => !isHostPath(hostPath) && claimName(group, service, hostPath) === name,
      );
      return [
        `spec.services[${index}].binds[${at}].hostPath`,
        spec.mode === 'Stateful' ? `claim template of ${service.name}` : 'claim',
        name,
      ];
    }),
  );
  const sets = () =>
    setsOf(group).map(({ name, members: [first] }): Generated => {
      return [
        first.groupId ? `spec.services[${spec.services.indexOf(first)}].groupId` : 'metadata.name',
        'StatefulSet',
        name,
      ];
    });
  return [
    ['metadata.name', spec.projectNamespace ? 'label' : 'namespace', spec.projectNamespace ? id : namespace],
    ...(spec.mode === 'Stateless' ? ofServices : []),
    ...(spec.mode === 'Stateful' ? sets() : []),
    ...claims,
  ];
}

function serviceProblems(group: Group, service: Service, path: string): Problem[] {
  const { mode } = group.spec;
  const { ports = [], sidecars = [], init = [], imagePullSecrets = [] } = service;
  const { volumes, mounts, sidecarMounts, initMounts } = volumesOf(group, service);
  const main =
    mode === 'Stateful'
      ? (service.groupId ?? group.id)
      : service.workload === 'PerNode'
        ? workloadName(group, service)
        : service.name;
  const containers: Generated[] = [
    ...sidecars.map(({ name }, at): Generated => [`${path}.sidecars[${at}].name`, 'container', `sidecar-${name}`]),
    ...init.map(({ name }, at): Generated => [`${path}.init[${at}].name`, 'container', name]),
  ];
  const volumeNames = [
    ...volumes.map(({ name }) => name),
    ...(mode === 'Stateful' ? claimNames(group, service).filter(isLabel) : []),
  ];
  const refusal =
    mode === 'Stateful' || (mode === 'Stateless' && service.workload === 'PerNode')
      ? quotaRefusal(group, service.resources)
      : undefined;
  const needs = (field: string, isMissing: unknown, message: string) =>
    isMissing ? [{ path: `${path}.${field}`, message }] : [];
  return [
    ...nameProblems(containers),
    ...containers
      .filter(([, , name]) => name === main)
      .map(([at]) => ({ path: at, message: `"${main}" is the name of the main container` })),
    ...nameProblems(volumeNames.map((name) => [path, 'volume', name])),
    ...[mounts, ...sidecarMounts, ...initMounts].flatMap((each) =>
      repeats(each.map(({ mountPath }) => [path, 'mount path', mountPath])),
    ),
    ...repeats(ports.map((port, at) => [`${path}.ports[${at}]`, 'port', `${port.port}/${transportOf(port)}`])),
    ...repeats(imagePullSecrets.map(({ name }, at) => [`${path}.imagePullSecrets[${at}]`, 'Secret', name])),
    ...needs('ingress', service.ingress && ports.length === 0, 'needs a port'),
    ...needs(
      'trafficSecurity',
      service.trafficSecurity?.mode === 'https' && !(service.meshEnable && ports.length > 0),
      'https needs meshEnable and a port',
    ),
    ...needs('resources.cpu', refusal, refusal ?? ''),
  ];
}

function sizeProblems(spec: Spec): Problem[] {
  const ports = spec.services.flatMap((service) => service.ports ?? []).length;
  return [
    ...(referencedSecrets(spec).size > MAX_SECRETS
      ? [{ path: 'spec.services', message: `may name at most ${MAX_SECRETS} Secrets` }]
      : []),
    ...(spec.serviceDiscoveryMode === 'GLOBAL' && ports > MAX_GLOBAL_PORTS
      ? [
          {
            path: 'spec.serviceDiscoveryMode',
            message: `GLOBAL allows ${MAX_GLOBAL_PORTS} ports in all, and there are ${ports}`,
          },
        ]
      : []),
  ];
}

/** A Secret that a service names is copied into the group's namespace, and would overwrite the password. */
function passwordProblems(group: Group): Problem[] {
  const operator = customOperator(group.spec);
  if (!operator) return [];
  const name = passwordSecretName(group, operator);
  const message = `the operator keeps its password in the Secret "${name}"; use a Secret of another name`;
  return when(referencedSecrets(group.spec).has(name), 'spec.services', message);
}

/** Istio carries only TCP. What is stored already may stay as it is. */
function tlsProblems({ spec }: Group, before: Group | undefined): Problem[] {
  const protectsNothing = (service: Service) =>
    wantsMutualTls(service) && service.ports?.length && service.ports.every((port) => transportOf(port) !== 'TCP');
  const stored = new Set(before?.spec.services.filter(protectsNothing).map(({ name }) => name));
  return spec.services.flatMap((service, index) =>
    when(
      protectsNothing(service) && !stored.has(service.name),
      `spec.services[${index}].trafficSecurity`,
      'https protects only TCP ports, and the service has none',
    ),
  );
}

function changeProblems(before: Group, after: Group): Problem[] {
  const fixed = ({ spec: { type, projectNamespace, mode, operator } }: Group) => ({
    type,
    projectNamespace,
    mode,
    'operator.name': operator?.name,
  });
  const was: Record<string, unknown> = fixed(before);
  const changed = Object.entries(fixed(after)).filter(([field, value]) => was[field] !== value);
  if (changed.length > 0)
    return changed.map(([field]) => ({
      path: `spec.${field}`,
      message: 'cannot be changed; delete the group and create it again',
    }));
  if (before.namespace !== after.namespace) {
    return [
      {
        path: 'spec.services',
        message: `going between one set and several would move the group from namespace ${before.namespace} to ${after.namespace}`,
      },
    ];
  }
  const isReplicated = ({ spec }: Group) => spec.services.some(({ scale }) => scale > 1);
  if (after.spec.operator?.name === 'mysql' && isReplicated(before) !== isReplicated(after))
    return [{ path: 'spec.services[0].scale', message: 'mysql cannot go between one server and a replication group' }];
  return after.spec.mode === 'Stateful' ? volumeProblems(before, after) : [];
}

const isLabel = (name: string) => DnsLabel.safeParse(name).success;

function nameProblems(names: Generated[]): Problem[] {
  const invalid = names.flatMap(([path, noun, name]) => {
    const most = noun === 'StatefulSet' ? MAX_SET_NAME : 63;
    const needsLetter = noun === 'Service' || noun === 'StatefulSet';
    const fault =
      (name.length > most && `is over ${most} characters`) ||
      (!isLabel(name) && 'must be lower-case letters, digits and "-", with a letter or digit at both ends') ||
      (needsLetter && /^\d/.test(name) && 'must begin with a letter');
    return fault ? { path, message: `gives the ${noun} name "${name}", which ${fault}` } : [];
  });
  return [...invalid, ...repeats(names)];
}

function repeats(names: Generated[]): Problem[] {
  return [...groupBy(names, ([, noun, name]) => `${noun} "${name}"`)].flatMap(([what, same]) =>
    same.slice(1).map(([path]) => ({ path, message: `the ${what} occurs twice` })),
  );
}
