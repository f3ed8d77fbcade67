// A component's configuration, given as TOML or as an object.
import { parse, stringify } from 'smol-toml';
import { canonicalJson, isRecord } from '../../kit/index.ts';

export type Config = string | Record<string, unknown>;

/** JSON cannot tell 10 from 10.0, and the server refuses an integer here. */
const FLOAT_KEYS = new Set(['rpc-rate-limit']);

/** Integers become bigints, so that every number left is written as a float. Throws on bad TOML. */
function tableOf(config: Config): Record<string, unknown> {
  const table = typeof config === 'string' ? parse(config, { integersAsBigInt: true }) : withIntegers(config);
  return Object.fromEntries(
    Object.entries(table as object).map(([key, value]: [string, unknown]) => [
      key,
      FLOAT_KEYS.has(key) && typeof value === 'bigint' ? Number(value) : value,
    ]),
  );
}

function withIntegers(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withIntegers);
  if (isRecord(value)) return Object.fromEntries(Object.entries(value).map(([key, v]) => [key, withIntegers(v)]));
  return Number.isSafeInteger(value) ? BigInt(value as number) : value;
}

/** Keys are sorted, so that the order in which they were written never changes a ConfigMap's name. */
export function renderConfig(config: Config, forced: Record<string, string | boolean> = {}): string {
  const entries = Object.entries({ ...tableOf(config), ...forced }).toSorted(([a], [b]) => (a < b ? -1 : 1));
  return stringify(Object.fromEntries(entries), { numbersAsFloat: true });
}

export function isSameConfig(one: string, other: string): boolean {
  try {
    return canonicalJson(tableOf(one)) === canonicalJson(tableOf(other));
  } catch {
    return false;
  }
}
