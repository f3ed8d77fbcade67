import type { V1Container, V1Probe } from '@kubernetes/client-node';
import type { Wire } from '../../../kit/index.ts';
import type { ExtraContainer, Port, Service } from '../schema.ts';

const LIVENESS = { initialDelaySeconds: 0, periodSeconds: 15, timeoutSeconds: 10 };
export const READINESS = { initialDelaySeconds: 10, periodSeconds: 10, timeoutSeconds: 10, failureThreshold: 3 };
const LEAST_FAILURES = 28;
const LEGACY_FAILURES = 20;
export const LEAST_DURATION = LEAST_FAILURES * LIVENESS.periodSeconds;

export const transportOf = ({ protocol, l4Protocol }: Port) =>
  l4Protocol ?? (protocol.toUpperCase() === 'UDP' ? 'UDP' : 'TCP');

const shell = (cmd: string | undefined) => (cmd?.trim() ? ['sh', '-c', cmd] : undefined);

function checkOf({ healthCheck: { http, exec, legacy } = {}, ports = [] }: Service): Wire<V1Probe> | undefined {
  const lasting = (seconds = 0) => ({
    failureThreshold: Math.max(LEAST_FAILURES, Math.floor(seconds / LIVENESS.periodSeconds)),
  });
  if (http) return { httpGet: { port: http.port, path: http.path }, ...lasting(http.duration) };
  if (exec) return { exec: { command: shell(exec.cmd) }, ...lasting(exec.duration) };
  const failureThreshold = LEGACY_FAILURES;
  if (legacy?.kind === 'TCP') return { tcpSocket: { port: legacy.port }, failureThreshold };
  if (legacy?.kind === 'HTTP') return { httpGet: { port: legacy.port, path: legacy.path }, failureThreshold };
  if (legacy?.kind === 'COMMAND') return { exec: { command: shell(legacy.command) }, failureThreshold };
  const first = ports.find((port) => transportOf(port) === 'TCP');
  return first && { tcpSocket: { port: first.targetPort ?? first.port }, ...lasting() };
}

/** What any container takes from the spec as it stands. */
export function statedFields(container: Service | ExtraContainer): Omit<Wire<V1Container>, 'name'> {
  const { image, cmd, command, args, workingDir, imagePullPolicy, envFrom, securityContext } = container;
  const { startupProbe, readinessProbe, livenessProbe, lifecycle } = container;
  return {
    image,
    command: command ?? shell(cmd),
    args,
    workingDir,
    imagePullPolicy,
    envFrom,
    securityContext,
    ...(livenessProbe && { livenessProbe }),
    ...(readinessProbe && { readinessProbe }),
    startupProbe,
    lifecycle,
  };
}

/** Several of a Service's ports may lead to one of these. */
function containerPorts({ ports = [] }: Service) {
  const all = ports.map((port) => ({
    name: port.name,
    containerPort: port.targetPort ?? port.port,
    protocol: transportOf(port),
  }));
  return [...new Map(all.map((port) => [`${port.containerPort}/${port.protocol}`, port])).values()];
}

/** The part of a service's main container that is the same in every kind of workload. */
export function mainContainer(name: string, service: Service): Wire<V1Container> {
  const check = checkOf(service);
  const stated = statedFields(service);
  return {
    name,
    image: stated.image,
    command: stated.command,
    ports: containerPorts(service),
    ...(check && { livenessProbe: { ...check, ...LIVENESS }, readinessProbe: { ...check, ...READINESS } }),
    ...stated,
  };
}
