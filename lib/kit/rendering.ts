// The one loop of kinds that only render objects: observe, apply, prune, assess.
import * as z from 'zod';
import type { RbacRule } from '../api/catalog.ts';
import { ClusterPaused, Stall } from '../api/errors.ts';
import { plural } from '../api/values.ts';
import { groupOf, type KubeObject, type Live, type Metadata, type ObjectType, type Wire } from '../kube/types.ts';
import { defineActions, type Desired } from './actions.ts';
import { ready, reconciling } from './health.ts';
import { type KindDefinition, MANAGE } from './kind.ts';
import { defineStep, type Report, type StepContext, type StepResult, type Surroundings } from './step.ts';

export type OwnedTypes = Record<string, ObjectType<unknown>>;
type ModelOf<Type> = Type extends ObjectType<infer Model> ? Model : never;

/** Its `apiVersion` and `kind` come from its type, and its namespace defaults to the resource's. */
export type Draft<Model> = Omit<Wire<Model>, keyof KubeObject | 'status'> & { metadata: Metadata };

export type Inputs<K extends KindDefinition> = Pick<Surroundings<K>, 'resource' | 'cluster' | 'now'>;

export interface Renderer<K extends KindDefinition, Owns extends OwnedTypes> {
  /** The types of its objects, in the order in which they are applied. */
  owns: Owns;
  /** Every object that should exist. Pure. */
  render(inputs: Inputs<K>): { [Name in keyof Owns]?: Draft<ModelOf<Owns[Name]>>[] };
  /** What the applied objects say of the resource. Without it, a resource is ready once they are applied. */
  assess?(
    objects: { [Name in keyof Owns]: Live<ModelOf<Owns[Name]>>[] },
    inputs: Inputs<K>,
  ): Omit<Report<K>, 'status'> & Partial<Pick<Report<K>, 'status'>>;
}

type AnyRenderer = Renderer<KindDefinition, OwnedTypes>;
type Here = Surroundings<KindDefinition>;

const POLL_SECONDS = 5;
const Bookkeeping = z.object({ renderedIn: z.array(z.string()) });

export function renderingParts(
  declared: AnyRenderer & Pick<KindDefinition, 'kind' | 'status'>,
  kind: () => KindDefinition,
): Pick<KindDefinition, 'steps' | 'actions' | 'status' | 'bookkeeping'> {
  const name = `sync-${declared.kind.replaceAll(/(?<=[a-z0-9])(?=[A-Z])/g, '-').toLowerCase()}`;
  const rbac = Object.values(declared.owns).map((type): RbacRule => ({
    apiGroups: [groupOf(type)],
    resources: [type.plural],
    verbs: MANAGE,
    clusterWide: type.clusterWide,
  }));
  const desiredObjects = async (here: Here) => {
    const desired = renderAll(declared, here).flatMap(([, objects]) => objects);
    await observeAll(declared, here, namespacesOf(here, desired));
    return desired;
  };
  return {
    status: declared.status.extend(Bookkeeping.shape),
    bookkeeping: Object.keys(Bookkeeping.shape),
    steps: { [name]: { rbac, load: async () => [defineStep(kind(), name, (context) => sync(declared, context))] } },
    actions: async () => [defineActions(kind(), { desiredObjects })],
  };
}

