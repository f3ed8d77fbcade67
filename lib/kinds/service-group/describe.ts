import type { Section } from '../../kit/index.ts';
import { DEAD_DETAIL, type Instance, type PodRecord, PODS_DETAIL } from './pod-records.ts';
import { PRECHECK_DETAIL, type Verdict } from './precheck.ts';
import type { ServiceStatus } from './schema.ts';

const DEAD_SHOWN = 20;

export function describeGroup(services: ServiceStatus[], details: ReadonlyMap<string, unknown>): Section[] {
  const pods = [...details].filter(([name]) => name.startsWith(PODS_DETAIL)).flatMap(([, page]) => page as PodRecord[]);
  const dead = (details.get(DEAD_DETAIL) ?? []) as Instance[];
  const verdicts = (details.get(PRECHECK_DETAIL) ?? []) as Verdict[];
  return [
    {
      title: 'Services',
      headers: ['NAME', 'PHASE', 'READY', 'ADDRESS', 'REASON', 'MESSAGE'],
      rows: services.map(({ name, phase, readyReplicas, replicas, vip, ports = [], reason, message }) => [
        name,
        phase,
        `${readyReplicas}/${replicas}`,
        vip && `${vip}:${ports.join()}`,
        reason,
        message,
      ]),
    },
    {
      title: 'Pods',
      headers: ['NAME', 'SERVICE', 'PHASE', 'READY', 'RESTARTS', 'IP', 'NODE', 'WARNINGS', 'MESSAGE'],
      rows: pods.map(({ name, service, phase, ready, restarts, ip, node, warnings, message }) => [
        name,
        service,
        phase,
        ready ? 'yes' : 'no',
        restarts,
        ip,
        node,
        warnings.join(', '),
        message,
      ]),
    },
    {
      title: 'Dead instances',
      headers: ['POD', 'SERVICE', 'IMAGE', 'STARTED', 'FINISHED', 'EXIT CODE'],
      rows: dead
        .slice(0, DEAD_SHOWN)
        .map(({ pod, service, image, startedAt, finishedAt, exitCode }) => [
          pod,
          service,
          image,
          startedAt,
          finishedAt,
          exitCode,
        ]),
    },
    {
      title: 'Scheduling precheck',
      headers: ['SERVICE', 'NODES', 'REQUIRED', 'UNSCHEDULABLE'],
      rows: verdicts
        .filter(({ required, ok }) => required || ok === 0)
        .map(({ service, ok, unschedulable, required, examples }) => [
          service,
          `${ok}/${ok + unschedulable}`,
          required,
          examples.join('; '),
        ]),
    },
  ];
}
