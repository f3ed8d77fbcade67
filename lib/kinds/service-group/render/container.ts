import type { V1Container, V1Probe } from '@kubernetes/client-node';
import type { Wire } from '../../../kit/index.ts';
import type { Port, Service } from '../schema.ts';

const LIVENESS = { initialDelaySeconds: 0, periodSeconds: 15, timeoutSeconds: 10 };
export const READINESS = { initialDelaySeconds: 10, periodSeconds: 10, timeoutSeconds: 10, failureThreshold: 3 };
const LEAST_FAILURES = 28;
const LEGACY_FAILURES = 20;

export const transportOf = ({ protocol, l4Protocol }: Port) =>
  l4Protocol ?? (protocol.toUpperCase() === 'UDP' ? 'UDP' : 'TCP');

export const shell = (cmd: string | undefined) => (cmd?.trim() ? ['sh', '-c', cmd] : undefined);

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
  return first && { tcpSocket: { port: first.port }, ...lasting() };
}

/** The part of a service's main container that is the same in every kind of workload. */
export function mainContainer(name: string, service: Service): Wire<V1Container> {
  const check = checkOf(service);
  return {
    name,
    image: service.image,
    command: shell(service.cmd),
    ports: service.ports?.map((port) => ({ containerPort: port.port, protocol: transportOf(port) })),
    ...(check && { livenessProbe: { ...check, ...LIVENESS }, readinessProbe: { ...check, ...READINESS } }),
  };
}
