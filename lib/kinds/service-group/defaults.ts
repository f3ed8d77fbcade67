import { patched } from '../../kit/index.ts';
import type { Service, Spec } from './schema.ts';

/** The spec with its defaults in each service. Only the default podPatch stays apart, as it is applied on its own. */
export function withDefaultsSpread(spec: Spec): Spec {
  if (!spec.defaults) return spec;
  const { env: sharedEnv, podPatch: _podPatch, ...shared } = spec.defaults;
  const services = spec.services.map(({ env, podPatch, ...own }) => ({
    ...(patched(shared, own) as Service),
    // A variable is replaced whole, or it could end up with two sources.
    ...((sharedEnv ?? env) && { env: { ...sharedEnv, ...env } }),
    ...(podPatch && { podPatch }),
  }));
  return { ...spec, services };
}