async function sync(renderer: AnyRenderer, context: StepContext<KindDefinition>): Promise<StepResult<KindDefinition>> {
  const { resource, objects } = context;
  const rendered = renderAll(renderer, context);
  const desired = rendered.flatMap(([, ofType]) => ofType);
  for (const { type, object } of desired) objects.refuseIfOutOfReach(type, object);
  const namespaces = namespacesOf(context, desired);
  const observed = await observeAll(renderer, context, namespaces);

  const remembering = (names: string[]) => {
    const others = names.filter((name) => name !== resource.metadata.namespace);
    return { renderedIn: others.length > 0 ? others : undefined };
  };
  const waiting = (phase: string, message: string) => ({
    phase,
    health: reconciling(phase, message),
    status: { ...resource.status, ...remembering(namespaces) },
  });
  // First, or an object in a namespace that the next spec drops would never be found again.
  if (namespaces.length > namespacesOf(context, []).length)
    await context.save(waiting('Applying', 'writing to a further namespace'));

  const assess = (lives: Record<string, Live[]>) =>
    renderer.assess?.(lives, context) ?? {
      phase: 'Applied',
      health: ready('Applied', `${plural(desired.length, 'object')} applied`),
    };
  const applied = [];
  let surplus: Live[];
  try {
    for (const [key, type] of Object.entries(renderer.owns)) {
      const ofType = new Map(rendered).get(key) ?? [];
      applied.push([
        key,
        await objects.applyAll(
          type,
          ofType.map(({ object }) => object),
        ),
      ] as const);
    }
    surplus = await objects.prune();
  } catch (error) {
    if (!(error instanceof ClusterPaused) || resource.metadata.deletionTimestamp) throw error;
    // A paused resource still reports, on the objects as they are.
    const report = assess(observed);
    return { ...report, status: { ...report.status, ...remembering(namespaces) }, error };
  }
  const removing = `removing ${plural(surplus.length, 'object')}`;
  if (resource.metadata.deletionTimestamp)
    return surplus.length === 0 ? { forget: true } : { ...waiting('Deleting', removing), next: 1 };
  const going = applied.flatMap(([, results]) => results).find(({ action }) => action === 'terminating');
  if (going)
    return { ...waiting('Applying', `waiting for the old ${going.live.metadata.name} to go`), next: POLL_SECONDS };

  const lives = Object.fromEntries(applied.map(([key, results]) => [key, results.map(({ live }) => live)]));
  const report = assess(lives);
  const isPruning = surplus.length > 0;
  return {
    ...report,
    ...(isPruning && report.health.state === 'ready' && { health: reconciling('Pruning', removing) }),
    status: { ...report.status, ...remembering(isPruning ? namespaces : namespacesIn(desired)) },
    next: isPruning || report.health.state === 'reconciling' ? POLL_SECONDS : 'resync',
  };
}

/** Nothing during a deletion, so that a `render` that throws cannot hold one up. */
function renderAll(renderer: AnyRenderer, here: Here): [key: string, objects: Desired[]][] {
  const { metadata } = here.resource;
  if (metadata.deletionTimestamp) return [];
  return Object.entries(renderer.render(here)).map(([key, drafts = []]) => {
    const type = renderer.owns[key];
    if (!type) throw new Stall('InvalidObject', `render returns "${key}", which owns does not declare`);
    const seen = new Set<string>();
    const complete = (draft: Draft<unknown>): Desired => {
      const namespace = type.clusterWide ? undefined : (draft.metadata.namespace ?? metadata.namespace);
      const subject = `${type.kind} ${draft.metadata.name}`;
      if (!type.clusterWide && !namespace) throw new Stall('InvalidObject', `render gives ${subject} no namespace`);
      if (seen.size === seen.add(`${namespace} ${subject}`).size)
        throw new Stall('InvalidObject', `render returns ${subject} twice`);
      const { apiVersion, kind } = type;
      return { type, object: { ...draft, apiVersion, kind, metadata: { ...draft.metadata, namespace } } };
    };
    return [key, drafts.map(complete)];
  });
}

const namespacesIn = (desired: Desired[]) =>
  [...new Set(desired.flatMap(({ object }) => object.metadata.namespace ?? []))].toSorted();

/** Wherever an object is wanted, or may be left. */
function namespacesOf({ resource: { metadata, status } }: Here, desired: Desired[]): string[] {
  const { renderedIn = [] } = Bookkeeping.partial().parse(status);
  return [...new Set([metadata.namespace ?? [], renderedIn, namespacesIn(desired)].flat())].toSorted();
}

async function observeAll(
  { owns }: AnyRenderer,
  { objects }: Here,
  namespaces: string[],
): Promise<Record<string, Live[]>> {
  const entries = Object.entries(owns).map(async ([key, type]) => {
    const lists = (type.clusterWide ? [undefined] : namespaces).map((namespace) => objects.observe(type, namespace));
    return [key, (await Promise.all(lists)).flat()] as const;
  });
  return Object.fromEntries(await Promise.all(entries));
}
