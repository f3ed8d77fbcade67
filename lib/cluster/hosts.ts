// An Ingress host is shared by the whole cluster: whoever names it can take its traffic.
import type { V1Ingress } from '@kubernetes/client-node';
import { Stall } from '../api/errors.ts';
import { hostsInAnnotations } from '../kit/access.ts';
import type { ClusterView } from '../kit/kind.ts';
import { Ingresses } from '../kube/builtin.ts';
import { unlessForbidden } from '../kube/errors.ts';
import type { Kube } from '../kube/kube.ts';
import { OWNER_LABEL } from '../kube/marks.ts';
import type { Rendered } from '../kube/types.ts';
import { type HeldHost, hostRefusal, overlaps } from './access.ts';

const hostsOf = (ingress: Rendered<V1Ingress> | undefined) => [
  // A Bundle's Ingress has met no schema yet.
  ...[ingress?.spec?.rules].flat().flatMap((rule) => (typeof rule?.host === 'string' ? rule.host : [])),
  ...hostsInAnnotations(ingress?.metadata.annotations),
];

async function listHosts(kube: Kube): Promise<(HeldHost & { isOurs: boolean })[] | undefined> {
  const lists = await unlessForbidden(
    kube.listAs(Ingresses, {}, (ingress) => {
      const { namespace = '', labels = {} } = ingress.metadata;
      return hostsOf(ingress).map((host) => ({ host, namespace, isOurs: OWNER_LABEL in labels }));
    }),
  );
  return lists?.flat();
}

/** Intake knows only the stack's own resources. Hosts that the Ingress already serves are left alone. */
export async function refuseTakenHosts(
  kube: Kube,
  cluster: ClusterView<unknown>,
  sender: string,
  ingress: Rendered<V1Ingress>,
  live: Rendered<V1Ingress> | undefined,
): Promise<void> {
  const added = hostsOf(ingress).filter((host) => !hostsOf(live).includes(host));
  const held = added.length > 0 ? await listHosts(kube) : [];
  const { namespace = '' } = ingress.metadata;
  for (const host of added) {
    const refusal = hostRefusal(cluster, sender, { host, namespace }, held ?? []);
    if (refusal) throw new Stall('HostTaken', refusal);
  }
}

/** Our hosts that overlap one of another namespace; nothing if Ingresses may not be listed. */
export async function contestedHosts(kube: Kube): Promise<string[] | undefined> {
  const held = await listHosts(kube);
  return held
    ?.filter(({ isOurs }) => isOurs)
    .flatMap(({ host, namespace }) => {
      const rival = held.find((other) => other.namespace !== namespace && overlaps(host, other.host));
      return rival ? [`${host} in ${namespace} and ${rival.host} in ${rival.namespace}`] : [];
    });
}
