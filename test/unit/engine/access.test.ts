import { expect, test } from 'vitest';
import { PodPolicy } from '../../../lib/api/cluster.ts';
import { accessProblems } from '../../../lib/cluster/access.ts';
import { parseKubeconfig } from '../../../lib/cluster/kubeconfig.ts';
import { podPolicyViolations } from '../../../lib/cluster/pod-policy.ts';

const access = [
  {
    senders: ['AROASHOP'],
    namespaces: ['shop-*'],
    kinds: ['Import'],
    sourceRoles: ['arn:*:role/shop-*'],
    sourceEndpoints: ['https://*.shop.example'],
  },
  { senders: ['AROASHOP'], namespaces: ['scratch'] },
  { senders: ['AROAOPS:deploy-*'], namespaces: ['*', 'kube-system'] },
];
const one = (value) => [{ path: 'field', value }];

test.each([
  ['any session of a listed role', 'AROASHOP:ci', 'shop-eu', {}, true],
  ['an unlisted sender', 'AROAOTHER:AROASHOP', 'shop-eu', {}, false],
  ['a listed session', 'AROAOPS:deploy-7', 'kube-system', {}, true],
  ['another session of that role', 'AROAOPS:laptop', 'default', {}, false],
  ["Kubernetes' own namespace through a wildcard", 'AROAOPS:deploy-7', 'kube-public', {}, false],
  ['a namespace that a spec writes to', 'AROASHOP:ci', 'shop-eu', { namespaces: one('billing') }, false],
  ['a listed role', 'AROASHOP:ci', 'shop-eu', { sourceRoles: one('arn:aws:iam::1:role/shop-dumps') }, true],
  ["another tenant's role", 'AROASHOP:ci', 'shop-eu', { sourceRoles: one('arn:aws:iam::1:role/billing') }, false],
  [
    'the role of one rule with the namespace of another',
    'AROASHOP:ci',
    'scratch',
    { sourceRoles: one('arn:aws:iam::1:role/shop-dumps') },
    false,
  ],
  ['a listed endpoint', 'AROASHOP:ci', 'shop-eu', { sourceEndpoints: one('https://minio.shop.example/') }, true],
  [
    'a listed name in the path of another host',
    'AROASHOP:ci',
    'shop-eu',
    { sourceEndpoints: one('https://other.example/.shop.example') },
    false,
  ],
  [
    'a listed name as the user of another host',
    'AROASHOP:ci',
    'shop-eu',
    { sourceEndpoints: one('https://a.shop.example@other.example') },
    false,
  ],
])('access: %s', (_case, sender, namespace, reach, isAllowed) => {
  const cluster: any = { name: 'prod', spec: { access } };
  expect(
    accessProblems(cluster, sender, { cluster: 'prod', kind: 'Import', namespace, name: 'orders' }, reach).length === 0,
  ).toBe(isAllowed);
});

