import { Namespaces } from '../../../kit/index.ts';
import { customOperator, type Group, GROUP_LABEL, inDependencyOrder, type Piece, piece } from '../group.ts';
import { renderServiceAccounts } from './companions.ts';
import { renderCustomResource } from './operators.ts';
import { renderDaemonOperator, renderStateful, renderStateless } from './workloads.ts';

export const INJECTION_LABEL = { 'istio-injection': 'enabled' };
/** Claim templates cannot change, so a group that has them stays with the class that it began with. */
export const STORAGE_CLASS_ANNOTATION = 'lullplane.io/storage-class';

/** Only a namespace that a group created can go with it. */
export const ORIGIN_ANNOTATION = 'lullplane.io/origin';
export type Origin = 'created' | 'adopted';

/** `istio-injection` outranks the other two, and so would move every pod of the namespace. */
export function istioChoiceIn(labels: Record<string, string> = {}): string | undefined {
  const choices = Object.entries(labels).map((label) => label.join('='));
  return (
    choices.find((label) => label.startsWith('istio-injection=') && label !== 'istio-injection=enabled') ??
    choices.find((label) => label.startsWith('istio.io/rev=') || label === 'istio.io/dataplane-mode=ambient')
  );
}

export const labelsForInjection = ({ spec, found }: Group): boolean => spec.serviceMesh === true && !found.istioChoice;

export function renderNamespace(group: Group, origin: Origin): Piece {
  const { id, namespace, spec, settings } = group;
  return piece(Namespaces, {
    name: namespace,
    labels: { [GROUP_LABEL]: id, ...(labelsForInjection(group) && INJECTION_LABEL) },
    annotations: {
      [ORIGIN_ANNOTATION]: origin,
      ...(spec.mode !== 'Stateless' && { [STORAGE_CLASS_ANNOTATION]: settings.storageClassName ?? '' }),
    },
  });
}

/** What the group owns in its namespace, Secrets aside, in the order of applying. */
export const renderGroup = (group: Group, hasIstio: boolean): Piece[] => [
  ...renderServiceAccounts(group),
  ...renderServices(group, hasIstio),
];

function renderServices(group: Group, hasIstio: boolean): Piece[] {
  const { spec } = group;
  if (spec.mode === 'Stateful') return renderStateful(group);
  if (spec.mode === 'Stateless')
    return inDependencyOrder(spec.services).flatMap((service) => renderStateless(group, service, hasIstio));
  const operator = customOperator(spec);
  return spec.services
    .slice(0, 1)
    .map((first) => (operator ? renderCustomResource(group, operator, first) : renderDaemonOperator(group, first)));
}
