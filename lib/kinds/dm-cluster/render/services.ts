import type { V1Service } from '@kubernetes/client-node';
import type { Rendered } from '../../../kit/index.ts';
import { CLIENT_PORT, componentLabels, MASTER, PEER_PORT, peerService, setName } from '../names.ts';
import type { Part } from './pod-template.ts';

const USED_BY = 'app.kubernetes.io/used-by';

const portOf = (name: string, port: number) => ({ name, port, targetPort: port, protocol: 'TCP' });

/** Source ranges mean something to a NetworkPolicy only if clients keep their addresses. */
export function trafficPolicyOf({ service = {} }: Part['spec']['master']): string | undefined {
  const isRestricted = service.type === 'LoadBalancer' && service.loadBalancerSourceRanges?.length;
  return service.externalTrafficPolicy ?? (isRestricted ? 'Local' : undefined);
}

/** Fields that the server allocates are left out, and so stay as they are. */
export function renderServices({ cluster, namespace, component, spec }: Part): Rendered<V1Service>[] {
  const selector = componentLabels(cluster, component);
  const common = { selector, ipFamilyPolicy: spec.preferIPv6 ? 'PreferDualStack' : undefined };
  const isMaster = component === MASTER;
  const headless = {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: {
      name: peerService(cluster, component),
      namespace,
      labels: { ...selector, ...(isMaster && { [USED_BY]: 'peer' }) },
    },
    spec: {
      ...common,
      clusterIP: 'None',
      publishNotReadyAddresses: true,
      ports: [isMaster ? portOf('dm-master-peer', PEER_PORT) : portOf(component, CLIENT_PORT[component])],
    },
  };
  if (!isMaster) return [headless];

  const { type = 'ClusterIP', labels, annotations, portName = MASTER, ...given } = spec.master.service ?? {};
  const isExternal = type !== 'ClusterIP';
  const { loadBalancerIP, loadBalancerSourceRanges, loadBalancerClass } = given;
  const client = {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: {
      name: setName(cluster, MASTER),
      namespace,
      labels: { ...labels, ...selector, [USED_BY]: 'end-user' },
      annotations,
    },
    spec: {
      ...common,
      type,
      clusterIP: given.clusterIP || undefined,
      ports: [
        { ...portOf(portName, CLIENT_PORT[MASTER]), nodePort: (isExternal && given.masterNodePort) || undefined },
      ],
      externalTrafficPolicy: isExternal ? trafficPolicyOf(spec.master) : undefined,
      ...(type === 'LoadBalancer' && { loadBalancerIP, loadBalancerSourceRanges, loadBalancerClass }),
    },
  };
  return [client, headless];
}
