import { expect, test } from 'vitest';
import { demandOf } from '../../../lib/cluster/capacity.ts';
import { DEAD_RETENTION_MS, deadInstances, podRecord } from '../../../lib/kinds/service-group/pod-records.ts';
import { deploymentRollout } from '../../../lib/kinds/service-group/readiness.ts';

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
