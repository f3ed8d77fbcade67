import type { V1Secret, V1Service } from '@kubernetes/client-node';
import { Stall } from '../../../api/errors.ts';
import { PeerAuthentications } from '../../../cluster/operators.ts';
import { Namespaces, PersistentVolumeClaims, Secrets, Services } from '../../../kube/builtin.ts';
import { hasStatus } from '../../../kube/kube.ts';
import { type Applied, OWNER_ANNOTATION, type Objects } from '../../../kube/objects.ts';
import type { Live, Rendered } from '../../../kube/types.ts';
import type { Group, Piece } from '../group.ts';
import { INJECTION_LABEL, renderNamespace } from '../render/index.ts';
import type { Context, Seen } from './observe.ts';

type Action = Applied<unknown>['action'];

/** Whether a claim is one that an earlier incarnation of this group retained. */
export const isRetainedBy = (objects: Objects, claim: Live): boolean =>
  claim.metadata.annotations?.[OWNER_ANNOTATION] === objects.owned(claim).metadata.annotations?.[OWNER_ANNOTATION];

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

  constructor(context: Context, seen: Seen) {
    this.#context = context;
    this.#seen = seen;
  }

  /** False while the namespace is terminating. A project namespace is nobody's: it is only created and labelled. */
  async namespace(group: Group): Promise<boolean> {
    const { kube } = this.#context;
    if (!group.spec.projectNamespace) return (await this.apply(renderNamespace(group))) !== 'terminating';
    const metadata = { name: group.namespace };
    const live = await kube.get(Namespaces, metadata);
    if (live?.metadata.deletionTimestamp) return false;
    if (!live) {
      await kube.create(Namespaces, { metadata }).catch((error: unknown) => {
        if (!hasStatus(error, 409)) throw error;
      });
    }
    // An explicit value is somebody's decision.
    if (group.spec.serviceMesh && !live?.metadata.labels?.['istio-injection'])
      await kube.patch(Namespaces, metadata, { metadata: { labels: INJECTION_LABEL } });
    return true;
  }

  /** Servers must stop demanding TLS before their clients are told to drop it. */
  async dropAuthentications(): Promise<void> {
    const { objects } = this.#context;
    for (const { type, live } of objects.surplus()) if (type === PeerAuthentications) await objects.delete(type, live);
  }

  async apply(piece: Piece): Promise<Action> {
    const { type, object } = piece;
    if (type === Services) await this.#resetPorts(object as Rendered<V1Service>);
    const { action, live } = await this.#write(piece);
    this.#seen.add(live);
    this.done.set(action, [...(this.done.get(action) ?? []), `${type.kind} ${object.metadata.name}`]);
    return action;
  }

  async #write(piece: Piece): Promise<Applied<unknown>> {
    const { objects } = this.#context;
    if (piece.type === PersistentVolumeClaims) return this.#claim(piece);
    const outdated = retypedSecret(this.#seen, piece);
    return outdated ? objects.replace(Secrets, outdated, piece.object) : objects.apply(piece.type, piece.object);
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

  /** An existing claim never changes, except that it may become ours. */
  async #claim({ type, object }: Piece): Promise<Applied<unknown>> {
    const { kube, objects } = this.#context;
    const live = this.#seen.find(type, object.metadata.name) ?? (await kube.get(type, object.metadata));
    if (!live) return objects.apply(type, object);
    if (live.metadata.deletionTimestamp) return { action: 'terminating', live };
    if (objects.owns(live)) return { action: 'unchanged', live };
    const refusal = isRetainedBy(objects, live) ? undefined : objects.refuseAdoption(live);
    if (refusal)
      throw new Stall('Conflict', `${type.kind} ${live.metadata.namespace}/${live.metadata.name} ${refusal}`);
    const metadata = { ...objects.owned(object).metadata, uid: live.metadata.uid, ownerReferences: null };
    return { action: 'adopted', live: await kube.patch(type, live.metadata, { metadata }) };
  }
}
