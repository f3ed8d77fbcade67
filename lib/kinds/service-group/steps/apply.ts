import type { V1Secret, V1Service, V1StatefulSet } from '@kubernetes/client-node';
import {
  type Applied,
  FIELD_MANAGER,
  hasStatus,
  Jobs,
  type Live,
  Namespaces,
  PersistentVolumeClaims,
  type Rendered,
  Secrets,
  Services,
  Stall,
  StatefulSets,
} from '../../../kit/index.ts';
import type { Piece } from '../group.ts';
import { PeerAuthentications } from '../operator-types.ts';
import { INJECTION_LABEL, labelsForInjection, renderNamespace } from '../render/index.ts';
import { leavesReplicas } from '../replicas.ts';
import { disownReplicas } from './autoscalers.ts';
import { grow, mismatchOf, sizeToReach } from './claim-size.ts';
import { type Namespace, refuseTakenNamespace } from './namespace.ts';
import type { Context, Observation } from './observe.ts';
import { nameOf, refuseClaim, take } from './ownership.ts';
import type { Seen } from '../seen.ts';

type Action = Applied<unknown>['action'];

/** Our copy of a Secret, if it must be replaced: its type cannot change. */
export function retypedSecret(seen: Seen, { type, object }: Piece): Live<V1Secret> | undefined {
  const live = type === Secrets ? seen.find(Secrets, object.metadata.name) : undefined;
  return live?.type === ((object as Rendered<V1Secret>).type ?? 'Opaque') ? undefined : live;
}

/** Applies a group's objects, and remembers what that took. */
export class Applier {
  /** `Kind name`, by what was done to it. */
  readonly done = new Map<Action, string[]>();
  readonly #context: Context;
  readonly #seen: Seen;
  #hasAnnounced = false;

  constructor(context: Context, seen: Seen) {
    this.#context = context;
    this.#seen = seen;
  }

  /** Returns the namespace while it is terminating. A project namespace is nobody's: it is only created and labelled. */
  async namespace({ group, origin, retained, anyNamespace: live }: Observation): Promise<Namespace | undefined> {
    const { kube } = this.#context;
    for (const { type, live } of retained) await take(this.#context, type, live);
    if (!group.spec.projectNamespace) {
      refuseTakenNamespace(this.#context, live);
      const action = await this.apply(renderNamespace(group, origin));
      return action === 'terminating' ? this.#seen.find(Namespaces, group.namespace) : undefined;
    }
    const metadata = { name: group.namespace };
    if (live?.metadata.deletionTimestamp) return live;
    if (!live) {
      await kube.create(Namespaces, { metadata }).catch((error: unknown) => {
        if (!hasStatus(error, 409)) throw error;
      });
    }
    if (labelsForInjection(group) && !live?.metadata.labels?.['istio-injection'])
      await kube.patch(Namespaces, metadata, { metadata: { labels: INJECTION_LABEL } });
    return undefined;
  }

  /** Servers must stop demanding TLS before their clients are told to drop it. */
  async dropAuthentications(): Promise<void> {
    const { objects } = this.#context;
    for (const { type, live } of objects.surplus()) if (type === PeerAuthentications) await objects.delete(type, live);
  }

  wouldChange(piece: Piece): boolean {
    const { type, object } = piece;
    if (type === Jobs) return !this.#seen.find(Jobs, object.metadata.name);
    if (type !== PersistentVolumeClaims) return this.#context.objects.needsApply(type, object);
    const live = this.#seen.find(PersistentVolumeClaims, object.metadata.name);
    return !live || sizeToReach(piece, live) !== undefined;
  }

  async apply(piece: Piece): Promise<Action> {
    const { type, object } = piece;
    if (type === Services) await this.#resetPorts(object as Rendered<V1Service>);
    if (type === StatefulSets) await this.#switchStrategy(object as Rendered<V1StatefulSet>);
    const { action, live } = await this.#write(piece);
    this.#seen.add(live);
    this.done.set(action, [...(this.done.get(action) ?? []), `${type.kind} ${object.metadata.name}`]);
    return action;
  }

  async #write(piece: Piece): Promise<Applied<unknown>> {
    const { objects } = this.#context;
    if (piece.type === PersistentVolumeClaims) return this.#claim(piece);
    const existing = this.#seen.find(piece.type, piece.object.metadata.name) as Live | undefined;
    // A Job's pod cannot change; a change to the service is another Job.
    if (existing && piece.type === Jobs)
      return { action: existing.metadata.deletionTimestamp ? 'terminating' : 'unchanged', live: existing };
    if (objects.needsApply(piece.type, piece.object)) {
      await this.#announce(piece);
      if (leavesReplicas(piece)) await disownReplicas(this.#context.kube, piece);
    }
    const outdated = retypedSecret(this.#seen, piece);
    return outdated ? objects.replace(Secrets, outdated, piece.object) : objects.apply(piece.type, piece.object);
  }

  async #announce({ object }: Piece): Promise<void> {
    if (!this.#hasAnnounced)
      await this.#context.announce('ObjectsApplied', `applied objects, beginning with ${nameOf(object)}`);
    this.#hasAnnounced = true;
  }

  /** An apply merges ports by number, so it cannot undo a number that was changed by hand. */
  async #resetPorts({ metadata, spec }: Rendered<V1Service>): Promise<void> {
    const live = this.#seen.find(Services, metadata.name);
    const wanted = new Set(spec?.ports?.map(({ port, protocol }) => `${port}/${protocol}`));
    if (!live?.spec?.ports?.some(({ port, protocol }) => !wanted.has(`${port}/${protocol}`))) return;
    await this.#context.kube.patch(Services, metadata, {
      metadata: { uid: live.metadata.uid },
      spec: { ports: spec?.ports ?? null },
    });
  }

