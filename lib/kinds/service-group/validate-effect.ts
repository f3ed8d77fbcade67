// Values that would be accepted and then ignored or replaced. What is stored already may stay as it is.
import { type Problem, when } from '../../kit/index.ts';
import { customOperator, type Group, wantsMutualTls } from './group.ts';
import { LEAST_DURATION, transportOf } from './render/container.ts';
import type { ExtraContainer, Service } from './schema.ts';
import { referencesOf, variableOrder } from './variable-order.ts';

const MYSQL_GROUP = { least: 3, most: 9 };
const MYSQL_FORBIDDEN = ['MYSQL_ALLOW_EMPTY_PASSWORD', 'MYSQL_RANDOM_ROOT_PASSWORD', 'MYSQL_ONETIME_PASSWORD'];

function ofGroup({ spec, settings }: Group): Problem[] {
  const ratio = settings.overcommit[spec.workspace].cpu;
  return [
    ...when(
      spec.projectNamespace && spec.type !== 'services',
      'spec.type',
      "only names the group's own namespace, and so has no effect beside projectNamespace",
    ),
    ...when(
      spec.serviceDiscoveryMode === 'GLOBAL' && spec.mode !== 'Stateless',
      'spec.serviceDiscoveryMode',
      'needs the mode Stateless',
    ),
    ...when(
      spec.cpuSubscribeRatio === 1 && ratio > 1,
      'spec.cpuSubscribeRatio',
      "1 does not override the Cluster's ratio; to request all of a service's cpu, state resources.requests.cpu",
    ),
  ];
}

function ofVariables({ env = {}, envFrom }: Service | ExtraContainer, path: string, isNumbered = false): Problem[] {
  // A variable can extend the one of its name from envFrom, and a stateful member's gets another name.
  const selfish =
    envFrom?.length || isNumbered ? undefined : Object.keys(env).find((name) => referencesOf(env[name]).includes(name));
  const cycle = variableOrder(env).cycle ?? (selfish && [selfish, selfish]);
  return cycle
    ? [{ path, message: `the variables use each other in a cycle: ${cycle.join(' -> ')}; write $$( for a plain $(` }]
    : [];
}

function ofHealthCheck({ healthCheck = {}, livenessProbe, readinessProbe }: Service): Problem[] {
  const [used, ...others] = (['http', 'exec', 'legacy'] as const).filter((check) => healthCheck[check]);
  return [
    ...others.map((check) => ({ path: `healthCheck.${check}`, message: `has no effect beside ${used}; keep one` })),
    ...(['http', 'exec'] as const).flatMap((check) => {
      const duration = healthCheck[check]?.duration;
      const path = `healthCheck.${check}.duration`;
      if (duration === undefined) return [];
      if (livenessProbe) return [{ path, message: 'has no effect beside livenessProbe' }];
      return when(
        duration < LEAST_DURATION,
        path,
        `${duration} is below the least of ${LEAST_DURATION} seconds; for a quicker restart, use livenessProbe`,
      );
    }),
    ...when(used && livenessProbe && readinessProbe, 'healthCheck', 'has no effect beside both probes'),
    ...when(healthCheck.exec?.cmd.trim() === '', 'healthCheck.exec.cmd', 'is blank'),
  ];
}

function ofPorts(service: Service): Problem[] {
  const { ports = [], ingress } = service;
  const routed = ports.filter(({ port }) => port === (ingress?.port ?? ports[0]?.port));
  return [
    ...ports.flatMap(({ protocol, l4Protocol }, at) =>
      when(protocol.toUpperCase() === 'SCTP' && !l4Protocol, `ports[${at}].protocol`, 'would be TCP; state l4Protocol'),
    ),
    ...when(
      ingress && ports.length > 0 && !routed.some((port) => transportOf(port) === 'TCP'),
      'ingress',
      "must lead to one of the service's TCP ports; name it in ingress.port",
    ),
    // Istio carries only TCP.
    ...when(
      wantsMutualTls(service) && ports.length > 0 && ports.every((port) => transportOf(port) !== 'TCP'),
      'trafficSecurity',
      'https protects only TCP ports, and the service has none',
    ),
  ];
}

/** KubeDB's webhook refuses these. */
function ofMysql({ scale, env = {} }: Service): Problem[] {
  const isGroup = Number(scale) >= MYSQL_GROUP.least && Number(scale) <= MYSQL_GROUP.most;
  return [
    ...when(scale !== 1 && !isGroup, 'scale', `KubeDB takes 1 server, or 3 to 9, and not ${scale}`),
    ...MYSQL_FORBIDDEN.flatMap((name) => when(name in env, `env.${name}`, 'is forbidden by KubeDB')),
  ];
}

/** Paths are below the service. */
function ofService({ spec }: Group, service: Service): Problem[] {
  const isPerNode = service.workload === 'PerNode' || spec.operator?.name === 'daemonset';
  return [
    ...when(isPerNode && service.scale !== 1, 'scale', 'has no effect, as there is one pod on each node'),
    ...ofHealthCheck(service),
    ...ofPorts(service),
    ...ofVariables(service, 'env', spec.mode === 'Stateful'),
    ...(['sidecars', 'init'] as const).flatMap((list) =>
      (service[list] ?? []).flatMap((container, at) => ofVariables(container, `${list}[${at}].env`)),
    ),
    ...(customOperator(spec) === 'mysql' ? ofMysql(service) : []),
  ];
}

const findingsOf = (group: Group) => [
  ...ofGroup(group).map((problem) => ({ problem, identity: problem.path })),
  ...group.spec.services.flatMap((service, index) =>
    ofService(group, service).map(({ path, message }) => ({
      problem: { path: `spec.services[${index}].${path}`, message },
      identity: `${service.name} ${path} ${message}`,
    })),
  ),
];

export function effectProblems(group: Group, before: Group | undefined): Problem[] {
  const stored = new Set(before && findingsOf(before).map(({ identity }) => identity));
  return findingsOf(group).flatMap(({ problem, identity }) => (stored.has(identity) ? [] : problem));
}
