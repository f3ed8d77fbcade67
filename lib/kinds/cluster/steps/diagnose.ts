// What `lullplane doctor` learns about a cluster, seen from where the functions run.
import pMap from 'p-map';
import type { Finding } from '../../../api/answers.ts';
import { rethrowBug } from '../../../api/bugs.ts';
import type { ClusterSpec } from '../../../api/cluster.ts';
import { ClusterUnreachable } from '../../../api/errors.ts';
import { messageOf, plural } from '../../../api/values.ts';
import { contestedHosts } from '../../../cluster/hosts.ts';
import { type Permission, permissionsOf, rulesBySettings, rulesOf } from '../../../cluster/rbac.ts';
import type { KindDefinition } from '../../../kit/kind.ts';
import { matchesAny } from '../../../kit/patterns.ts';
import type { Surroundings } from '../../../kit/step.ts';
import { Pods } from '../../../kube/builtin.ts';
import { hasStatus, unlessForbidden } from '../../../kube/errors.ts';
import type { Kube } from '../../../kube/kube.ts';

type Here = Pick<Surroundings<KindDefinition>, 'kube' | 'pods' | 'cluster'>;

const MAX_NAMESPACES = 10;

export async function diagnose(kinds: readonly KindDefinition[], here: Here): Promise<Finding[]> {
  const { spec } = here.cluster;
  let version: string;
  try {
    ({ gitVersion: version } = await here.kube.json<{ gitVersion: string }>({ path: '/version' }));
  } catch (error) {
    if (!(error instanceof ClusterUnreachable)) throw error;
    return [{ check: 'reachable', result: 'failed', message: error.message, fix: connectionFix(spec) }];
  }
  const allowed = kinds.filter((kind) => !kind.checksAccess || isInAccess(spec, kind));
  const subject = await subjectFlag(here.kube, spec);
  const permissions = await pMap(allowed, (kind) => checkPermissions(here, kind, subject), { concurrency: 1 });
  return [
    { check: 'reachable', result: 'ok', message: `Kubernetes ${version}` },
    spec.access
      ? { check: 'access', result: 'ok', message: plural(spec.access.length, 'rule') }
      : {
          check: 'access',
          result: 'warning',
          message: "no rules: any producer may use any namespace but Kubernetes' own",
          fix: "if the stack has tenants, set this Cluster's spec.access",
        },
    ...permissions,
    ...(await checkHosts(here)),
    await checkWayToPods(here, kinds),
  ];
}

async function checkHosts({ kube, cluster }: Here): Promise<Finding[]> {
  const [check, contested] = ['Ingress hosts', cluster.spec.access && (await contestedHosts(kube))];
  if (!contested) return [];
  if (contested.length === 0) return [{ check, result: 'ok', message: 'none overlaps one of another namespace' }];
  const message = `${plural(contested.length, 'overlap')}: ${contested.slice(0, MAX_NAMESPACES).join('; ')}`;
  return [
    { check, result: 'warning', message, fix: 'if they belong to different tenants, change one host of each pair' },
  ];
}

const accessRulesFor = ({ access = [{}] }: ClusterSpec, { kind }: KindDefinition) =>
  access.filter(({ kinds = ['*'] }) => matchesAny(kinds, kind));

const isInAccess = (spec: ClusterSpec, kind: KindDefinition) => accessRulesFor(spec, kind).length > 0;

/** How `cluster rbac` names whoever the API server takes us for. Servers before 1.28 do not say. */
async function subjectFlag(kube: Kube, { connection }: ClusterSpec): Promise<string> {
  const review = await kube
    .json<{ status: { userInfo: { username: string; groups?: string[] } } }>({
      method: 'POST',
      path: '/apis/authentication.k8s.io/v1/selfsubjectreviews',
      body: {},
    })
    .catch((error: unknown) => {
      if (!hasStatus(error, 403, 404)) throw error;
    });
  const { username = '<its user>', groups = [] } = review?.status.userInfo ?? {};
  // An EKS user's name ends in a session's.
  if (connection.eks) return `--group ${groups.find((group) => !group.startsWith('system:')) ?? 'lullplane'}`;
  const [, namespace, name] = /^system:serviceaccount:([^:]+):(.+)$/.exec(username) ?? [];
  return name ? `--service-account ${namespace}/${name}` : `--user '${username}'`;
}

function connectionFix({ connection }: ClusterSpec): string {
  const route =
    "if its endpoint is private or admits only some addresses, deploy with subnetIds or set the Cluster's connection.proxyUrl";
  if (connection.eks)
    return `give the stack's access role (or connection.eks.roleArn) an EKS access entry and eks:DescribeCluster; ${route}`;
  if (connection.gke)
    return `let googleIdentity's pool trust the stack's access role, with container.clusters.get; ${route}`;
  return `check the kubeconfig in the secret; ${route}`;
}

