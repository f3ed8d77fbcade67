import type { ClusterSpec } from '../../api/cluster.ts';
import { callGoogle, type GoogleIdentity, googleToken } from '../../cloud/google.ts';
import type { SignIn } from '../../kube/connection.ts';

const RENEW_BEFORE_MS = 5 * 60_000;

interface GkeCluster {
  endpoint?: string;
  masterAuth?: { clusterCaCertificate?: string };
  controlPlaneEndpointsConfig?: { dnsEndpointConfig?: { endpoint?: string } };
}

export async function signInToGke(
  gke: NonNullable<ClusterSpec['connection']['gke']>,
  identity: GoogleIdentity,
): Promise<SignIn> {
  const { token, expiresAt } = await googleToken(identity, { fresh: true });
  const path = `/v1/projects/${gke.project}/locations/${gke.location}/clusters/${gke.name}`;
  const found = await callGoogle<GkeCluster>(identity, { service: 'container', path });
  const host = gke.dnsEndpoint ? found.controlPlaneEndpointsConfig?.dnsEndpointConfig?.endpoint : found.endpoint;
  if (!host) throw new Error(`GKE cluster ${gke.name} has no ${gke.dnsEndpoint ? 'DNS' : 'IP'} endpoint`);
  // The DNS endpoint serves a publicly trusted certificate, not one from the cluster's CA.
  const caData = gke.dnsEndpoint ? undefined : found.masterAuth?.clusterCaCertificate;
  return {
    cluster: { server: `https://${host}`, caData, skipTLSVerify: false },
    user: { token },
    expiresAt: expiresAt - RENEW_BEFORE_MS,
  };
}
