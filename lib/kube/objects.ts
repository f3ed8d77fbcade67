import microdiff from 'microdiff';
import pMap from 'p-map';
import { Stall } from '../api/errors.ts';
import { hashOf } from '../api/hash.ts';
import { limits } from '../api/limits.ts';
import { ADOPT_ANNOTATION, displayName, type Resource } from '../api/resource.ts';
import { messageOf } from '../api/values.ts';
import { hasStatus, orAbsent } from './errors.ts';
import type { DeleteOptions, Kube } from './kube.ts';
import { FIELD_MANAGER, OWNER_ANNOTATION, OWNER_LABEL } from './marks.ts';
import {
  groupOf,
  type KubeObject,
  type Live,
  type Metadata,
  type ObjectName,
  type ObjectType,
  pathOf,
} from './types.ts';

const PARALLEL_WRITES = 8;
/** No object has this version, so an apply that carries it can create an object but never change one. */
const CREATE_ONLY = '1';
/** Controllers pass our label on from a template. Anyone else who set it has copied one of our objects. */
const LABELLERS = new Set([FIELD_MANAGER, 'kube-controller-manager', 'k3s']);
/** A kind may leave these behind on purpose, and they run nothing. */
const RETAINABLE = new Set(['PersistentVolumeClaim', 'Secret', 'Namespace']);

export interface Applied<T> {
  action: 'created' | 'configured' | 'unchanged' | 'adopted' | 'terminating';
  live: Live<T>;
}

/** For each object, a hash of what we last sent together with what the server made of it. */
export type AppliedHashes = Record<string, string>;

/** What the Cluster holds against an object. */
export interface Admission {
  /** Whether to find out who has changed a field, at the price of a second request where someone has. */
  namesRivals?: boolean;
  reaches(type: ObjectType<unknown>, object: KubeObject): boolean;
  violations(object: KubeObject): string[];
  /** Refuses by throwing. */
  beforeApply(type: ObjectType<unknown>, object: KubeObject, live: Live | undefined): Promise<void>;
}

type Typed = Pick<ObjectType, 'apiVersion' | 'kind'>;

/**
 * The Kubernetes objects of one resource, during one step: `observe` each type, `apply` what should exist, then
 * `prune` the rest. An ownership label stands in for owner references.
 */
export class Objects {
  /** Stored with the status, so that the next step can tell whether anything drifted. */
  readonly hashes: AppliedHashes;
  /** Others' changes that this step has undone, where the admission `namesRivals`. */
  readonly reverted: string[] = [];
  readonly #kube: Kube;
  readonly #owner: Resource;
  readonly #admission: Admission;
  readonly #listed: { type: ObjectType<unknown>; namespace: string | undefined }[] = [];
  readonly #observed = new Map<string, { type: ObjectType<unknown>; live: Live }>();
  readonly #wanted = new Set<string>();

  constructor(kube: Kube, owner: Resource, hashes: AppliedHashes, admission: Admission) {
    this.#kube = kube;
    this.#owner = owner;
    this.hashes = { ...hashes };
    this.#admission = admission;
  }

  get selector(): string {
    return `${OWNER_LABEL}=${this.#owner.metadata.uid}`;
  }

