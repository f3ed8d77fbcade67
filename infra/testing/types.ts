import type * as z from 'zod';
import type { Manifest, ObservedResource, ResourceRef } from '../../lib/api/resource.ts';
import type { cluster } from '../../lib/kinds/cluster/definition.ts';
import type { KindDefinition, SpecOf, StatusOf } from '../../lib/kit/kind.ts';

export type WithCluster<K> = K | typeof cluster;

/** A manifest as it is written: fields with defaults are optional. */
export type ManifestOf<K> = K extends KindDefinition
  ? {
      apiVersion?: string;
      kind: K['kind'];
      metadata: Partial<Manifest['metadata']> & { generateName?: string };
      spec: z.input<K['spec']>;
    }
  : never;

export type Ref<Name extends string> = ResourceRef & { kind: Name };

export type Observed<K, Name extends string> = K extends KindDefinition
  ? Name extends K['kind']
    ? ObservedResource<SpecOf<K>, StatusOf<K>>
    : string extends Name
      ? ObservedResource
      : never
  : never;
