import { expect, test } from 'vitest';
import { PodPolicy } from '../../../lib/api/cluster.ts';
import { accessProblems } from '../../../lib/cluster/access.ts';
import { podPolicyViolations } from '../../../lib/cluster/pod-policy.ts';

const ROLE = 'arn:aws:iam::111122223333:role/shop-api';
const SNIPPET = 'nginx.ingress.kubernetes.io/server-snippet';
const account = { kind: 'ServiceAccount', metadata: { annotations: { 'eks.amazonaws.com/role-arn': ROLE } } };
const ingress = (key) => ({ kind: 'Ingress', metadata: { annotations: { [key]: 'x' } } });
const balancer = { kind: 'Service', spec: { type: 'LoadBalancer' } };

test.each([
  ['a role by default', {}, account, 'podPolicy.podRoles'],
  ['a listed role', { podRoles: ['*:role/shop-*'] }, account, undefined],
  [
    "kube2iam's role in a template",
    {},
    { template: { metadata: { annotations: { 'iam.amazonaws.com/role': 'r' } } } },
    'role "r"',
  ],
  ['an issuer', {}, ingress('cert-manager.io/cluster-issuer'), undefined],
  ['a snippet by default', {}, ingress(SNIPPET), 'podPolicy.ingressAnnotations'],
  ['a listed snippet', { ingressAnnotations: ['nginx.*'] }, ingress(SNIPPET), undefined],
  ['an issuer beside a list', { ingressAnnotations: [] }, ingress('cert-manager.io/issuer'), undefined],
  ['a load balancer by default', {}, balancer, undefined],
  ['a forbidden load balancer', { allowExternalServices: false }, balancer, 'allowExternalServices'],
])('the pod policy judges %s', (_case, policy, object, refusal) => {
  const found = podPolicyViolations(PodPolicy.parse(policy), object);
  expect(found.map(({ message }) => message.includes(refusal ?? ''))).toEqual(refusal ? [true] : []);
});

test.each([
  [{}, []],
  [{ podRoles: ['*/shop-*'], ingressAnnotations: [SNIPPET] }, []],
  [{ podRoles: ['*/billing-*'], ingressAnnotations: [] }, ['account', 'snippet']],
])('the access rule %j refuses %j', (rule, refused) => {
  const used = { account, snippet: ingress(SNIPPET), issuer: ingress('cert-manager.io/issuer') };
  const pods = Object.entries(used).map(([path, value]) => ({ path, value }));
  const cluster: any = { name: 'c', spec: { access: [rule] } };
  const problems = accessProblems(cluster, 'S', { kind: 'ServiceGroup', namespace: 'shop' }, { pods });
  expect(problems.map(({ path }) => path)).toEqual(refused);
});