test.each([
  [{ volumes: [{ hostPath: { path: '/' } }] }, { allowHostPath: true }],
  [{ spec: { nodeSets: [{ podTemplate: { spec: { hostPID: true } } }] } }, { allowHostNetwork: true }],
  [{ containers: [{ ports: [{ hostPort: 80 }] }] }, { allowHostNetwork: true }],
  [{ initContainers: [{ securityContext: { privileged: true } }] }, { allowPrivileged: true }],
  [{ containers: [{ securityContext: { capabilities: { add: ['SYS_ADMIN'] } } }] }, { allowPrivileged: true }],
  [{ serviceAccountName: 'admin' }, { serviceAccounts: ['adm*'] }],
  [{ priorityClassName: 'system-node-critical' }, { priorityClasses: ['system-node-*'] }],
  [{ tolerations: [{ key: 'node-role.kubernetes.io/control-plane' }] }, { allowControlPlane: true }],
  [{ nodeSelector: { 'node-role.kubernetes.io/master': '' } }, { allowControlPlane: true }],
  [{ matchExpressions: [{ key: 'node-role.kubernetes.io/master', operator: 'Exists' }] }, { allowControlPlane: true }],
  [{ nodeName: 'control-1' }, { allowControlPlane: true }],
  [{ service: { externalIPs: ['192.0.2.1'] } }, { externalIPs: ['192.0.2.*'] }],
  [{ volumes: [{ awsElasticBlockStore: { volumeID: 'vol-1' } }] }, { allowHostPath: true }],
  [{ securityContext: { seccompProfile: { type: 'Unconfined' } } }, { allowPrivileged: true }],
  [{ annotations: { 'container.apparmor.security.beta.kubernetes.io/a': 'unconfined' } }, { allowPrivileged: true }],
  [{ securityContext: { seLinuxOptions: { type: 'spc_t' } } }, { allowPrivileged: true }],
  [{ securityContext: { procMount: 'Unmasked' } }, { allowPrivileged: true }],
  [
    { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ namespaceSelector: {} }] } },
    { allowPrivileged: true },
  ],
  [{ volumes: [{ nfs: { server: 'files.test', path: '/' } }] }, { allowHostPath: true }],
  [{ volumes: [{ gitRepo: { repository: 'r' } }] }, { allowHostPath: true }],
  [{ annotations: { 'sidecar.istio.io/userVolume': '{}' } }, { allowHostPath: true }],
  [{ annotations: { 'sidecar.istio.io/proxyImage': 'mine' } }, { allowPrivileged: true }],
  [{ sysctls: [{ name: 'kernel.msgmax' }, { name: 'net.ipv4.tcp_syncookies' }] }, { allowPrivileged: true }],
  [{ livenessProbe: { httpGet: { host: 'other.test', port: 80 } } }, { allowHostNetwork: true }],
])('the pod policy refuses %j until it has %j', (pod, allowance) => {
  expect(podPolicyViolations(PodPolicy.parse({}), pod)).toHaveLength(1);
  expect(podPolicyViolations(PodPolicy.parse(allowance), pod)).toEqual([]);
});

test.each([
  [{ priorityClassName: 'batch-low' }, { priorityClasses: ['web'] }],
  [{ runtimeClassName: 'gvisor' }, { runtimeClasses: [] }],
])('the pod policy takes %j until a list narrows it', (pod, list) => {
  expect(podPolicyViolations(PodPolicy.parse({}), pod)).toEqual([]);
  expect(podPolicyViolations(PodPolicy.parse(list), pod)).toMatchObject([{ byDefault: false }]);
});

test('a Cluster that says that its control plane takes no pods refuses a toleration of every taint', () => {
  const tolerating = (effect) => ({ tolerations: [{ operator: 'Exists', effect }] });
  const policy = PodPolicy.parse({ allowControlPlane: false });
  expect(
    [undefined, 'NoSchedule', 'NoExecute'].map((effect) => podPolicyViolations(policy, tolerating(effect)).length),
  ).toEqual([1, 1, 0]);
});

test('the pod policy takes what harms nobody', () => {
  const pod = {
    serviceAccountName: 'default',
    tolerations: [{ operator: 'Exists' }, { key: 'dedicated' }],
    matchExpressions: [{ key: 'node-role.kubernetes.io/control-plane', operator: 'DoesNotExist' }],
    podAntiAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: [{ namespaces: ['own'] }, { namespaces: [] }, {}],
    },
    securityContext: { seccompProfile: { type: 'RuntimeDefault' }, seLinuxOptions: { level: 's0:c1' } },
    labels: { nodeName: 'a', hostPort: '80' },
  };
  expect(podPolicyViolations({ ...PodPolicy.parse({}), namespace: 'own' }, pod)).toEqual([]);
});

const kubeconfig = (user, cluster = 'server: https://127.0.0.1:1') => `
contexts: [{name: c, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {${cluster}}}]
users: [{name: u, user: {${user}}}]`;

test.each([
  [kubeconfig('exec: {command: aws}'), 'runs a command'],
  [kubeconfig('auth-provider: {name: gcp}'), 'runs a command'],
  [kubeconfig('tokenFile: token.txt'), 'reads a file'],
  [kubeconfig('"token\\x2Dfile": token.txt'), 'reads a file'],
  [kubeconfig('client-key: key.pem'), 'reads a file'],
  [kubeconfig('token: t', 'server: "https://127.0.0.1:1", certificate-authority: ca.pem'), 'reads a file'],
  [kubeconfig('token: t', 'server: "http://127.0.0.1:1"'), 'https://'],
  ['token: [secret', /^it is not a kubeconfig with clusters, users and contexts$/],
])('kubeconfig %# is refused', (text, cause) => {
  expect(() => parseKubeconfig(text)).toThrow(cause);
});
