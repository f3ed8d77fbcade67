// The reads that the step and its previews share. Nothing here writes.
import type { V1Secret } from '@kubernetes/client-node';
import pMap from 'p-map';
import {
  ADOPT_ANNOTATION,
  ConfigMaps,
  CronJobs,
  DaemonSets,
  Deployments,
  Ingresses,
  Jobs,
  type Kube,
  type ListOptions,
  type Live,
  Namespaces,
  Nodes,
  type ObjectType,
  PersistentVolumeClaims,
  PodDisruptionBudgets,
  Secrets,
  ServiceAccounts,
  Services,
  Stall,
  StatefulSets,
  type StepContext,
  type Surroundings,
  unlessForbidden,
} from '../../../kit/index.ts';
import type { serviceGroup } from '../definition.ts';
import {
  customOperator,
  type Group,
  groupLabels,
  groupOf,
  type Piece,
  setsOf,
  wantsMutualTls,
  workloadName,
} from '../group.ts';
import { appOfObject } from '../holds.ts';
import { standingRuns } from '../jobs.ts';
import { DestinationRules, OPERATOR_TYPES, PeerAuthentications } from '../operator-types.ts';
import type { Trouble } from '../pod-records.ts';
import type { NodeLabels } from '../precheck.ts';
import { renderClaim } from '../render/claims.ts';
import { istioChoiceIn, type Origin, renderGroup, STORAGE_CLASS_ANNOTATION } from '../render/index.ts';
import { isOperatorClaim, OPERATORS, passwordSecretName, renderPassword } from '../render/operators.ts';
import type { Service } from '../schema.ts';
import type { Seen } from '../seen.ts';
import { observeAutoscalers } from './autoscalers.ts';
import type { Held } from './data.ts';
import { type Namespace, originOf } from './namespace.ts';
import { isRetainedFor, type OwnClaim, ownClaims } from './ownership.ts';
import { readSources, statedInputs } from './sources.ts';

export type Here = Surroundings<typeof serviceGroup>;
export type Context = StepContext<typeof serviceGroup>;

export interface Observation {
  group: Group;
  seen: Seen;
  ownNamespace: Namespace | undefined;
  /** Of the namespace, unless that is a project's. */
  origin: Origin;
  claims: OwnClaim[];
  /** The operator's password Secret, whoever's it is. */
  password?: Live<V1Secret>;
  /** The namespace and the password, if an earlier group of this name left them. */
  retained: Held[];
  /** The namespace, whoever's it is. */
  anyNamespace: Namespace | undefined;
  /** Why services must stay as they are, by their name. */
  holds: ReadonlyMap<string, Trouble>;
}

