import { expect, test } from 'vitest';
import { hasSamples, sample } from '../../harness/samples.ts';
import { application, binds, group, ports, service } from '../../scenario/service-group/fixtures.ts';
import { mainOf, problemsOf, render } from './helpers.ts';

const one = (fields, spec = {}) => group([service('web', fields)], spec);
const passwordSecretRef = { name: 's', key: 'k' };
const mysql = (fields, operator = {}) =>
  group(
    [service('mysql', { image: undefined, ...fields })].map((each) => JSON.parse(JSON.stringify(each))),
    {
      mode: 'Operator',
      operator: { name: 'mysql', version: '8', passwordSecretRef, ...operator },
    },
  );
const probe = { tcpSocket: { port: 80 } };
const claim = (fields = {}) => [{ name: 'data', mountPath: '/data', size: '20Gi', ...fields }];

/** Release 4410861 accepted each of these, and then did something else. */
const onceAccepted: [string, any][] = [
  ['duration: 30 is below the least of 420', one({ healthCheck: { http: { port: 80, duration: 30 } } })],
  ['exec.duration: 419 is below', one({ healthCheck: { exec: { cmd: 'true', duration: 419 } } })],
  ['exec: has no effect beside http', one({ healthCheck: { http: { port: 80 }, exec: { cmd: 'true' } } })],
  ['scale: has no effect, as there is one pod on each node', one({ workload: 'PerNode', scale: 3 })],
  ['scale: has no effect', one({ scale: 3 }, { mode: 'Operator', operator: { name: 'daemonset' } })],
  ['spec.type: only names', one({}, { type: 'addons', projectNamespace: 'project' })],
  ['serviceDiscoveryMode: needs the mode Stateless', one({}, { mode: 'Stateful', serviceDiscoveryMode: 'GLOBAL' })],
  ['cpuSubscribeRatio: 1 does not override', one({}, { workspace: 'DEV', cpuSubscribeRatio: 1 })],
  ['protocol: would be TCP', one({ ports: [{ port: 80, protocol: 'SCTP' }] })],
  [
    "ingress: must lead to one of the service's TCP",
    one({ ports: [{ port: 53, protocol: 'UDP' }], ingress: { hosts: ['a.test'] } }),
  ],
  ['env: the variables use each other in a cycle: A -> B -> A', one({ env: { A: '$(B)', B: '$(A)' } })],
  [
    'init[0].env: the variables use each other in a cycle: A -> A',
    one({ init: [service('i', { env: { A: '$(A)' } })] }),
  ],
  ['KubeDB takes 1 server, or 3 to 9, and not 2', mysql({ scale: 2 })],
  ['KubeDB takes 1 server, or 3 to 9, and not 10', mysql({ scale: 10 })],
];

test.each(onceAccepted)('a new group is refused, and a stored one is not: %s', (message, manifest) => {
  expect(problemsOf(manifest)).toContain(message);
  expect(problemsOf(manifest, manifest)).toBe('');
});

test('a stored group with such a value can be scaled, but cannot get another', () => {
  const lasting = (duration, scale) => one({ scale, healthCheck: { http: { port: 80, duration } } });
  expect(problemsOf(lasting(30, 5), lasting(30, 1))).toBe('');
  expect(problemsOf(lasting(60, 1), lasting(30, 1))).toContain('60 is below');
});

test.each([
  ['schedule: is required for a CronJob', one({ workload: 'CronJob' })],
  ['schedule: must be five cron fields', one({ workload: 'CronJob', schedule: '0 0 2 * * *' })],
  ['schedule: must be five cron fields', one({ workload: 'CronJob', schedule: '0 25 * * *' })],
  ['schedule: must be five cron fields', one({ workload: 'CronJob', schedule: '0 2 L * *' })],
  ['schedule: needs the workload CronJob', one({ schedule: '@daily' })],
  ['ports: needs the workload Replicated', one({ workload: 'Job', ports })],
  ['scale: has no effect beside autoscaling', one({ scale: 3, autoscaling: { min: 1, max: 2 } })],
  ['autoscaling.max: must be at least min', one({ autoscaling: { min: 3, max: 2 } })],
  ['needs a request for cpu', one({ autoscaling: { min: 1, max: 2 }, resources: { requests: { memory: '1Gi' } } })],
  ['cmd: cannot go with command', one({ cmd: 'a', command: ['b'] })],
  [
    'healthCheck: has no effect beside both',
    one({ healthCheck: { http: { port: 80 } }, livenessProbe: probe, readinessProbe: probe }),
  ],
  ['labels: "app" is set by Lullplane', one({ labels: { app: 'other' } })],
  [
    'defaults.podPatch.metadata.labels: "app"',
    one({}, { defaults: { podPatch: { metadata: { labels: { app: null } } } } }),
  ],
  [
    'externalService.annotations: "lullplane.io/share" is set by Lullplane',
    one({ ports, externalService: { type: 'NodePort', annotations: { 'lullplane.io/share': '{}' } } }),
  ],
  ['strategy: must be Recreate', one({ volumes: claim(), strategy: { type: 'RollingUpdate' } })],
  ['mem: must be at least 1Mi, and have a unit', one({ resources: { cpu: 1, mem: '512' } })],
  ['mem: must be at least 1Mi', one({ resources: { cpu: 1, mem: '512m' } })],
  ['cpu: must be whole millicores from 100m', one({ resources: { cpu: '50m', mem: 64 } })],
  ['resources.cpu: is required', one({ resources: { mem: 64 } })],
  ['env.V: must be', one({ env: { V: 1.1 } })],
  ['volumes[0]: needs exactly one of', one({ volumes: claim({ emptyDir: {} }) })],
  ['the mount path "/data" occurs twice', one({ volumes: claim(), files: { '/data': '' } })],
  ['the claim "web-data" occurs twice', one({ volumes: claim({ mountPath: '/x' }), binds })],
  ['needs a serviceAccountName', one({ serviceAccountAnnotations: {} })],
  ['workload: needs the mode Stateless', one({ workload: 'Job' }, { mode: 'Stateful' })],
  ['livenessProbe: is not used by the operator mysql', mysql({ livenessProbe: probe })],
  ['Job name', group([service('a'.repeat(55), { workload: 'Job' })])],
])('refuses a field: %s', (message, manifest) => expect(problemsOf(manifest)).toContain(message));

