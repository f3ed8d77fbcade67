import { Ingresses, Services } from '../../../kit/index.ts';
import { type Group, hostOf, metadataFor, type Piece, piece, wantsMutualTls } from '../group.ts';
import { DestinationRules, PeerAuthentications } from '../operator-types.ts';
import type { Port, Service } from '../schema.ts';
import { transportOf } from './container.ts';

/** From the weakest to the strongest. */
export const MESH_LEVELS = ['none', 'plain', 'mutualTls'] as const;
export type MeshLevel = (typeof MESH_LEVELS)[number];

/** A Service and its Istio objects have all of this in common. */
export interface Exposure {
  metadata: Piece['object']['metadata'] & { namespace: string };
  selector: Record<string, string>;
  ports: Port[];
}

export const meshLevel = (service: Service): MeshLevel =>
  wantsMutualTls(service) ? 'mutualTls' : service.meshEnable ? 'plain' : 'none';

export const portName = ({ name, protocol }: Port, index: number): string =>
  name ?? `${protocol.toLowerCase()}-${index}`;

export const externalName = (workload: string): string => `${workload}-external`;

export function renderExternalService(exposure: Exposure, { externalService }: Service): Piece[] {
  if (!externalService) return [];
  const { annotations, ...spec } = externalService;
  const metadata = { ...exposure.metadata, name: externalName(exposure.metadata.name), annotations };
  return [renderService({ ...exposure, metadata }, spec)];
}

export function renderService({ metadata, selector, ports }: Exposure, extra: object = {}): Piece {
  const servicePorts = ports.map((port, index) => ({
    name: portName(port, index),
    port: port.port,
    targetPort: port.targetPort ?? port.port,
    protocol: transportOf(port),
  }));
  return piece(Services, metadata, {
    spec: { type: 'ClusterIP', selector, ...(ports.length > 0 && { ports: servicePorts }), ...extra },
  });
}

/** Clients are told to use TLS before servers demand it. */
export function renderMesh({ metadata, selector }: Exposure, level: MeshLevel): Piece[] {
  if (level === 'none') return [];
  const host = hostOf(metadata.namespace, metadata.name);
  if (level === 'plain') return [piece(DestinationRules, metadata, { spec: { host } })];

  const trafficPolicy = { tls: { mode: 'ISTIO_MUTUAL' } };
  const authentication = { selector: { matchLabels: selector }, mtls: { mode: 'STRICT' } };
  return [
    piece(DestinationRules, metadata, { spec: { host, trafficPolicy } }),
    piece(PeerAuthentications, metadata, { spec: authentication }),
  ];
}

export function renderIngress(group: Group, name: string, service: Service): Piece[] {
  const { ingress, ports = [] } = service;
  if (!ingress || !ports[0]) return [];
  const { path = '/', port = ports[0].port, tls, annotations } = ingress;
  const paths = [{ path, pathType: 'Prefix', backend: { service: { name, port: { number: port } } } }];
  const spec = {
    ingressClassName: group.settings.ingressClassName,
    rules: ingress.hosts.map((host) => ({ host, http: { paths } })),
    tls: [{ hosts: ingress.hosts, ...tls }],
  };
  return [piece(Ingresses, { ...metadataFor(group, service, name), annotations }, { spec })];
}