/** Lists everything that the group may own, and protects from pruning what must outlive its use. */
export async function observe(here: Here): Promise<Observation> {
  const { resource, cluster, kube, objects } = here;
  const group = groupOf(resource, cluster.settings);
  const { spec, namespace } = group;
  const operator = customOperator(spec);
  const usesMesh = spec.services.some(({ meshEnable }) => meshEnable) && group.settings.istio?.enabled !== false;
  const list = async (type: ObjectType<unknown>, isNeeded = true) => {
    const listing = objects.observe(type as ObjectType, namespace);
    return (await (isNeeded ? listing : unlessForbidden(listing))) ?? [];
  };
  const uses = (test: (service: Service) => unknown) => spec.services.some(test);
  const reads = (kind: string) => statedInputs(group).some((input) => input.kind === kind);
  const companions = () => [
    list(
      PodDisruptionBudgets,
      uses(({ disruptionBudget }) => disruptionBudget),
    ),
    list(
      ServiceAccounts,
      uses(({ serviceAccountAnnotations }) => serviceAccountAnnotations),
    ),
  ];
  const listings = {
    Stateless: () => [
      ...[Services, Deployments, DaemonSets, StatefulSets, Ingresses].map((type) => list(type)),
      ...[Jobs, CronJobs].map((type) =>
        list(
          type,
          uses(({ workload }) => workload === type.kind),
        ),
      ),
      ...companions(),
      ...[DestinationRules, PeerAuthentications].map((type) => list(type, usesMesh)),
    ],
    Stateful: () => [...[Services, StatefulSets, Ingresses].map((type) => list(type)), ...companions()],
    Operator: () => [list(operator ? OPERATOR_TYPES[operator] : DaemonSets)],
  };
  const [[ownNamespace], autoscalers, ...found] = await Promise.all([
    spec.projectNamespace ? [] : objects.observeNamed(Namespaces, [{ name: namespace }]),
    spec.mode === 'Operator' ? undefined : observeAutoscalers(here, group),
    spec.projectNamespace ? [] : list(Secrets, operator !== undefined || reads('Secret')),
    list(ConfigMaps, uses(({ files }) => files) || (!spec.projectNamespace && reads('ConfigMap'))),
    list(PersistentVolumeClaims),
    // Claims that a controller makes lack our label at first.
    spec.mode === 'Stateful' || operator || uses(({ workload }) => workload === 'Stateful')
      ? kube.list(PersistentVolumeClaims, { namespace })
      : [],
    ...listings[spec.mode](),
  ]);
  const { seen } = group.found;
  seen.add(...found.flat());
  seen.adoptable.push(...(await adoptableWorkloads(here, group)));
  if (autoscalers) group.found.autoscalers = autoscalers;
  group.found.completedJobs = standingRuns(group, resource.status.completedJobs);

  const secret = operator && { namespace, name: passwordSecretName(group, operator) };
  for (const { type, live } of objects.surplus()) {
    const isData = type === PersistentVolumeClaims || (type === Secrets && live.metadata.name === secret?.name);
    // Operators copy labels to their children.
    const isCopy = (type === Secrets || type === ConfigMaps) && live.metadata.ownerReferences;
    if (isData || isCopy || type === Namespaces) objects.keep(type, live.metadata);
  }
  const pinned = ownNamespace?.metadata.annotations?.[STORAGE_CLASS_ANNOTATION];
  if (pinned !== undefined) group.settings = { ...group.settings, storageClassName: pinned || undefined };

  const anyNamespace = ownNamespace ?? (await kube.get(Namespaces, { name: namespace }));
  group.found.istioChoice = istioChoiceIn(anyNamespace?.metadata.labels);
  const password = secret && anyNamespace && (seen.find(Secrets, secret.name) ?? (await kube.get(Secrets, secret)));
  const retained = [
    ...(anyNamespace && !spec.projectNamespace ? [{ type: Namespaces, live: anyNamespace }] : []),
    ...(password ? [{ type: Secrets, live: password }] : []),
  ].filter(({ live }) => isRetainedFor(objects, live) && !live.metadata.deletionTimestamp);
  const claims = await ownClaims(here, group, seen);
  const origin = originOf(here, anyNamespace);
  return { group, seen, ownNamespace, anyNamespace, origin, claims, password, retained, holds: new Map() };
}

const LASTING_TYPES: Partial<Record<Service['workload'], ObjectType>> = {
  Replicated: Deployments,
  PerNode: DaemonSets,
  Stateful: StatefulSets,
};

async function adoptableWorkloads({ kube, resource }: Here, group: Group): Promise<Live[]> {
  const { spec, namespace, found } = group;
  if (resource.metadata.annotations?.[ADOPT_ANNOTATION] !== 'true' || spec.mode === 'Operator') return [];
  const wanted =
    spec.mode === 'Stateful'
      ? setsOf(group).map(({ name }) => ({ type: LASTING_TYPES.Stateful, name }))
      : spec.services.map((service) => ({ type: LASTING_TYPES[service.workload], name: workloadName(group, service) }));
  const read = async ({ type, name }: (typeof wanted)[number]) =>
    (type && !found.seen.find(type, name) && (await kube.get(type, { namespace, name }))) || [];
  return (await pMap(wanted, read, { concurrency: 8 })).flat();
}

