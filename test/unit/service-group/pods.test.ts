import { expect, test } from 'vitest';
import { DEAD_RETENTION_MS, deadInstances, podRecord } from '../../../lib/kinds/service-group/pod-records.ts';
import { deploymentRollout } from '../../../lib/kinds/service-group/readiness.ts';
import { serviceGroupActions } from '../../../lib/kinds/service-group/steps/actions.ts';
import { waitingForNamespace } from '../../../lib/kinds/service-group/steps/namespace.ts';
import { stuckMember } from '../../../lib/kinds/service-group/stuck-members.ts';
import { demandOf } from '../../../lib/kube/demand.ts';
import { group, service } from '../../scenario/service-group/fixtures.ts';

const NOW = Date.parse('2026-01-01T12:00:00Z');
const ago = (seconds) => new Date(NOW - seconds * 1000).toISOString();
const record = (container, status = {}) => {
  const containerStatuses = [
    { name: 'sidecar-x', ready: true, restartCount: 0 },
    { name: 'web', restartCount: 0, ...container },
  ];
  return podRecord(
    { metadata: { name: 'p', uid: 'u' }, status: { phase: 'Running', containerStatuses, ...status } } as any,
    'web',
    'web',
    NOW,
  );
};
const running = (seconds) => ({ state: { running: { startedAt: ago(seconds) } } });
const crashed = (reason) => ({
  state: { waiting: { reason: 'CrashLoopBackOff' } },
  lastState: { terminated: { exitCode: 1, reason, finishedAt: ago(9) } },
});
const failing = (type, seconds) => ({ conditions: [{ type, status: 'False', lastTransitionTime: ago(seconds) }] });

test.each([
  [undefined, record(running(5))],
  ['ProbeFailed', record(running(60))],
  ['ContainerCannotRun', record(crashed('StartError'))],
  ['CrashLoopBackOff', record(crashed('OOMKilled'))],
  [
    'ImagePullFailed',
    record({}, { initContainerStatuses: [{ restartCount: 0, state: { waiting: { reason: 'ErrImagePull' } } }] }),
  ],
])("a pod's trouble is %s", (reason, { trouble }) => expect(trouble?.reason).toBe(reason));

test.each([
  [[], record({ ...crashed('Error'), restartCount: 5 }, failing('Ready', 599))],
  [['Restarting', 'Unready'], record({ ...crashed('Error'), restartCount: 6 }, failing('Ready', 601))],
  [['Unscheduled'], record({}, failing('PodScheduled', 181))],
])("a pod's warnings are %j", (wanted, { warnings }) => expect(warnings).toEqual(wanted));

test('a run dies once, with its exit code or 255, and is kept for seven days', () => {
  const [first, ended, second] = [
    record(running(60)),
    record(crashed('Error')),
    record({ ...crashed('Error'), ...running(1), restartCount: 1 }),
  ];
  const dead = deadInstances(deadInstances([], [first], [ended], NOW), [second], [], NOW);
  expect(dead).toMatchObject([
    { id: 'u/1', exitCode: 255 },
    { id: 'u/0', exitCode: 1 },
  ]);
  expect(deadInstances(dead, [], [], NOW + DEAD_RETENTION_MS)).toEqual([]);
});

test.each([
  [2, { type: 'Available', status: 'True' }, true, undefined],
  [1, { type: 'Available', status: 'True' }, false, undefined],
  [2, { type: 'ReplicaFailure', status: 'True' }, false, 'ReplicaFailure'],
])('a Deployment of generation 2, seen at %d with %j: done is %s', (observedGeneration, condition, ...wanted) => {
  const status = {
    observedGeneration,
    conditions: [condition],
    replicas: 1,
    readyReplicas: 1,
    availableReplicas: 1,
    updatedReplicas: 1,
  };
  const { done, failure } = deploymentRollout({ metadata: { generation: 2 }, status } as any, 1);
  expect([done, failure?.reason]).toEqual(wanted);
});

test('a pod counts as the larger of its containers together and its largest init container', () => {
  const asking = (cpu, memory) => ({ name: 'c', resources: { requests: { cpu, memory } } });
  const { requests } = demandOf({
    containers: [asking('100m', '1Ki'), asking('200m', '1Ki')],
    initContainers: [asking('250m', '4Ki')],
  });
  expect(requests).toEqual({ cpu: 0.3, memory: 4096 });
});

const [healthy, broken] = [{ ready: true }, { ready: false, trouble: { reason: 'CrashLoopBackOff' } }];
const [old, updated] = [{ revision: 'old' }, { revision: 'new' }];
test.each([
  [
    'the last of two broken old pods',
    [
      { ...broken, ...old },
      { ...broken, ...old },
    ],
    'db-1',
  ],
  [
    'a broken old pod below a healthy one',
    [
      { ...broken, ...old },
      { ...healthy, ...old },
    ],
    'db-0',
  ],
  [
    'none while a new pod is broken too',
    [
      { ...broken, ...old },
      { ...broken, ...updated },
    ],
    undefined,
  ],
  [
    'none that is merely starting',
    [
      { ...healthy, ...old },
      { ready: false, phase: 'Running', ...old },
    ],
    undefined,
  ],
  ['none while a pod is missing', [{ ...broken, ...old }], undefined],
])('the member to replace is %s', (_case, pods, wanted) => {
  const set: any = {
    metadata: { name: 'db' },
    spec: { replicas: 2 },
    status: { observedGeneration: 1, updateRevision: 'new' },
  };
  expect(
    stuckMember(
      set,
      pods.map((pod, ordinal): any => ({ ...pod, name: `db-${ordinal}` })),
    )?.name,
  ).toBe(wanted);
});

test('a terminating namespace is named with what holds it up', () => {
  const conditions = [
    { status: 'False', message: 'All resources successfully discovered' },
    { status: 'True', message: 'finalizers remaining: example.com/hold' },
  ];
  const namespace: any = { kind: 'Namespace', metadata: { name: 'shop' }, status: { conditions } };
  expect(waitingForNamespace('Deleting', namespace).message).toBe(
    'waiting for Namespace shop to go; finalizers remaining: example.com/hold',
  );
});

test("logs are the main container's, wherever an injected one is", () => {
  const pod: any = {
    metadata: { labels: { app: 'web' } },
    spec: { containers: [{ name: 'istio-proxy' }, { name: 'web' }] },
  };
  const here: any = { resource: group([service('web')]), cluster: {} };
  expect(serviceGroupActions.container?.(pod, here)).toBe('web');
});