  /** Lists our objects of a type, terminating ones included, and no user's copy of one. A type that is not served has none. */
  async observe<T>(type: ObjectType<T>, namespace: string | undefined): Promise<Live<T>[]> {
    const list = this.#kube.listAs(type, { namespace, labelSelector: this.selector }, (live, managedFields) => {
      const isKnown =
        this.#idOf(type, live.metadata) in this.hashes ||
        live.metadata.ownerReferences?.some((owner) => owner.controller);
      return !isKnown && isLabelledByOthers(managedFields) ? [] : [live];
    });
    const found = (await orAbsent(list))?.flat();
    if (found) this.#listed.push({ type, namespace });
    for (const live of found ?? []) this.#observed.set(this.#idOf(type, live.metadata), { type, live });
    return found ?? [];
  }

  /** Like `observe`, for these objects alone. A list makes the server look at every object of the type in the namespace. */
  async observeNamed<T>(type: ObjectType<T>, names: readonly ObjectName[]): Promise<Live<T>[]> {
    const all = await attemptAll(names, (name) => this.#kube.get(type, name));
    const found = all.filter((live): live is Live<T> => live !== undefined && this.owns(live));
    for (const live of found) this.#observed.set(this.#idOf(type, live.metadata), { type, live });
    return found;
  }

  /** Writes only if the rendered or the live object differs from our last apply. Stalls on a foreign object. */
  async apply<T>(type: ObjectType<T>, rendered: KubeObject): Promise<Applied<T>> {
    const id = this.#idOf(type, rendered.metadata);
    const object = this.owned(rendered);
    this.#wanted.add(id);
    const known = this.#observed.get(id)?.live as Live<T> | undefined;
    if (known?.metadata.deletionTimestamp) return { action: 'terminating', live: known };
    if (known && this.hashes[id] === driftHash(object, known)) return { action: 'unchanged', live: known };

    this.refuseIfOutOfReach(type, rendered);
    const violation = this.policyViolation(type, rendered);
    if (violation) throw new Stall('PodPolicyViolation', violation);
    await this.#admission.beforeApply(type, rendered, known);
    const applied = await this.#write(type, object, known).catch((error: unknown) => {
      // Apply answers a field that a CRD does not have with 500.
      const isInvalid =
        hasStatus(error, 400, 422) || (hasStatus(error, 500) && error.message.includes('typed patch object'));
      throw isInvalid ? new Stall('InvalidObject', messageOf(error)) : error;
    });
    // A field that was removed has no manager to conflict with, but putting it back restores what we last saw.
    if (known && this.#admission.namesRivals && this.hashes[id] === driftHash(object, applied.live))
      this.#noteRemoval(nameOf(type, object), known, applied.live);
    if (applied.action !== 'terminating') this.#remember(id, type, object, applied.live);
    return applied;
  }

  /** For a change to a field that cannot change. */
  async replace<T>(type: ObjectType<T>, live: Live, rendered: KubeObject): Promise<Applied<T>> {
    await this.delete(type, live);
    this.#observed.delete(this.#idOf(type, live.metadata));
    return this.apply(type, rendered);
  }

  /** An object where its kind's `reach` does not look would escape the Cluster's `access` rules. */
  refuseIfOutOfReach(type: ObjectType<unknown>, object: KubeObject): void {
    if (this.#admission.reaches(type, object)) return;
    throw new Stall(
      'OutOfReach',
      `${nameOf(type, object)} is outside the resource's namespace, and the reach of ${this.#owner.kind} does not declare that`,
    );
  }

  /** Why the Cluster's podPolicy forbids the object; nothing if it does not. */
  policyViolation(type: ObjectType<unknown>, object: KubeObject): string | undefined {
    const [violation] = this.#admission.violations(object);
    return violation && `${nameOf(type, object)}: ${violation}`;
  }

  /** Whether `apply` would write, for a step that only looks. */
  needsApply(type: ObjectType<unknown>, rendered: KubeObject): boolean {
    const id = this.#idOf(type, rendered.metadata);
    const known = this.#observed.get(id)?.live;
    return !known || (!known.metadata.deletionTimestamp && this.hashes[id] !== driftHash(this.owned(rendered), known));
  }

  /** Applies side by side. Every object is attempted before the first error is thrown. */
  async applyAll<T>(type: ObjectType<T>, rendered: readonly KubeObject[]): Promise<Applied<T>[]> {
    return attemptAll(rendered, (object) => this.apply(type, object));
  }

  /** Protects an object from `prune` without applying it. */
  keep(type: ObjectType<unknown>, name: ObjectName): void {
    this.#wanted.add(this.#idOf(type, name));
  }

  /** Observed objects that this step has neither applied nor kept. */
  surplus(): { type: ObjectType<unknown>; live: Live }[] {
    return [...this.#observed].filter(([id]) => !this.#wanted.has(id)).map(([, entry]) => entry);
  }

  /** Everything that this step has observed or applied. */
  get live(): Live[] {
    return [...this.#observed.values()].map(({ live }) => live);
  }

  /** Where this step has looked or written. */
  get places(): { type: ObjectType<unknown>; namespace: string | undefined }[] {
    const written = [...this.#observed.values()].map(({ type, live }) => ({
      type,
      namespace: live.metadata.namespace,
    }));
    const all = [...this.#listed, ...written];
    return [...new Map(all.map((place) => [pathOf(place.type, { namespace: place.namespace }), place])).values()];
  }

  /** Stalls if an object that we applied has lost its label, and so was not among those to delete. */
  async refuseIfAnyLeft(): Promise<void> {
    if (Object.keys(this.hashes).every((id) => this.#observed.has(id))) return;
    const isLeft = (live: Live) =>
      this.#idOf(live, live.metadata) in this.hashes &&
      live.metadata.annotations?.[OWNER_ANNOTATION] === this.#ownerName &&
      !live.metadata.deletionTimestamp;
    const lists = await attemptAll(
      this.#listed.filter(({ type }) => !RETAINABLE.has(type.kind)),
      ({ type, namespace }) =>
        this.#kube.listAs(type, { namespace, labelSelector: `!${OWNER_LABEL}` }, (live) =>
          isLeft(live) ? [nameOf(type, live)] : [],
        ),
    );
    const [first] = lists.flat(2);
    if (first === undefined) return;
    throw new Stall(
      'ObjectsLeft',
      `${first} has lost its label, and so was not deleted; delete it, label it ${this.selector} again, or delete the resource with orphan`,
    );
  }

  /** Deletes the surplus, and returns it, terminating objects included: nothing is left once it returns none. */
  async prune(options?: DeleteOptions): Promise<Live[]> {
    const surplus = this.surplus();
    await attemptAll(surplus, ({ type, live }) => this.delete(type, live, options));
    return surplus.map(({ live }) => live);
  }

  async delete(type: ObjectType<unknown>, live: Live, options?: DeleteOptions): Promise<void> {
    if (!live.metadata.deletionTimestamp) await this.#kube.delete(type, live.metadata, options);
    delete this.hashes[this.#idOf(type, live.metadata)];
  }

  /** The object as it is sent: with our ownership marks. */
  owned(object: KubeObject): KubeObject {
    const { labels, annotations } = object.metadata;
    const metadata = {
      ...object.metadata,
      labels: { ...labels, [OWNER_LABEL]: this.#owner.metadata.uid },
      annotations: { ...annotations, [OWNER_ANNOTATION]: this.#ownerName },
    };
    return { ...object, metadata };
  }

  owns(live: Live): boolean {
    return live.metadata.labels?.[OWNER_LABEL] === this.#owner.metadata.uid;
  }

  /** Why an existing object that is not ours cannot be taken over; nothing if it can. */
  refuseAdoption(live: Live): string | undefined {
    const other = live.metadata.annotations?.[OWNER_ANNOTATION];
    if (other && other !== this.#ownerName) return `belongs to ${other}`;
    // Taking it back would go on for ever.
    if (live.metadata.labels?.[OWNER_LABEL] && this.#idOf(live, live.metadata) in this.hashes)
      return `was adopted by a resource of the same name on another Cluster or stack; delete one of the two with orphan, or remove the object's label ${OWNER_LABEL}`;
    if (this.#owner.metadata.annotations?.[ADOPT_ANNOTATION] === 'true') return undefined;
    return `exists and is not ours; remove it, or annotate the resource ${ADOPT_ANNOTATION}: "true"`;
  }

  /** Format 1 left the API group out, so a hash that is stored under such an id moves when its object is first met. */
  #idOf(type: Typed, { namespace = '', name }: ObjectName): string {
    const id = hashOf([groupOf(type), type.kind, namespace, name], 8);
    if (id in this.hashes) return id;
    const without = hashOf([type.kind, namespace, name], 8);
    const stored = this.hashes[without];
    if (stored !== undefined) {
      this.hashes[id] = stored;
      delete this.hashes[without];
    }
    return id;
  }

  get #ownerName(): string {
    return displayName({ kind: this.#owner.kind, ...this.#owner.metadata });
  }

  async #write<T>(type: ObjectType<T>, object: KubeObject, known: Live<T> | undefined): Promise<Applied<T>> {
    const send = (precondition: object, force = true) =>
      this.#kube.apply(type, { ...object, metadata: { ...object.metadata, ...precondition } }, { force });
    if (known) {
      const { uid } = known.metadata;
      const live = await send({ uid }, !this.#admission.namesRivals).catch(async (error: unknown) => {
        if (!this.#admission.namesRivals || !hasStatus(error, 409)) throw error;
        const rival = error.conflicts.find(({ manager }) => manager !== FIELD_MANAGER);
        const forced = await send({ uid });
        if (rival) this.reverted.push(`${rival.manager} changes ${rival.field} of ${nameOf(type, object)}`);
        return forced;
      });
      return { action: 'configured', live };
    }
    try {
      return { action: 'created', live: await send({ resourceVersion: CREATE_ONLY }) };
    } catch (error) {
      const existing = hasStatus(error, 409) ? await this.#kube.get(type, object.metadata) : undefined;
      if (!existing) throw error;
      const { uid, deletionTimestamp, ownerReferences } = existing.metadata;
      if (deletionTimestamp) return { action: 'terminating', live: existing };
      if (this.owns(existing)) return { action: 'configured', live: await send({ uid }) };

      const refusal = this.refuseAdoption(existing);
      if (refusal) throw new Stall('Conflict', `${nameOf(type, object)} ${refusal}`);
      // First, or deleting the former owner would still collect the object.
      if (ownerReferences) await this.#kube.patch(type, object.metadata, { metadata: { uid, ownerReferences: null } });
      return { action: 'adopted', live: await send({ uid }) };
    }
  }

  #noteRemoval(name: string, before: Live, after: Live): void {
    const contentOf = (live: Live) => ({
      ...live,
      status: undefined,
      metadata: { ...live.metadata, managedFields: [] },
    });
    const added = microdiff(contentOf(before), contentOf(after)).find(({ type }) => type === 'CREATE');
    if (added && !this.reverted.some((what) => what.endsWith(` of ${name}`)))
      this.reverted.push(`someone removes .${added.path.join('.')} of ${name}`);
  }

  #remember(id: string, type: ObjectType<unknown>, object: KubeObject, live: Live): void {
    this.#observed.set(id, { type, live });
    this.hashes[id] = driftHash(object, live);
    if (Object.keys(this.hashes).length <= limits.objectsPerResource) return;
    // Objects that others deleted leave their hash behind. Forgetting one costs at most a needless apply.
    const ids = Object.keys(this.hashes);
    delete this.hashes[ids.find((other) => !this.#observed.has(other)) ?? id];
  }
}

function isLabelledByOthers(managedFields: Metadata['managedFields'] = []): boolean {
  const labellers = managedFields.filter(({ fieldsV1 }) => {
    const { 'f:metadata': metadata } = (fieldsV1 ?? {}) as { 'f:metadata'?: { 'f:labels'?: object } };
    return `f:${OWNER_LABEL}` in (metadata?.['f:labels'] ?? {});
  });
  return labellers.length > 0 && !labellers.some(({ manager = '' }) => LABELLERS.has(manager));
}

const nameOf = (type: ObjectType<unknown>, { metadata }: KubeObject) => displayName({ kind: type.kind, ...metadata });

/** The server rewrites values, so the live object is compared with its own past, never with what we render. */
function driftHash(sent: KubeObject, live: Live): string {
  const { metadata, status: _status, ...content } = live as Live & { status?: unknown; spec?: { replicas?: number } };
  // Replicas that we leave out are an autoscaler's, and their changes are no drift.
  if (content.spec?.replicas !== undefined && (sent as typeof content & KubeObject).spec?.replicas === undefined)
    content.spec = { ...content.spec, replicas: undefined };
  const ours = (field: 'labels' | 'annotations') =>
    Object.keys(sent.metadata[field] ?? {})
      .toSorted()
      .map((key) => metadata[field]?.[key]);
  // The hash is stored. Without a salt that the table lacks, its readers could test guesses at a Secret's values.
  const salt = sent.kind === 'Secret' ? [metadata.uid] : [];
  return hashOf([sent, content, ours('labels'), ours('annotations'), ...salt], 12);
}

async function attemptAll<Item, Result>(
  items: readonly Item[],
  act: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  try {
    return await pMap(items, act, { concurrency: PARALLEL_WRITES, stopOnError: false });
  } catch (error) {
    throw error instanceof AggregateError ? error.errors[0] : error;
  }
}
