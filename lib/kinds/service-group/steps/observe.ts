// The reads that the step and its previews share. Nothing here writes.
import type { V1Namespace, V1Secret } from '@kubernetes/client-node';
import pMap from 'p-map';
import { Stall } from '../../../api/errors.ts';
import { DestinationRules, OPERATOR_TYPES, PeerAuthentications } from '../../../cluster/operators.ts';
import type { StepContext, Surroundings } from '../../../engine/step.ts';
import {
  DaemonSets,
  Deployments,
  Ingresses,
  Namespaces,
  Nodes,
  PersistentVolumeClaims,
  Secrets,
  Services,
  StatefulSets,
} from '../../../kube/builtin.ts';
import { type Kube, type ListOptions, unlessForbidden } from '../../../kube/kube.ts';
import type { Live, ObjectType } from '../../../kube/types.ts';
import type { serviceGroup } from '../definition.ts';
import { customOperator, type Group, groupLabels, groupOf, metadataOf, type Piece, piece } from '../group.ts';
import type { NodeLabels } from '../precheck.ts';
import { renderGroup, STORAGE_CLASS_ANNOTATION } from '../render/index.ts';
import { passwordSecretName, renderPassword } from '../render/operators.ts';
import { referencedSecrets } from '../secrets.ts';

export type Here = Surroundings<typeof serviceGroup>;
export type Context = StepContext<typeof serviceGroup>;

/** The live objects that a step knows of, in one namespace. */
export class Seen {
  readonly #objects = new Map<string, Live>();

  add(...objects: Live[]): void {
    for (const live of objects) this.#objects.set(`${live.kind}/${live.metadata.name}`, live);
  }

  readonly find = <T>({ kind }: ObjectType<T>, name: string) =>
    this.#objects.get(`${kind}/${name}`) as Live<T> | undefined;
}

export interface Observation {
  group: Group;
  seen: Seen;
  ownNamespace: Live<V1Namespace> | undefined;
}

/** Lists everything that the group may own, and protects from pruning what must outlive its use. */
export async function observe({ resource, cluster, objects }: Here): Promise<Observation> {
  const group = groupOf(resource, cluster.settings);
  const { spec, namespace } = group;
  const operator = customOperator(spec);
  const usesMesh = spec.services.some(({ meshEnable }) => meshEnable) && group.settings.istio?.enabled !== false;
  const list = async (type: ObjectType<unknown>, isNeeded = true) => {
    const listing = objects.observe(type as ObjectType, namespace);
    return (await (isNeeded ? listing : unlessForbidden(listing))) ?? [];
  };
  const listings = {
    Stateless: () => [
      ...[Services, Deployments, DaemonSets, PersistentVolumeClaims, Ingresses].map((type) => list(type)),
      ...[DestinationRules, PeerAuthentications].map((type) => list(type, usesMesh)),
    ],
    Stateful: () => [Services, StatefulSets, Ingresses].map((type) => list(type)),
    Operator: () => [list(operator ? OPERATOR_TYPES[operator] : DaemonSets)],
  };
  const [namespaces, secrets, ...others] = await Promise.all([
    spec.projectNamespace ? [] : objects.observe(Namespaces, undefined),
    spec.projectNamespace ? [] : list(Secrets, operator !== undefined || referencedSecrets(spec).size > 0),
    ...listings[spec.mode](),
  ]);
  const seen = new Seen();
  seen.add(...secrets, ...others.flat());

  for (const { type, live } of objects.surplus()) {
    const isRetained = type === PersistentVolumeClaims && spec.claimRetention === 'Retain';
    // Labels are copied: by operators to their children, and by people who clone a namespace.
    const isCopy =
      type === Namespaces ? live.metadata.name !== namespace : type === Secrets && live.metadata.ownerReferences;
    if (isRetained || isCopy) objects.keep(type, live.metadata);
  }
  const ownNamespace = namespaces.find(({ metadata }) => metadata.name === namespace);
  const pinned = ownNamespace?.metadata.annotations?.[STORAGE_CLASS_ANNOTATION];
  if (pinned !== undefined) group.settings = { ...group.settings, storageClassName: pinned || undefined };
  return { group, seen, ownNamespace };
}

