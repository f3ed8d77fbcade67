// What a group reaches for, to be held against the Cluster's `access` and `podPolicy`.
import { hostsInAnnotations, type Manifest, type Reach } from '../../kit/index.ts';
import { namespaceOf } from './group.ts';
import { isHostPath } from './render/volumes.ts';
import type { Service, Spec } from './schema.ts';

type Part = { path: string; value: unknown };

/** The policy knows these by their names in a pod. Variables are left out, as their names are the user's own words. */
const POD_FIELDS = [
  'securityContext',
  'podSecurityContext',
  'annotations',
  'serviceAccountName',
  'priorityClassName',
  'nodeSelector',
  'nodeSelectorTerms',
  'tolerations',
  'podPatch',
] as const;

function podParts(service: Partial<Service>, path: string): Part[] {
  const { binds = [], serviceAccountAnnotations: annotations, ingress, externalService } = service;
  const part = (field: string, value: unknown) => ({ path: `${path}.${field}`, value });
  // A load balancer's annotations are as powerful as an Ingress's.
  const entrance = (field: string, stated?: { annotations?: object }) =>
    part(`${field}.annotations`, { kind: 'Ingress', metadata: { annotations: stated?.annotations } });
  return [
    ...binds.flatMap(({ hostPath }, at) =>
      isHostPath(hostPath) ? part(`binds[${at}].hostPath`, { hostPath: { path: hostPath } }) : [],
    ),
    ...POD_FIELDS.flatMap((field) => (service[field] ? part(field, { [field]: service[field] }) : [])),
    ...(['sidecars', 'init'] as const).flatMap((list) =>
      (service[list] ?? []).map(({ securityContext }, at) => part(`${list}[${at}].securityContext`, securityContext)),
    ),
    part('serviceAccountAnnotations', { annotations }),
    entrance('ingress', ingress),
    entrance('externalService', externalService),
    part('externalService.type', { type: externalService?.type }),
  ];
}

const hostsOf = (service: Service, path: string) => [
  ...(service.ingress?.hosts ?? []).map((value, at) => ({ path: `${path}.ingress.hosts[${at}]`, value })),
  ...(['ingress', 'externalService'] as const).flatMap((field) =>
    hostsInAnnotations(service[field]?.annotations).map((value) => ({ path: `${path}.${field}.annotations`, value })),
  ),
];

export function reachOf(manifest: Manifest<Spec>): Reach {
  const { projectNamespace, defaults = {}, services } = manifest.spec;
  return {
    namespaces: [{ path: projectNamespace ? 'spec.projectNamespace' : 'spec.type', value: namespaceOf(manifest) }],
    hosts: services.flatMap((service, index) => hostsOf(service, `spec.services[${index}]`)),
    pods: [
      ...podParts(defaults, 'spec.defaults'),
      ...services.flatMap((service, index) => podParts(service, `spec.services[${index}]`)),
    ],
  };
}
