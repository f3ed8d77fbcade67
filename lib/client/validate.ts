import type { Checked } from '../api/problems.ts';
import type { Manifest } from '../api/resource.ts';
import { isRecord } from '../api/values.ts';
import { kinds as builtInKinds } from '../kinds/index.ts';
import type { KindDefinition } from '../kit/kind.ts';
import { checkKind, checkManifest } from '../kit/manifest.ts';

/** Checks a manifest offline, as intake would without a Cluster's rules, and fills in its defaults. */
export function validateManifest(input: unknown): Checked<Manifest> {
  return validateAmong(builtInKinds, input);
}

export function validateAmong(kinds: readonly KindDefinition[], input: unknown): Checked<Manifest> {
  if (!isRecord(input))
    return { problems: [{ path: '', message: 'a manifest must be a map with kind, metadata and spec' }] };
  const kind = checkKind(kinds, input.kind);
  if (kind.problems) return kind;
  const manifest = checkManifest(kind.value, input);
  const problems = manifest.problems ?? kind.value.validate?.(manifest.value, { kinds }) ?? [];
  return problems.length > 0 ? { problems } : manifest;
}
