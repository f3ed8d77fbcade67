// Annotations that give a pod or an Ingress powers outside its namespace.
import { isRecord } from '../api/values.ts';
import { matchesAny } from '../kit/patterns.ts';

/** Each makes a webhook or an agent hand the pod that cloud identity. */
const ROLE_ANNOTATIONS = new Set([
  'eks.amazonaws.com/role-arn',
  'iam.amazonaws.com/role',
  'iam.gke.io/gcp-service-account',
  'azure.workload.identity/client-id',
]);

/** With these, Istio's injector adds any volume to the pod, or runs a container with more rights than a pod may ask for. */
export const INJECTOR_ANNOTATIONS = [
  ['sidecar.istio.io/userVolume', 'allowHostPath'],
  ['sidecar.istio.io/proxyImage', 'allowPrivileged'],
  ['sidecar.istio.io/enableCoreDump', 'allowPrivileged'],
  ['proxy.istio.io/overrides', 'allowPrivileged'],
] as const;

const under = (prefix: string, names: string) => names.split(/\s+/).map((name) => `${prefix}${name}`);

/** They tune only the object's own traffic. Others can add configuration, hosts or routes to a shared controller. */
const HARMLESS = [
  ...under('', 'lullplane.io/* meta.helm.sh/* kubernetes.io/tls-acme kubernetes.io/ingress.class'),
  'kubernetes.io/ingress.allow-http',
  'networking.gke.io/load-balancer-type',
  ...under('cert-manager.io/', 'issuer cluster-issuer issuer-kind issuer-group duration renew-before private-key-*'),
  ...under(
    'nginx.ingress.kubernetes.io/',
    `ssl-redirect force-ssl-redirect backend-protocol proxy-body-size proxy-*-timeout proxy-buffering proxy-buffer-size
     enable-cors cors-* limit-rps limit-rpm limit-connections whitelist-source-range allowlist-source-range affinity`,
  ),
  ...under('alb.ingress.kubernetes.io/', 'scheme target-type listen-ports ssl-redirect backend-protocol healthcheck-*'),
  ...under('service.beta.kubernetes.io/aws-load-balancer-', 'type scheme internal nlb-target-type'),
  ...under('traefik.ingress.kubernetes.io/router.', 'entrypoints tls'),
];

export const isHarmlessAnnotation = (key: string): boolean => matchesAny(HARMLESS, key);

export const rolesNamedBy = (annotations: unknown): string[] =>
  Object.entries(isRecord(annotations) ? annotations : {}).flatMap(([key, role]) =>
    ROLE_ANNOTATIONS.has(key) && typeof role === 'string' ? role : [],
  );

/** The roles that annotations name, at any depth. */
export function rolesIn(value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([field, inner]) =>
    field === 'annotations' ? rolesNamedBy(inner) : rolesIn(inner),
  );
}

/** The annotations' keys, if `value` is an Ingress. */
export function ingressAnnotationsOf(value: unknown): string[] {
  const annotations =
    isRecord(value) && value.kind === 'Ingress' && isRecord(value.metadata) && value.metadata.annotations;
  return isRecord(annotations) ? Object.keys(annotations) : [];
}
