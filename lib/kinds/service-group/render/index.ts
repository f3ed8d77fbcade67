import { Namespaces } from '../../../kit/index.ts';
import { customOperator, type Group, GROUP_LABEL, inDependencyOrder, type Piece, piece } from '../group.ts';
import { renderCustomResource } from './operators.ts';
import { renderDaemonOperator, renderStateful, renderStateless } from './workloads.ts';

export const INJECTION_LABEL = { 'istio-injection': 'enabled' };
/** Claim templates cannot change, so a group that has them stays with the class that it began with. */
export const STORAGE_CLASS_ANNOTATION = 'lullplane.io/storage-class';

/** Only a namespace that a group created can go with it. */
export const ORIGIN_ANNOTATION = 'lullplane.io/origin';
export type Origin = 'created' | 'adopted';

export function renderNamespace({ id, namespace, spec, settings }: Group, origin: Origin): Piece {
  return piece(Namespaces, {
    name: namespace,
    labels: { [GROUP_LABEL]: id, ...(spec.serviceMesh && INJECTION_LABEL) },
    annotations: {
      [ORIGIN_ANNOTATION]: origin,
      ...(spec.mode !== 'Stateless' && { [STORAGE_CLASS_ANNOTATION]: settings.storageClassName ?? '' }),
    },
  });
}

/** What the group owns in its namespace, Secrets aside, in the order of applying. */
export function renderGroup(group: Group, hasIstio: boolean): Piece[] {
  const { spec } = group;
  if (spec.mode === 'Stateful') return renderStateful(group);
  if (spec.mode === 'Stateless')
    return inDependencyOrder(spec.services).flatMap((service) => renderStateless(group, service, hasIstio));
  const operator = customOperator(spec);
  return spec.services
    .slice(0, 1)
    .map((first) => (operator ? renderCustomResource(group, operator, first) : renderDaemonOperator(group, first)));
}
