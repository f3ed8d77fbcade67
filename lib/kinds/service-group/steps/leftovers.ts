// What the spec no longer asks for, but must not be pruned yet.
import { ConfigMaps, type Live, Pods, Secrets, ServiceAccounts } from '../../../kit/index.ts';
import { appOf, type Group } from '../group.ts';
import { appOfObject } from '../holds.ts';
import { inputId, inputsOf } from '../inputs.ts';
import type { Trouble } from '../pod-records.ts';
import { type Context, podQuery } from './observe.ts';

export type Holds = ReadonlyMap<string, Trouble>;

/** A service that waits keeps all that it has. Its old pods may also call a removed service, so that stays as well. */
export function isHeld(group: Group, holds: Holds, live: Live): boolean {
  const app = appOfObject(live);
  return holds.has(app) || (holds.size > 0 && !group.spec.services.some((service) => appOf(group, service) === app));
}

/** The old pods of a rollout still read their files and Secrets, and sign in with their account. */
export async function keepWhatPodsUse({ kube, objects }: Context, group: Group): Promise<void> {
  const usable = new Set<unknown>([ConfigMaps, Secrets, ServiceAccounts]);
  const unwanted = objects.surplus().filter(({ type }) => usable.has(type));
  if (unwanted.length === 0) return;
  const query = { ...podQuery(group, true), fieldSelector: 'status.phase!=Succeeded,status.phase!=Failed' };
  const used = await kube.listAs(Pods, query, ({ metadata, spec }) =>
    metadata.deletionTimestamp
      ? []
      : [...inputsOf([spec]).map(inputId), `${ServiceAccounts.kind}/${spec?.serviceAccountName}`],
  );
  const ids = new Set(used.flat());
  for (const { type, live } of unwanted)
    if (ids.has(`${type.kind}/${live.metadata.name}`)) objects.keep(type, live.metadata);
}
