// The rules beyond the schema.
import {
  type ClusterView,
  canonicalJson,
  conditionOf,
  DnsLabel,
  groupBy,
  type Manifest,
  type Problem,
  type Resource,
  unknownName,
  when,
} from '../../kit/index.ts';
import {
  customOperator,
  type Group,
  groupOf,
  hasClaimPerPod,
  inDependencyOrder,
  setsOf,
  workloadName,
} from './group.ts';
import { inputsOf } from './inputs.ts';
import { JOB_SUFFIX_LENGTH } from './jobs.ts';
import { transportOf } from './render/container.ts';
import { externalName, portName } from './render/network.ts';
import { passwordSecretName } from './render/operators.ts';
import { quotaRefusal } from './render/overcommit.ts';
import { headlessName } from './render/stateful-set.ts';
import { claimNames, claimsOfService, volumesOf } from './render/volumes.ts';
import { isUnderQuota } from './render/workloads.ts';
import { type Service, Settings, type Spec } from './schema.ts';
import { CANNOT_GROW, claimChangeProblems } from './validate-claims.ts';
import { effectProblems } from './validate-effect.ts';
import { modeProblems } from './validate-mode.ts';
import { templateProblems, volumeProblems } from './validate-sets.ts';
import { markProblems, workloadProblems } from './validate-workload.ts';

type Context = { previous?: Manifest<Spec> & Partial<Pick<Resource, 'status'>>; cluster?: ClusterView<Settings> };
type Generated = [path: string, noun: string, name: string];

/** Of Secrets, and of ConfigMaps. */
const MAX_INPUTS = 32;
/** Under GLOBAL, every port is a variable in every pod. */
const MAX_GLOBAL_PORTS = 300;
/** Each leaves room for a suffix: the hash in the label controller-revision-hash, the time of a run, or our own hash. */
const LONGEST_NAMES: Record<string, number> = { StatefulSet: 52, CronJob: 52, Job: 62 - JOB_SUFFIX_LENGTH };
const WORKLOAD_NOUNS: Record<string, string> = { Stateful: 'StatefulSet', CronJob: 'CronJob', Job: 'Job' };

export function validateGroup(manifest: Manifest<Spec>, { previous, cluster }: Context): Problem[] {
  const group = groupOf(manifest, cluster?.settings ?? Settings.parse({}));
  const structural = [...dependencyProblems(group.spec), ...modeProblems(group)];
  // Names and ordinals mean nothing until these are mended.
  if (structural.length > 0) return structural;
  const before = previous && groupOf(previous, group.settings);
  const trouble = previous?.status && conditionOf(previous.status, 'Ready')?.reason;
  return [
    ...nameProblems(groupNames(group)),
    ...markProblems(manifest.spec.defaults ?? {}, 'spec.defaults'),
    ...manifest.spec.services.flatMap((service, index) => markProblems(service, `spec.services[${index}]`)),
    ...group.spec.services.flatMap((service, index) => serviceProblems(group, service, `spec.services[${index}]`)),
    ...sizeProblems(group.spec),
    ...passwordProblems(group),
    ...effectProblems(group, before),
    ...(group.spec.mode === 'Stateful' ? templateProblems(group, before) : []),
    ...(before ? changeProblems(before, group, trouble) : []),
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
    const services = [
      ...(service.ports?.length ? new Set([name, service.name]) : []),
      ...(service.workload === 'Stateful' ? [headlessName(name)] : []),
      ...(service.externalService ? [externalName(name)] : []),
    ].map((each): Generated => [path, 'Service', each]);
    const noun = WORKLOAD_NOUNS[service.workload];
    return noun || services.length === 0 ? [[path, noun ?? 'workload', name], ...services] : services;
  });
  const claims = spec.services.flatMap((service, index) =>
    claimsOfService(group, service).map(({ name, field }): Generated => [
      `spec.services[${index}].${field}`,
      hasClaimPerPod(group, service) ? `claim template of ${service.name}` : 'claim',
      name,
    ]),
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
    ...(hasClaimPerPod(group, service) ? claimNames(group, service).filter(isLabel) : []),
  ];
  const refusal = isUnderQuota(group, service) ? quotaRefusal(group, service.resources) : undefined;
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
    ...repeats(ports.map((port, at) => [`${path}.ports[${at}]`, 'port name', portName(port, at)])),
    ...workloadProblems(group, service, path),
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
    ...[...groupBy(inputsOf([spec.services, spec.defaults?.podPatch]), ({ kind }) => kind)].flatMap(([kind, same]) =>
      when(same.length > MAX_INPUTS, 'spec.services', `may name at most ${MAX_INPUTS} ${kind}s`),
    ),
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
  const isNamed = inputsOf(group.spec.services).some((input) => input.kind === 'Secret' && input.name === name);
  return when(isNamed, 'spec.services', message);
}

/** `trouble` is the reason that the stored group gives for its state. */
function changeProblems(before: Group, after: Group, trouble: string | undefined): Problem[] {
  const fixed = ({ spec: { type, projectNamespace, mode, operator } }: Group) => ({
    type,
    projectNamespace,
    mode,
    'operator.name': operator?.name,
    'operator.storage': canonicalJson(operator?.storage),
    // A database keeps its first password.
    'operator.passwordSecretRef': trouble === 'SecretNotFound' || canonicalJson(operator?.passwordSecretRef),
  });
  const was: Record<string, unknown> = fixed(before);
  const changed = Object.entries(fixed(after)).filter(([field, value]) => was[field] !== value);
  if (changed.length > 0)
    return changed.map(([field]) => ({
      path: `spec.${field}`,
      message:
        'cannot be changed; delete the group and create it again, which keeps its data only under claimRetention: Retain',
    }));
  if (before.namespace !== after.namespace) {
    return [
      {
        path: 'spec.services',
        message: `going between one set and several would move the group from namespace ${before.namespace} to ${after.namespace}`,
      },
    ];
  }
  const isReplicated = ({ spec }: Group) => spec.services.some(({ scale }) => scale !== 1);
  // KubeDB never made a group of two, so that one can still become anything.
  const isMade = before.spec.services[0]?.scale !== 2;
  if (after.spec.operator?.name === 'mysql' && isMade && isReplicated(before) !== isReplicated(after))
    return [{ path: 'spec.services[0].scale', message: 'mysql cannot go between one server and a replication group' }];
  return [
    ...(after.spec.mode === 'Stateful' ? volumeProblems(before, after) : []),
    ...claimChangeProblems(before, after, trouble === CANNOT_GROW),
  ];
}

const isLabel = (name: string) => DnsLabel.safeParse(name).success;

function nameProblems(names: Generated[]): Problem[] {
  const invalid = names.flatMap(([path, noun, name]) => {
    const most = LONGEST_NAMES[noun] ?? 63;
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
