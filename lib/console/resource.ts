// What a resource's page shows.
import { stringify } from 'yaml';
import { clusterRef, isCluster, type ObservedResource, type ResourceRef } from '../api/resource.ts';
import type { Lullplane } from '../client/client.ts';
import { codeFor, gapBefore, sectionsOf, standingOf } from '../client/presentation.ts';
import { unlessDenied } from '../client/reader.ts';
import { SAMPLES, type Samples } from '../kit/samples.ts';
import { offspringOf, rowOf, summaryOf } from './rows.ts';
import type { ChangeName, HistoryView, ResourceView, RevisionView } from './shapes.ts';

const DETAILS_KEPT = 20;

const yamlOf = (value: unknown) => stringify(value, { lineWidth: 0 });

export class ResourcePages {
  readonly #client: Lullplane;
  /** By uid. Only a step writes details, so they hold until the next one. */
  readonly #details = new Map<string, { asOf: string; values: ReadonlyMap<string, unknown> }>();

  constructor(client: Lullplane) {
    this.#client = client;
  }

  async view(ref: ResourceRef): Promise<ResourceView | undefined> {
    const { spansClusters, requests } = this.#client.kinds.named(ref.kind);
    const isOnCluster = !spansClusters && !isCluster(ref);
    const [resource, cluster] = await Promise.all([
      this.#client.get(ref),
      isOnCluster ? unlessDenied(this.#client.get(clusterRef(ref.cluster))) : undefined,
    ]);
    if (!resource) return undefined;
    const { metadata, status } = resource;
    const [details, code] = [await this.#detailsOf(resource), codeFor(resource)];
    const offspring = offspringOf(resource, spansClusters);
    return {
      row: rowOf(resource, summaryOf(resource, cluster)),
      uid: metadata.uid,
      generation: metadata.generation,
      sequence: metadata.sequence,
      created: metadata.creationTimestamp,
      reconciled: metadata.lastReconcileTime,
      conditions: status.conditions,
      sections: sectionsOf(resource, details),
      stages: code?.kind.stages?.(code.whole, details),
      samples: details.get(SAMPLES) as Samples | undefined,
      offspring,
      hasObjects: isOnCluster && !offspring,
      changes: changesFor(resource, requests),
      yaml: yamlOf(resource),
    };
  }

  /** The latest transitions of every resource that has had this name. */
  async history(ref: ResourceRef, count: number): Promise<HistoryView> {
    const resource = await this.#client.get(ref);
    const latest = resource ? await this.#client.latestHistory(resource, count + 1) : [];
    // Earlier lives are read only where there is room for them.
    const all = latest.length > count ? latest : await this.#client.history(ref);
    const entries = all.map((transition, index) => ({ ...transition, missing: gapBefore(all, index) }));
    return { entries: entries.slice(-count).toReversed(), hasMore: all.length > count };
  }

  async revisions(ref: ResourceRef): Promise<RevisionView[]> {
    const all = await this.#client.revisions(ref);
    return all.map(({ manifest, ...revision }) => ({ ...revision, yaml: yamlOf(manifest) })).toReversed();
  }

  async #detailsOf(resource: ObservedResource): Promise<ReadonlyMap<string, unknown>> {
    const { uid, lastReconcileTime } = resource.metadata;
    const asOf = JSON.stringify([lastReconcileTime, resource.status]);
    const known = this.#details.get(uid);
    if (known?.asOf === asOf) return known.values;
    const values = await this.#client.details(resource);
    if (this.#details.size >= DETAILS_KEPT) this.#details.clear();
    this.#details.set(uid, { asOf, values });
    return values;
  }
}

/** Those that make sense now. The stack has the last word. */
function changesFor(resource: ObservedResource, requests: string[]): ChangeName[] {
  const { metadata, status } = resource;
  const code = codeFor(resource);
  const hasEnded = standingOf(resource) !== 'ready' && code?.kind.finalPhases?.includes(status.phase);
  const offered: Record<ChangeName, unknown> = {
    approve: requests.includes('approve') && !code?.kind.requests?.approve?.refuse?.(code.whole, {}).length,
    retry: standingOf(resource) === 'stalled' || hasEnded,
    pause: !isCluster(resource) && !metadata.paused,
    resume: metadata.paused,
    rollback: !metadata.deletionTimestamp && (metadata.revision ?? metadata.generation) > 1,
  };
  return (Object.keys(offered) as ChangeName[]).filter((name) => offered[name]);
}