  /** An apply can remove neither the server's default `rollingUpdate`, which OnDelete forbids, nor what this has patched. */
  async #switchStrategy({ metadata, spec }: Rendered<V1StatefulSet>): Promise<void> {
    const { kube } = this.#context;
    const live = this.#seen.find(StatefulSets, metadata.name);
    const [wanted, actual] = [spec?.updateStrategy, live?.spec?.updateStrategy];
    const patch = (updateStrategy: object | null) =>
      kube.patch(StatefulSets, metadata, { metadata: { uid: live?.metadata.uid }, spec: { updateStrategy } });
    if (wanted?.type === 'OnDelete' && actual?.rollingUpdate) await patch({ type: 'OnDelete', rollingUpdate: null });
    if (wanted || actual?.type !== 'OnDelete') return;
    const managers = (await kube.get(StatefulSets, metadata))?.metadata.managedFields ?? [];
    const ours = managers.filter(({ manager }) => manager === FIELD_MANAGER);
    if (JSON.stringify(ours).includes('"f:updateStrategy"')) await patch(null);
  }

  /** An existing claim never changes, except that it may become ours, and grow. */
  async #claim(piece: Piece): Promise<Applied<unknown>> {
    const { type, object } = piece;
    const { kube, objects } = this.#context;
    const live =
      this.#seen.find(PersistentVolumeClaims, object.metadata.name) ??
      (await kube.get(PersistentVolumeClaims, object.metadata));
    if (!live) {
      await this.#announce(piece);
      return objects.apply(type, object);
    }
    if (live.metadata.deletionTimestamp) return { action: 'terminating', live };
    const refusal = (await refuseClaim(this.#context, object, live)) ?? mismatchOf(piece, live);
    if (refusal)
      throw new Stall('Conflict', `${type.kind} ${live.metadata.namespace}/${live.metadata.name} ${refusal}`);
    const marks = Object.entries(object.metadata.annotations ?? {});
    const isOurs = objects.owns(live);
    const isMarked = isOurs && marks.every(([key, value]) => live.metadata.annotations?.[key] === value);
    const size = sizeToReach(piece, live);
    if (isMarked && !size) return { action: 'unchanged', live };
    await this.#announce(piece);
    const taken = isMarked ? live : await take(this.#context, type, live, object);
    return { action: isOurs ? 'configured' : 'adopted', live: size ? await grow(kube, live, size) : taken };
  }
}