/** What the group should own in its namespace, in order; and whether Istio is there, if any service asks for it. */
export async function desire(
  here: Here,
  { group, seen }: Observation,
): Promise<{ pieces: Piece[]; hasIstio?: boolean }> {
  const operator = customOperator(group.spec);
  if (operator) await requireServed(here.kube, OPERATOR_TYPES[operator], `the ${operator} operator`);
  const hasIstio = group.spec.services.some(({ meshEnable }) => meshEnable)
    ? await findIstio(here.kube, group)
    : undefined;
  const secrets = group.spec.projectNamespace
    ? []
    : [...(await password(here, group, seen)), ...(await copies(here, group))];
  return { pieces: [...secrets, ...renderGroup(group, hasIstio ?? false)], hasIstio };
}

async function requireServed(kube: Kube, type: ObjectType<unknown>, project: string): Promise<void> {
  if (!(await kube.serves(type)))
    throw new Stall(
      'OperatorUnavailable',
      `the cluster serves no ${type.kind} in ${type.apiVersion}; install ${project}`,
    );
}

async function findIstio(kube: Kube, { settings: { istio } }: Group): Promise<boolean> {
  if (!istio) return kube.serves(DestinationRules);
  if (istio.enabled) await requireServed(kube, DestinationRules, 'Istio');
  return istio.enabled;
}

/** Written once: a database keeps its first password, whatever the Secret says later. */
async function password({ kube, objects }: Here, group: Group, seen: Seen): Promise<Piece[]> {
  const operator = customOperator(group.spec);
  const source = group.spec.operator?.passwordSecretRef;
  if (!operator || !source) return [];
  const existing = seen.find(Secrets, passwordSecretName(group, operator));
  if (existing) {
    objects.keep(Secrets, existing.metadata);
    return [];
  }
  const value = (await kube.get(Secrets, { namespace: group.home, name: source.name }))?.data?.[source.key];
  if (!value)
    throw new Stall('SecretNotFound', `there is no Secret ${group.home}/${source.name} with the key ${source.key}`);
  return [renderPassword(group, operator, value)];
}

/** A group's own namespace does not exist before the group, so its Secrets come from the resource's namespace. */
async function copies({ kube, objects }: Here, group: Group): Promise<Piece[]> {
  if (group.home === group.namespace) return [];
  const copy = async ([name, keys]: [string, Set<string> | 'all']) => {
    const source: Live<V1Secret> | undefined = await kube.get(Secrets, { namespace: group.home, name });
    const metadata = metadataOf(group, name);
    // Losing the source must not take an earlier copy from running pods.
    objects.keep(Secrets, metadata);
    if (!source) return [];
    const data = Object.fromEntries(
      Object.entries(source.data ?? {}).filter(([key]) => keys === 'all' || keys.has(key)),
    );
    return [piece(Secrets, metadata, { type: keys === 'all' ? source.type : 'Opaque', data })];
  };
  return (await pMap(referencedSecrets(group.spec), copy, { concurrency: 8 })).flat();
}

/** An operator's pods lack our labels, but nothing else runs in the group's own namespace. */
export function podQuery(group: Group, ownsNamespace: boolean): ListOptions {
  const labels = Object.entries(groupLabels(group)).map((label) => label.join('='));
  return {
    namespace: group.namespace,
    labelSelector: customOperator(group.spec) && ownsNamespace ? undefined : labels.join(),
  };
}

export const listNodeLabels = (kube: Kube): Promise<NodeLabels[] | undefined> =>
  unlessForbidden(kube.listAs(Nodes, {}, ({ metadata: { name, labels = {} } }) => ({ name, labels })));
