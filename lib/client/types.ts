import type * as z from 'zod';
import type { CommandInput } from '../api/command.ts';
import type { ObservedResource } from '../api/resource.ts';
import type { kinds } from '../kinds/index.ts';
import type { SpecOf, StatusOf } from '../kit/kind.ts';

type Definitions = (typeof kinds)[number];
type DefinitionOf<Name extends KindName> = Extract<Definitions, { kind: Name }>;

export type KindName = Definitions['kind'];

/** A manifest as it is written: fields with defaults are optional. */
export type ManifestInput<Name extends KindName = KindName> = Name extends KindName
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
      spec: z.input<DefinitionOf<Name>['spec']>;
    }
  : never;

export type ResourceOfKind<Name extends string> = Name extends KindName
  ? ObservedResource<SpecOf<DefinitionOf<Name>>, StatusOf<DefinitionOf<Name>>> & { kind: Name }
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
