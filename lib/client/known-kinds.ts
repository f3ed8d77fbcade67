import type { KindSummary } from '../api/catalog.ts';
import { unknownName } from '../api/problems.ts';
import { isCluster } from '../api/resource.ts';
import { summaryOf } from '../cluster/catalog.ts';
import { kindsOf } from '../kinds/cluster/definition.ts';
import { builtIn } from '../kinds/index.ts';
import { findKind, type KindDefinition } from '../kit/kind.ts';
import { UnknownKind } from './errors.ts';

/** The built-in kinds, with a team's own added to them or in their place. */
export function withBuiltIn(own: readonly KindDefinition[] = []): readonly KindDefinition[] {
  const others = builtIn.kinds.filter(({ kind }) => !own.some((each) => each.kind === kind));
  return kindsOf({ kinds: [...others, ...own.filter((kind) => !isCluster(kind))] });
}

/** What a client knows of kinds: the stack's catalog, and whatever code it has. */
export class KnownKinds {
  /** Absent if the stack has none, if it may not be read, or if the client was not made by `connect`. */
  readonly catalog: readonly KindSummary[] | undefined;
  readonly code: readonly KindDefinition[];
  /** The stack's own first. A kind that it no longer deploys may still have resources. */
  readonly #all: KindSummary[];

  constructor(own: readonly KindDefinition[] | undefined, catalog: readonly KindSummary[] | undefined) {
    this.catalog = catalog;
    this.code = withBuiltIn(own);
    this.#all = [...(catalog ?? []), ...this.code.map(summaryOf)];
  }

  find(name: string): KindSummary | undefined {
    return findKind(this.#all, name);
  }

  /** By its name, plural or alias. Any other name would read as "no such resource". */
  named(name: string): KindSummary {
    const found = this.find(name);
    if (found) return found;
    const names = (this.catalog ?? this.#all).map(({ kind }) => kind);
    const hint = this.catalog
      ? ''
      : '. The stack has shown no catalog of its kinds: upgrade it first, or pass the kind to connect';
    throw new UnknownKind(unknownName('kind', name, names) + hint);
  }

  /** Nothing if the code at hand is that of another kind of the same name. */
  codeOf(name: string): KindDefinition | undefined {
    const versions = this.find(name)?.apiVersions ?? [];
    return this.code.find(
      ({ kind, apiVersions }) => kind === name && apiVersions.some((each) => versions.includes(each)),
    );
  }
}
