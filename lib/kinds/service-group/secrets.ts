import { groupBy } from '../../kit/index.ts';
import type { Spec } from './schema.ts';

/** The Secrets that the group's pods read, by name: the keys in use, or all of a pull Secret. */
export function referencedSecrets({ services }: Spec): Map<string, Set<string> | 'all'> {
  const references = services
    .flatMap((service) => [service, ...(service.sidecars ?? []), ...(service.init ?? [])])
    .flatMap(({ env = {} }) => Object.values(env))
    .flatMap((value) => (typeof value === 'string' ? [] : value.secretKeyRef));
  const secrets = new Map<string, Set<string> | 'all'>();
  for (const [name, same] of groupBy(references, (reference) => reference.name))
    secrets.set(name, new Set(same.map(({ key }) => key)));
  for (const { name } of services.flatMap(({ imagePullSecrets = [] }) => imagePullSecrets)) secrets.set(name, 'all');
  return secrets;
}
