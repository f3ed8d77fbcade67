import type { Problem } from './problems.ts';

/**
 * The resource item holds two manifests (during deletion), a status, the applied objects and the transitions of one
 * write. Their limits add up to less than DynamoDB's 400 KB, so no accepted resource can outgrow its item.
 */
export const limits = {
  manifestBytes: 128_000,
  statusBytes: 80_000,
  objectsPerResource: 1_200,
  transitionBytes: 28_000,
  /** Labels are repeated in every transition. */
  labelBytes: 2_000,
  messageCharacters: 1_000,
  resultBytes: 200_000,
  detailBytes: 350_000,
  nestingDepth: 32,
  problems: 50,
  /** The present manifest included. */
  revisions: 20,
  /** A kind's own commands that wait for a step, in all. */
  requestBytes: 8_000,
  displayBytes: 2_000,
} as const;

export const retentionDays = { outcome: 30, tombstone: 30, history: 90, detail: 30 } as const;

export function checkDepth(input: unknown): Problem | undefined {
  const deeper = (value: unknown, depth: number): boolean =>
    typeof value === 'object' &&
    value !== null &&
    (depth === 0 || Object.values(value).some((v) => deeper(v, depth - 1)));
  const message = `is nested deeper than the limit of ${limits.nestingDepth} levels`;
  return deeper(input, limits.nestingDepth) ? { path: '', message } : undefined;
}
