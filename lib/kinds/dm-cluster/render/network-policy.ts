// DM's APIs have no authentication, unless tlsCluster is enabled.
import type { V1NetworkPolicy } from '@kubernetes/client-node';
import type { Rendered } from '../../../kit/index.ts';
import { CLIENT_PORT, componentLabels, MASTER, setName } from '../names.ts';
import type { Part } from './pod-template.ts';
import { trafficPolicyOf } from './services.ts';

/** `peers` may reach the client port, besides the namespace's own pods and those that the Service is exposed to. */
export function renderNetworkPolicy(part: Part, peers: object[]): Rendered<V1NetworkPolicy> {
  const { cluster, namespace, component } = part;
  const labels = componentLabels(cluster, component);
  const ports = [{ protocol: 'TCP', port: CLIENT_PORT[component] }];
  const exposure = exposureOf(part);
  const from = exposure === 'everyone' ? undefined : [...exposure.map((cidr) => ({ ipBlock: { cidr } })), ...peers];
  // A rule with an empty `from` would admit everyone.
  const ingress = [{ from: [{ podSelector: {} }] }, ...(from?.length === 0 ? [] : [{ from, ports }])];
  const policy = {
    apiVersion: 'networking.k8s.io/v1',
    kind: 'NetworkPolicy',
    metadata: { name: `${setName(cluster, component)}-lullplane`, namespace, labels },
    spec: { podSelector: { matchLabels: labels }, policyTypes: ['Ingress'], ingress },
  };
  return policy;
}

function exposureOf({ component, spec: { master } }: Part): string[] | 'everyone' {
  const { type = 'ClusterIP', loadBalancerSourceRanges: ranges = [] } = master.service ?? {};
  if (component !== MASTER || type === 'ClusterIP') return [];
  // Under any other traffic policy, clients arrive with the address of some node.
  return type === 'LoadBalancer' && ranges.length > 0 && trafficPolicyOf(master) === 'Local' ? ranges : 'everyone';
}
