import { expect, test } from 'vitest';
import { check, formatProblem } from '../../../lib/api/problems.ts';
import { Settings, Spec } from '../../../lib/kinds/service-group/schema.ts';
import { validateGroup } from '../../../lib/kinds/service-group/validate.ts';
import { group, ports, service } from '../../scenario/service-group/fixtures.ts';

function problemsOf(manifest, before?) {
  const { value: spec, problems } = check(Spec, manifest.spec, ['spec']);
  const context: any = {
    previous: before && { ...before, spec: Spec.parse(before.spec) },
    cluster: { settings: Settings.parse({ cpuNumQuota: 2 }) },
  };
  return (problems ?? validateGroup({ ...manifest, spec }, context)).map(formatProblem).join('\n');
}
const stateful = { mode: 'Stateful' };
const shared = { projectNamespace: 'project' };
const binds = [{ hostPath: 'data', containerPath: '/data' }];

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
    'b would move from ordinal 0 to 1',
    group([service('b', { binds })], stateful),
    group([service('a', { binds }), service('b')], stateful),
  ],
  [
    'the claims of StatefulSet shop cannot be changed',
    group([service('a')], stateful),
    group([service('a', { binds })], stateful),
  ],
])('refuses a change: %s', (message, before, after) => expect(problemsOf(after, before)).toContain(message));

test('accepts a new last member', () => {
  expect(
    problemsOf(group([service('a', { binds }), service('b')], stateful), group([service('a', { binds })], stateful)),
  ).toBe('');
});

test.each([{ cpuNumQuota: -2 }, { overcommit: { DEV: { cpu: 0.5 } } }])('refuses the settings %j', (settings) => {
  expect(Settings.safeParse(settings).success).toBe(false);
});