/** The kind's namespaces, if `access` names every one in full. */
function namedNamespaces(spec: ClusterSpec, kind: KindDefinition): string[] | undefined {
  const patterns = accessRulesFor(spec, kind).flatMap(({ namespaces = ['*'] }) => namespaces);
  return patterns.length === 0 || patterns.some((pattern) => pattern.includes('*'))
    ? undefined
    : [...new Set(patterns)];
}

async function checkPermissions(
  { kube, cluster: { name, spec } }: Here,
  kind: KindDefinition,
  subject: string,
): Promise<Finding> {
  const named = namedNamespaces(spec, kind);
  const namespaces = named?.slice(0, MAX_NAMESPACES) ?? [undefined];
  const wanted = permissionsOf([...rulesOf(kind), ...rulesBySettings(kind, spec.settings)])
    .filter(({ verb }) => spec.watch || verb !== 'watch')
    .flatMap((permission) =>
      (permission.clusterWide ? [undefined] : namespaces).map((namespace) => ({ ...permission, namespace })),
    );
  const granted = await pMap(wanted, (permission) => isAllowed(kube, permission), { concurrency: 8 });
  const missing = wanted.filter((_, index) => !granted[index]);
  const check = `permissions for ${kind.kind}`;
  if (missing.length === 0) return { check, result: 'ok', message: `all ${wanted.length} granted` };
  const names = missing.map(
    ({ verb, resource, apiGroup, namespace }) =>
      `${verb} ${resource}${apiGroup && `.${apiGroup}`}${namespace ? ` in ${namespace}` : ''}`,
  );
  const flags = [
    `--kinds ${kind.kind}`,
    ...(kind.rbacFor ? [`--cluster ${name}`] : []),
    ...(named ? [`--namespaces ${named.join()}`] : []),
    subject,
  ];
  return {
    check,
    result: missing.every(({ optional }) => optional) || !isInAccess(spec, kind) ? 'warning' : 'failed',
    message: `cannot ${names.slice(0, 12).join(', ')}${names.length > 12 ? `, and ${names.length - 12} more` : ''}`,
    fix: `lullplane cluster rbac ${flags.join(' ')} | kubectl apply -f - # or name the kinds and namespaces in use in the Cluster's access`,
  };
}

async function isAllowed(
  kube: Kube,
  { apiGroup: group, resource: path, verb, name, namespace }: Permission & { namespace?: string },
): Promise<boolean> {
  const [resource, subresource] = path.split('/');
  const review = await kube.json<{ status: { allowed: boolean } }>({
    method: 'POST',
    path: '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
    body: { spec: { resourceAttributes: { group, resource, subresource, verb, name, namespace } } },
  });
  return review.status.allowed;
}

/** Only a real request shows a blocked route, so this asks one of the pods that Lullplane itself talks to. */
async function checkWayToPods({ kube, pods, cluster }: Here, kinds: readonly KindDefinition[]): Promise<Finding> {
  const check = 'way to pods';
  const callers = kinds.flatMap(({ kind, calledPods }) => (calledPods ? [{ kind, ...calledPods }] : []));
  const namespaces =
    cluster.spec.access?.flatMap((rule) => rule.namespaces ?? []).filter((name) => !name.includes('*')) ?? [];
  const places = callers.flatMap((caller) =>
    [undefined, ...namespaces.slice(0, MAX_NAMESPACES)].map((namespace) => ({ ...caller, namespace })),
  );
  const found = await pMap(places, async ({ namespace, labelSelector, port: portName }) => {
    const running = await unlessForbidden(
      kube.list(Pods, { namespace, labelSelector, fieldSelector: 'status.phase=Running' }),
    );
    return (running ?? []).map((each) => {
      const ports = each.spec?.containers[0]?.ports ?? [];
      return { pod: each, port: (ports.find(({ name }) => name === portName) ?? ports[0])?.containerPort };
    });
  });
  const { pod, port } = found.flat()[0] ?? {};
  if (!pod || !port)
    return {
      check,
      result: 'warning',
      message: `not tried: no pod of ${callers.map(({ kind }) => kind).join(' or ') || 'a kind that calls its pods'} is running`,
      fix: 'run doctor again while one is',
    };

  const routes =
    cluster.spec.connection.podAccess === 'auto'
      ? (['proxy', 'portForward'] as const)
      : [cluster.spec.connection.podAccess];
  const failures: string[] = [];
  for (const route of routes) {
    try {
      await pods.via(route, { ...pod.metadata, port }, { path: '/' });
      return { check, result: 'ok', message: `pod ${pod.metadata.name} answers by ${route}` };
    } catch (error) {
      rethrowBug(error);
      failures.push(`${route}: ${messageOf(error)}`);
    }
  }
  const fix =
    'grant pods/proxy and pods/portforward, and let the control plane reach the kubelets; a pod that demands TLS also fails this check';
  return { check, result: 'warning', message: `pod ${pod.metadata.name}: ${failures.join('; ')}`, fix };
}
