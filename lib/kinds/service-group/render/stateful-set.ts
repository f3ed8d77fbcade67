import { StatefulSets } from '../../../kit/index.ts';
import { appOf, type Group, metadataFor, type Piece, piece, selectorOf } from '../group.ts';
import type { Service } from '../schema.ts';
import { memberClaimName, renderClaim, SET_KEEPS_CLAIMS } from './claims.ts';
import { renderService } from './network.ts';
import type { PodTemplate } from './pod.ts';
import { claimsOfService } from './volumes.ts';

export const REVISION_HISTORY = 3;

interface Shape {
  name: string;
  serviceName: string;
  /** By ordinal, the service whose data each pod holds. */
  members: string[];
  replicas: number | undefined;
  annotations?: Record<string, string>;
}

/** The Service that names each pod of a service with `workload: Stateful`. */
export const headlessName = (workload: string): string => `${workload}-pods`;

/** The StatefulSet, and `before` it the Service and the claims of its pods. */
export function statefulSet(
  group: Group,
  service: Service,
  { name, serviceName, members, replicas, annotations }: Shape,
  template: PodTemplate,
): { before: Piece[]; workload: Piece } {
  const app = appOf(group, service);
  const selector = selectorOf(group, app);
  const claims = claimsOfService(group, service);
  const existing = group.found.seen.findAny(StatefulSets, name)?.spec?.volumeClaimTemplates;
  // Templates cannot change. It does not matter, as we make and grow each pod's claim ourselves.
  const templates = claims.map(({ name: claim, spec }) => {
    const { accessModes, resources, storageClassName } =
      existing?.find(({ metadata }) => metadata?.name === claim)?.spec ?? spec;
    return { metadata: { name: claim }, spec: { accessModes, resources, storageClassName } };
  });
  const spec = {
    serviceName,
    replicas,
    // In order, one broken member would block the very update that mends it.
    podManagementPolicy: 'Parallel',
    revisionHistoryLimit: REVISION_HISTORY,
    updateStrategy: service.strategy && { type: 'RollingUpdate', ...service.strategy },
    selector: { matchLabels: selector },
    template,
    ...(templates.length > 0 && { volumeClaimTemplates: templates }),
    ...SET_KEEPS_CLAIMS,
  };
  return {
    before: [
      // Members must find each other before any of them is ready.
      renderService(
        { metadata: metadataFor(group, service, serviceName), selector, ports: service.ports ?? [] },
        { clusterIP: 'None', publishNotReadyAddresses: true },
      ),
      ...members.flatMap((member, ordinal) =>
        claims.map((claim) => renderClaim(group, memberClaimName(claim.name, name, ordinal), { app, member }, claim)),
      ),
    ],
    workload: piece(StatefulSets, { ...metadataFor(group, service, name), annotations }, { spec }),
  };
}
