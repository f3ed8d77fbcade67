import { createHash } from 'node:crypto';
import stableStringify from 'safe-stable-stringify';

/** JSON with sorted keys, so equal values give equal text. */
export const canonicalJson = (value: unknown): string => stableStringify(value) ?? 'null';

/** The first hex digits of SHA-256 over canonical JSON. Names and stored items depend on it: it must never change. */
export const hashOf = (value: unknown, digits = 16): string =>
  createHash('sha256').update(canonicalJson(value)).digest('hex').slice(0, digits);
