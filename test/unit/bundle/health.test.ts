import { expect, test } from 'vitest';
import { troubleOf } from '../../../lib/kinds/bundle/health.ts';

const is = (type, status = 'True', reason = '') => ({ conditions: [{ type, status, reason }] });
const counts = (count, names) => Object.fromEntries(names.split(' ').map((name) => [name, count]));
const rolledOut = {
  ...counts(1, 'replicas updatedReplicas availableReplicas readyReplicas currentReplicas'),
  ...is('Available'),
};
const onEveryNode = counts(
  2,
  'observedGeneration desiredNumberScheduled currentNumberScheduled updatedNumberScheduled numberAvailable numberReady',
);
const crashing = [{ name: 'web', state: { waiting: { reason: 'CrashLoopBackOff' } } }];

test.each<[string, string, object, string, object?]>([
  ['v1', 'ConfigMap', {}, 'ready'],
  ['apps/v1', 'Deployment', {}, 'waiting'],
  ['apps/v1', 'Deployment', rolledOut, 'ready'],
  ['apps/v1', 'Deployment', { ...rolledOut, observedGeneration: 1 }, 'waiting'],
  ['apps/v1', 'Deployment', { ...rolledOut, replicas: 2 }, 'waiting'],
  ['apps/v1', 'Deployment', is('Progressing', 'False', 'ProgressDeadlineExceeded'), 'failed'],
  ['apps/v1', 'StatefulSet', rolledOut, 'ready'],
  ['apps/v1', 'StatefulSet', { ...rolledOut, currentRevision: 'a', updateRevision: 'b' }, 'waiting'],
  ['apps/v1', 'StatefulSet', {}, 'ready', { updateStrategy: { type: 'OnDelete' } }],
  ['apps/v1', 'DaemonSet', {}, 'waiting'],
  ['apps/v1', 'DaemonSet', onEveryNode, 'ready'],
  ['apps/v1', 'DaemonSet', { ...onEveryNode, numberReady: 1 }, 'waiting'],
  ['batch/v1', 'Job', {}, 'waiting'],
  ['batch/v1', 'Job', { startTime: '2026-01-01T00:00:00Z' }, 'ready'],
  ['batch/v1', 'Job', is('Failed'), 'failed'],
  ['v1', 'Pod', { phase: 'Running', ...is('Ready') }, 'ready'],
  ['v1', 'Pod', { phase: 'Running', containerStatuses: crashing }, 'failed'],
  ['v1', 'PersistentVolumeClaim', { phase: 'Pending' }, 'waiting'],
  ['apiextensions.k8s.io/v1', 'CustomResourceDefinition', is('Established', 'False', 'Installing'), 'waiting'],
  ['apiextensions.k8s.io/v1', 'CustomResourceDefinition', is('NamesAccepted', 'False'), 'failed'],
  ['example.com/v1', 'Deployment', {}, 'ready'],
  ['example.com/v1', 'Widget', is('Ready', 'Unknown'), 'waiting'],
  ['example.com/v1', 'Widget', is('Reconciling'), 'waiting'],
  ['example.com/v1', 'Widget', is('Stalled'), 'failed'],
  ['example.com/v1', 'Widget', { conditions: 'odd', observedGeneration: 'abc' }, 'ready'],
])('%s %s with the status %j is %s', (apiVersion, kind, status, wanted, spec = {}) => {
  const trouble = troubleOf({ apiVersion, kind, metadata: { name: 'x', generation: 2 }, spec, status } as any, 0);
  expect(trouble ? (trouble.hasFailed ? 'failed' : 'waiting') : 'ready').toBe(wanted);
});