test.each([
  ['cannot shrink from 20Gi to 19Gi', one({ volumes: claim() }), one({ volumes: claim({ size: '19Gi' }) })],
  ['cannot shrink from 10Gi to 1Gi', one({ binds }), one({ volumes: claim({ size: '1Gi' }) })],
  [
    'accessModes: cannot be changed',
    one({ volumes: claim() }),
    one({ volumes: claim({ accessModes: ['ReadWriteMany'] }) }),
  ],
  ['would get new, empty claims', one({ binds }), one({ binds, workload: 'Stateful' })],
  ['cannot be changed from []', one({ workload: 'Stateful' }), one({ workload: 'Stateful', volumes: claim() })],
  ['passwordSecretRef: cannot be changed', mysql({}), mysql({}, { passwordSecretRef: { name: 'new', key: 'k' } })],
])('refuses a change: %s', (message, before, after) => expect(problemsOf(after, before)).toContain(message));

test.each([
  ['the example application', application(), undefined],
  ['a bind that becomes a larger volume', one({ volumes: claim() }), one({ binds })],
  ['named days and steps', one({ workload: 'CronJob', schedule: '5/15 * * JAN mon-fri' }), undefined],
  [
    "a stateful member's copy of a generated variable",
    one({ env: { POD_IP: '$(POD_IP)' } }, { mode: 'Stateful' }),
    undefined,
  ],
  ['an escaped reference', one({ env: { A: '$$(B)', B: '$(A)' } }), undefined],
  [
    'a variable that extends one from envFrom',
    one({ env: { A: '$(A):x' }, envFrom: [{ secretRef: { name: 's' } }] }),
    undefined,
  ],
])('accepts %s', (_case, manifest, before) => expect(problemsOf(manifest, before)).toBe(''));

const variablesOf = (manifest) => mainOf(render(manifest)).env.filter(({ name }) => !/^(IS|POD|HOST|SELF)_/.test(name));
const namesOf = (manifest) => variablesOf(manifest).map(({ name }) => name);

test.each([
  ['after those that they use', { A: '$(C)$(B)', B: '$(C)', C: 'x', D: 'y' }, 'CBAD'],
  ['alphabetically where that is enough', { C: '$(A)', A: 'x', B: '$$(C) $(UNKNOWN)' }, 'ABC'],
  ['alphabetically in a stored cycle, so that no pod restarts', { A: '$(B)', B: '$(A)' }, 'AB'],
])('variables come %s', (_case, env, order) => expect(namesOf(one({ env })).join('')).toBe(order));

test('a long chain of variables is ordered', () => {
  const env = Object.fromEntries(Array.from({ length: 8000 }, (_, at) => [`V${at}`, `$(V${at + 1})`]));
  expect(namesOf(one({ env })).slice(0, 2)).toEqual(['V7999', 'V7998']);
});

test.skipIf(!hasSamples)('the password comes before the URL that holds it', () => {
  expect(namesOf(sample('production/variable-order.yaml'))).toEqual(['DB_PASSWORD', 'DATABASE_URL']);
});

test("a stateful member's references follow its numbered variables", () => {
  expect(variablesOf(one({ env: { A: '$(B)@$(POD_IP)', B: 'x' } }, { mode: 'Stateful' }))).toEqual([
    { name: 'N0_B', value: 'x' },
    { name: 'N0_A', value: '$(N0_B)@$(POD_IP)' },
  ]);
});
