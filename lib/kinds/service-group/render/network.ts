import { Ingresses, Services } from '../../../kit/index.ts';
import { type Group, hostOf, metadataOf, type Piece, piece, wantsMutualTls } from '../group.ts';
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

export function renderService({ metadata, selector, ports }: Exposure, extra: object = {}): Piece {
  const servicePorts = ports.map((port, index) => ({
    name: `${port.protocol.toLowerCase()}-${index}`,
    port: port.port,
    targetPort: port.port,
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

export function renderIngress(group: Group, name: string, app: string, { ingress, ports = [] }: Service): Piece[] {
  if (!ingress || !ports[0]) return [];
  const paths = [{ path: '/', pathType: 'Prefix', backend: { service: { name, port: { number: ports[0].port } } } }];
  const spec = {
    ingressClassName: group.settings.ingressClassName,
    rules: ingress.hosts.map((host) => ({ host, http: { paths } })),
    tls: [{ hosts: ingress.hosts }],
  };
  return [piece(Ingresses, metadataOf(group, name, app), { spec })];
}