/** What the group should own in its namespace, in order; and whether Istio is there, if any service asks for it. */
export async function desire(here: Here, observation: Observation): Promise<{ pieces: Piece[]; hasIstio?: boolean }> {
  const { group, seen } = observation;
  const operator = customOperator(group.spec);
  if (operator) await requireServed(here.kube, OPERATOR_TYPES[operator], `the ${operator} operator`);
  const hasIstio = group.spec.services.some(({ meshEnable }) => meshEnable)
    ? await findIstio(here.kube, group)
    : undefined;
  if (hasIstio === false) refusePlainText(group, seen);
  const inputs = [...(await passwordOf(here, observation)), ...(await readSources(here, group))];
  const rendered = renderGroup(group, hasIstio ?? false);
  const wanted = await pMap(rendered, (each) => isWanted(here, group, each), { concurrency: 8 });
  const operatorClaims = seen
    .all(PersistentVolumeClaims)
    .filter(({ metadata }) => isOperatorClaim(group, metadata.name))
    .map(({ metadata }) => renderClaim(group, metadata.name));
  return { pieces: [...inputs, ...operatorClaims, ...rendered.filter((_, index) => wanted[index])], hasIstio };
}

export const ISTIO_ABSENT = 'Istio is not installed, or is off in the Cluster';

export const withoutIstio = ({ name }: Service): Stall =>
  new Stall('MutualTlsUnavailable', `${name} asks for mutual TLS, but ${ISTIO_ABSENT}`);

/** Nothing may start in plain text, or lose its TLS. What runs in plain text already can still be changed. */
function refusePlainText(group: Group, seen: Seen): void {
  const endangered = group.spec.services.filter(wantsMutualTls).find((service) => {
    const name = workloadName(group, service);
    const runs = seen.find(Deployments, name) ?? seen.find(DaemonSets, name) ?? seen.find(StatefulSets, name);
    return seen.find(PeerAuthentications, name) ?? !runs;
  });
  if (endangered) throw withoutIstio(endangered);
}

async function requireServed(kube: Kube, type: ObjectType<unknown>, project: string): Promise<void> {
  if (!(await kube.serves(type)))
    throw new Stall(
      'OperatorUnavailable',
      `the cluster serves no ${type.kind} in ${type.apiVersion}; install ${project}`,
    );
}

async function findIstio(kube: Kube, { settings: { istio } }: Group): Promise<boolean> {
  const types = [DestinationRules, PeerAuthentications];
  if (!istio) return (await Promise.all(types.map((type) => kube.serves(type)))).every(Boolean);
  if (istio.enabled) for (const type of types) await requireServed(kube, type, 'Istio');
  return istio.enabled;
}

/** Written once: a database keeps its first password, whatever the Secret says later. */
async function passwordOf({ kube, objects }: Here, { group, password }: Observation): Promise<Piece[]> {
  const operator = customOperator(group.spec);
  const source = group.spec.operator?.passwordSecretRef;
  if (!operator || !source) return [];
  if (password && objects.owns(password)) return [];
  const first = password?.data?.[OPERATORS[operator].password(group.id).key];
  const value = first ?? (await kube.get(Secrets, { namespace: group.home, name: source.name }))?.data?.[source.key];
  if (!value)
    throw new Stall('SecretNotFound', `there is no Secret ${group.home}/${source.name} with the key ${source.key}`);
  return [renderPassword(group, operator, value)];
}

/** Left out: a Job that has run and been deleted, and an account that somebody else made and that we only name. */
async function isWanted({ kube, objects }: Here, { found }: Group, { type, object }: Piece): Promise<boolean> {
  const { name, annotations } = object.metadata;
  if (found.seen.find(type, name)) return true;
  if (type === Jobs) return found.completedJobs[appOfObject(object)]?.name !== name;
  const existing = type === ServiceAccounts && !annotations && (await kube.get(type, object.metadata));
  return !existing || objects.owns(existing);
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
