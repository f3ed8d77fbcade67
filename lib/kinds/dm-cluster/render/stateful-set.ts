import type { V1StatefulSet } from '@kubernetes/client-node';
import { hashOf, isRecord, type Live, parseQuantity, type Rendered } from '../../../kit/index.ts';
import type { Strategy } from '../decide/rollout.ts';
import { componentLabels, MADE_FOR, MASTER, peerService, setName } from '../names.ts';
import { inherited, type Part, type Template } from './pod-template.ts';

export type LiveSet = Live<V1StatefulSet>;

/** A hash of the template as it was last rendered; the live one has the server's defaults. */
const TEMPLATE_HASH = 'lullplane.io/template-hash';
/** Present while the template is still the one that the former owner wrote. */
const TEMPLATE_ADOPTED = 'lullplane.io/template-adopted';

export interface TemplateChoice {
  template: Template;
  annotations: Record<string, string>;
}

export const freshTemplate = (template: Template): TemplateChoice => ({
  template,
  annotations: { [TEMPLATE_HASH]: hashOf(template) },
});

export function liveTemplate({ metadata, spec }: LiveSet): TemplateChoice {
  const marks = Object.entries(metadata.annotations ?? {}).filter(([key]) =>
    [TEMPLATE_HASH, TEMPLATE_ADOPTED].includes(key),
  );
  return { template: spec?.template ?? {}, annotations: Object.fromEntries(marks) };
}

/**
 * What to write, and whether that restarts pods. An adopted template that says all that ours does is kept until the
 * spec changes it, as a different order or one more default would be a new revision.
 */
export function chooseTemplate(
  template: Template,
  live: LiveSet | undefined,
  isOurs: boolean,
): TemplateChoice & { changed: boolean } {
  const fresh = freshTemplate(template);
  if (!live) return { ...fresh, changed: false };
  const marks = live.metadata.annotations ?? {};
  const isAsRendered = isOurs && marks[TEMPLATE_HASH] === fresh.annotations[TEMPLATE_HASH];
  if (isAsRendered && !marks[TEMPLATE_ADOPTED]) return { ...fresh, changed: false };
  if ((isAsRendered || !isOurs) && covers(live.spec?.template, template)) {
    const annotations = { ...fresh.annotations, [TEMPLATE_ADOPTED]: 'true' };
    return { template: liveTemplate(live).template, annotations, changed: false };
  }
  return { ...fresh, changed: true };
}

function covers(live: unknown, wanted: unknown, isQuantity = false): boolean {
  if (Array.isArray(wanted)) {
    const items: unknown[] = Array.isArray(live) ? live : [];
    return wanted.every((item, index) =>
      isRecord(item) ? items.some((candidate) => covers(candidate, item)) : items[index] === item,
    );
  }
  if (isRecord(wanted)) {
    return Object.entries(wanted).every(([field, value]) =>
      covers(isRecord(live) ? live[field] : undefined, value, isQuantity || field === 'resources'),
    );
  }
  if (live === undefined) return !wanted;
  return (
    live === wanted || (isQuantity && typeof live === 'string' && parseQuantity(live) === parseQuantity(String(wanted)))
  );
}

const policyOf = (part: Part) => inherited(part, 'podManagementPolicy') ?? 'Parallel';

export const isOnDelete = (part: Part): boolean => inherited(part, 'statefulSetUpdateStrategy') === 'OnDelete';

/** Whether the spec asks for something that only a new StatefulSet can have. */
export function needsRecreation(part: Part, { metadata, spec }: LiveSet): boolean {
  // The new one would have our template, and restart the pods. Claims grow all the same.
  if (metadata.annotations?.[TEMPLATE_ADOPTED]) return false;
  const claim = spec?.volumeClaimTemplates?.[0]?.spec;
  const { storageSize, storageClassName, volumeAttributesClassName } = part.own;
  return (
    parseQuantity(storageSize) > parseQuantity(claim?.resources?.requests?.storage ?? '0') ||
    storageClassName !== claim?.storageClassName ||
    // A server without the feature drops the field, and a new StatefulSet would lack it again.
    (claim?.volumeAttributesClassName ?? volumeAttributesClassName) !== volumeAttributesClassName ||
    policyOf(part) !== spec?.podManagementPolicy
  );
}

export function renderStatefulSet(
  part: Part,
  { replicas, strategy, template, annotations }: TemplateChoice & { replicas: number; strategy?: Strategy },
  live?: LiveSet,
): Rendered<V1StatefulSet> {
  const { cluster, namespace, uid, component, own } = part;
  const labels = componentLabels(cluster, component);
  // At rest, the masters' partition keeps the controller from restarting any.
  const partition = isOnDelete(part) ? 'OnDelete' : (strategy ?? (component === MASTER ? replicas : 0));
  const claim = {
    metadata: { name: component, ...(component === MASTER && { annotations: { [MADE_FOR]: uid } }) },
    spec: {
      accessModes: ['ReadWriteOnce'],
      storageClassName: own.storageClassName,
      volumeAttributesClassName: own.volumeAttributesClassName,
      resources: { requests: { storage: own.storageSize } },
    },
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'StatefulSet',
    metadata: { name: setName(cluster, component), namespace, labels, annotations },
    spec: {
      replicas,
      template,
      updateStrategy:
        partition === 'OnDelete' ? { type: 'OnDelete' } : { type: 'RollingUpdate', rollingUpdate: { partition } },
      selector: { matchLabels: labels },
      serviceName: peerService(cluster, component),
      // Neither can change.
      podManagementPolicy: live?.spec?.podManagementPolicy ?? policyOf(part),
      volumeClaimTemplates: live?.spec?.volumeClaimTemplates ?? [claim],
    },
  };
}
