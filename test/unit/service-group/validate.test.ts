import { expect, test } from 'vitest';
import { serviceGroup } from '../../../lib/kinds/service-group/definition.ts';
import { Settings, Spec } from '../../../lib/kinds/service-group/schema.ts';
import { binds, group, ports, service } from '../../scenario/service-group/fixtures.ts';
import { problemsOf } from './helpers.ts';

const stateful = { mode: 'Stateful' };
const shared = { projectNamespace: 'project' };
const member = (name, fields = {}) => service(name, { image: 'db:1', binds, ...fields });
const set = (...members) => group(members, stateful);

test.each([
  [
    'cycle: b -> c -> b',
    group([service('a', { depends: ['b'] }), service('b', { depends: ['c'] }), service('c', { depends: ['b'] })]),
  ],
  [
    'depends[0]: unknown service "apj"; did you mean "api"?',
    group([service('api'), service('web', { depends: ['apj'] })]),
  ],
  ['the service "a" occurs twice', group([service('a'), service('a')])],
  ['is over 63 characters', group([service('a'.repeat(60))], shared)],
  ['must begin with a letter', group([service('1st', { ports })])],
  ['the Service "a-shop" occurs twice', group([service('a', { ports }), service('a-shop', { ports })], shared)],
  ['gives the namespace name "services--a.b"', group([service('a')], {}, { name: 'a.b' })],
  [
    'binds[0].hostPath: gives the claim name "a-x/y"',
    group([service('a', { binds: [{ hostPath: 'x/y', containerPath: '/d' }] })]),
  ],
  ['spec.type: must not contain "--"', group([service('a')], { type: 'a--b' })],
  ['cpu: must be at least 0.1', group([service('a', { resources: { cpu: 0.05, mem: 1 } })])],
  ["cpu: 4 cores exceed the Cluster's", group([service('a', { resources: { cpu: 4, mem: 4096 } })], stateful)],
  ['projectNamespace: needs the mode Stateless', group([service('a')], { ...stateful, ...shared })],
  ['services[1].image: differs from that of a', set(member('a'), member('b', { image: 'blog:1' }))],
  ['services[1].resources: differs', set(member('a'), member('b', { resources: { cpu: 1, mem: 1 } }))],
  ['services[1].binds: differs', set(member('a', { binds: undefined }), member('b'))],
  ['services[1].cmd: differs', set(member('a'), member('b', { cmd: 'replica' }))],
  ['services[1].ports: differs', set(member('a', { ports }), member('b', { ports: [] }))],
  [
    'https protects only TCP ports',
    group([
      service('a', { ports: [{ port: 53, protocol: 'UDP' }], meshEnable: true, trafficSecurity: { mode: 'https' } }),
    ]),
  ],
  ['takes exactly redis and sentinel', group([service('redis')], { mode: 'Operator', operator: { name: 'redis' } })],
  [
    'keeps its password in the Secret "mysql-root-password"',
    group([{ name: 'mysql', resources: { cpu: 1, mem: 512 }, imagePullSecrets: [{ name: 'mysql-root-password' }] }], {
      mode: 'Operator',
      operator: { name: 'mysql', version: '8', passwordSecretRef: { name: 's', key: 'k' } },
    }),
  ],
])('refuses a group: %s', (message, manifest) => expect(problemsOf(manifest)).toContain(message));

test.each([
  ['spec.projectNamespace: cannot be changed', group([service('a')]), group([service('a')], shared)],
  [
    'b would move from the pod shop-0 to shop-1, and lose its data',
    group([service('b', { binds })], stateful),
    group([service('a', { binds }), service('b')], stateful),
  ],
  [
    'c would become the pod shop-1, and get the data of b',
    set(member('a'), member('b')),
    set(member('a'), member('c')),
  ],
  [
    'a would become the pod y-0, and get the data of b',
    set(member('a', { groupId: 'x' }), member('b', { groupId: 'y' })),
    set(member('a', { groupId: 'y' }), member('b', { groupId: 'x' })),
  ],
  ['a would move from the pod x-0 to y-0', set(member('a', { groupId: 'x' })), set(member('a', { groupId: 'y' }))],
  ['image: differs', set(member('a'), member('b', { image: 'x' })), set(member('a'), member('b', { image: 'y' }))],
  [
    'the claims of StatefulSet shop cannot be changed',
    group([service('a')], stateful),
    group([service('a', { binds })], stateful),
  ],
])('refuses a change: %s', (message, before, after) => expect(problemsOf(after, before)).toContain(message));

const differing = [member('a'), member('b', { image: 'blog:1' })];
test.each([
  ['a new last member', set(member('a')), set(member('a'), member('b', { binds: undefined, hosts: [] }))],
  ['the loss of the last member', set(member('a'), member('b')), set(member('a'))],
  ['another member where there is no data', set(member('a', { binds: [] })), set(member('b', { binds: [] }))],
  ['a member beside stored ones that differ', set(...differing), set(...differing, member('c'))],
])('accepts %s', (_case, before, after) => expect(problemsOf(after, before)).toBe(''));

test('Ingress hosts are declared, to be held against those of other tenants', () => {
  const manifest = group([service('a'), service('b', { ports, ingress: { hosts: ['*.example.com'] } })]);
  expect(serviceGroup.reach?.({ ...manifest, spec: Spec.parse(manifest.spec) }, {} as any).hosts).toEqual([
    { path: 'spec.services[1].ingress.hosts[0]', value: '*.example.com' },
  ]);
});

test.each([{ cpuNumQuota: -2 }, { overcommit: { DEV: { cpu: 0.5 } } }])('refuses the settings %j', (settings) => {
  expect(Settings.safeParse(settings).success).toBe(false);
});
