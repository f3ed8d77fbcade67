// Which Kubernetes cluster a connection leads to.
import { hashOf } from '../api/hash.ts';
import { Namespaces } from '../kube/builtin.ts';
import type { SignIn } from '../kube/connection.ts';
import { unlessForbidden } from '../kube/errors.ts';
import type { Kube } from '../kube/kube.ts';
import type { ClusterIdentity } from '../store/items.ts';

export type SeenIdentity = Omit<ClusterIdentity, 'since'>;

const verified = new WeakMap<SignIn, SeenIdentity>();

export async function readIdentity(kube: Kube): Promise<SeenIdentity> {
  const system = await unlessForbidden(kube.get(Namespaces, { name: 'kube-system' }));
  const signIn = await kube.connection.signedIn();
  const seen = { uid: system?.metadata.uid, authority: hashOf(signIn.cluster.caData ?? signIn.cluster.server) };
  verified.set(signIn, seen);
  return seen;
}

/** A certificate authority can be rotated, so it decides only where kube-system may not be read. */
export const isSameCluster = (known: SeenIdentity, seen: SeenIdentity): boolean =>
  known.uid && seen.uid ? known.uid === seen.uid : known.authority === seen.authority;

/** Asks once for each sign-in, which is when the endpoint can change. */
export async function leadsTo(kube: Kube, known: ClusterIdentity): Promise<boolean> {
  const earlier = verified.get(await kube.connection.signedIn());
  return (earlier !== undefined && isSameCluster(known, earlier)) || isSameCluster(known, await readIdentity(kube));
}
