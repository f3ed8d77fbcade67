import { patched as mergePatched } from '../../kit/index.ts';

/** The lists of a pod whose items merge, and the field that tells their items apart. */
const MERGE_KEYS = new Map([
  ['containers', 'name'],
  ['initContainers', 'name'],
  ['volumes', 'name'],
  ['env', 'name'],
  ['imagePullSecrets', 'name'],
  ['volumeMounts', 'mountPath'],
  ['ports', 'containerPort'],
]);

/** A JSON merge patch, except that a pod's lists of named things merge as in `kubectl patch`. */
export const patched = (base: unknown, patch: unknown): unknown => mergePatched(base, patch, MERGE_KEYS);
