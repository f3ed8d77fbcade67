import type * as z from 'zod';
import type { CommandInput } from '../api/command.ts';
import type { ObservedResource } from '../api/resource.ts';
import type { kinds } from '../kinds/index.ts';
import type { KindDefinition, SpecOf, StatusOf } from '../kit/kind.ts';

/** `Own` is the union of a team's own kinds. */
type Definitions<Own> = (typeof kinds)[number] | Own;
type DefinitionOf<Name, Own> = Extract<Definitions<Own>, { kind: Name }>;

export type KindName<Own extends KindDefinition = never> = Definitions<Own>['kind'];

/** A manifest as it is written: fields with defaults are optional. */
export type ManifestInput<Name extends string = KindName, Own extends KindDefinition = never> =
  Name extends KindName<Own>
    ? {
        apiVersion?: string;
        kind: Name;
        metadata: {
          name?: string;
          generateName?: string;
          namespace?: string;
          labels?: Record<string, string>;
          annotations?: Record<string, string>;
        };
        spec: z.input<DefinitionOf<Name, Own>['spec']>;
      }
    : never;

type Shown<K extends KindDefinition> = Omit<StatusOf<K>, K['bookkeeping'][number]>;

export type ResourceOfKind<Name extends string, Own extends KindDefinition = never> =
  Name extends KindName<Own>
    ? ObservedResource<SpecOf<DefinitionOf<Name, Own>>, Shown<DefinitionOf<Name, Own>>> & { kind: Name }
    : ObservedResource;

/** Names a resource. `cluster` defaults to the client's, and `namespace` to "default". */
export interface Target<Name extends string = string> {
  cluster?: string;
  kind: Name;
  namespace?: string;
  name: string;
}

/** A command whose `id` (a random one) and `cluster` (the client's) may be left to the client. */
export type CommandDraft = CommandInput extends infer C
  ? C extends unknown
    ? Omit<C, 'id'> & { id?: string }
    : never
  : never;
