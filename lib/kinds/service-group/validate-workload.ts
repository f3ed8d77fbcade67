// Which fields go with which workload, and with each other.
import { canonicalJson, isRecord, type Problem, when } from '../../kit/index.ts';
import { type Group, GROUP_LABEL, hasClaimPerPod, isBatch } from './group.ts';
import { INJECT } from './render/pod.ts';
import { isSoleWriter } from './render/volumes.ts';
import type { Service } from './schema.ts';

type Workload = Service['workload'];

const SCALED: Workload[] = ['Replicated', 'Stateful'];
const LASTING: Workload[] = [...SCALED, 'PerNode'];
const BATCH: Workload[] = ['Job', 'CronJob'];

const ONLY_FOR: Partial<Record<keyof Service, Workload[]>> = {
  autoscaling: SCALED,
  disruptionBudget: SCALED,
  strategy: LASTING,
  ports: LASTING,
  healthCheck: LASTING,
  readinessProbe: LASTING,
  restartId: [...LASTING, 'Job'],
  backoffLimit: BATCH,
  activeDeadlineSeconds: BATCH,
  schedule: ['CronJob'],
  timeZone: ['CronJob'],
  suspend: ['CronJob'],
  concurrencyPolicy: ['CronJob'],
};

const isReserved = (key: string) => ['app', GROUP_LABEL, INJECT].includes(key) || key.startsWith('lullplane.io/');

export function markProblems(service: Partial<Service>, path: string): Problem[] {
  const { labels, annotations, serviceAccountAnnotations, ingress, externalService, podPatch } = service;
  const maps = {
    labels,
    annotations,
    serviceAccountAnnotations,
    'ingress.annotations': ingress?.annotations,
    'externalService.annotations': externalService?.annotations,
    'podPatch.metadata.labels': podPatch?.metadata?.labels,
    'podPatch.metadata.annotations': podPatch?.metadata?.annotations,
  };
  return Object.entries(maps).flatMap(([field, marks]) =>
    Object.keys(isRecord(marks) ? marks : {}).flatMap((key) =>
      when(
        isReserved(key),
        `${path}.${field}`,
        `"${key}" is set by Lullplane${key === INJECT ? '; use meshEnable' : ''}`,
      ),
    ),
  );
}

function strategyProblems(group: Group, service: Service, path: string): Problem[] {
  if (!service.strategy) return [];
  const { type = 'RollingUpdate', rollingUpdate } = service.strategy;
  const isSet = hasClaimPerPod(group, service);
  const isDeployment = !isSet && service.workload === 'Replicated';
  return [
    ...when(type === (isDeployment ? 'OnDelete' : 'Recreate'), `${path}.type`, `${type} does not fit this workload`),
    ...when(
      isSet && rollingUpdate?.maxSurge !== undefined,
      `${path}.rollingUpdate.maxSurge`,
      'does not fit a StatefulSet',
    ),
    ...when(
      isDeployment && type === 'RollingUpdate' && isSoleWriter(service),
      path,
      'must be Recreate, as a service of one pod never runs twice on its data',
    ),
  ];
}

function volumeProblems(group: Group, service: Service, path: string): Problem[] {
  const { volumes = [], scale, workload, autoscaling } = service;
  const names = volumes.map(({ name }) => name);
  const hasSeveralPods = workload === 'PerNode' || scale === 'external' || (autoscaling?.max ?? scale) > 1;
  return [
    ...volumes.flatMap(({ accessModes }, at) =>
      when(
        accessModes?.includes('ReadWriteOncePod') && hasSeveralPods && !hasClaimPerPod(group, service),
        `${path}.volumes[${at}].accessModes`,
        'ReadWriteOncePod allows one pod; for a claim each, use workload: Stateful',
      ),
    ),
    ...(['sidecars', 'init'] as const).flatMap((list) =>
      (service[list] ?? []).flatMap(({ volumeMounts = [] }, at) =>
        volumeMounts.flatMap(({ name }) =>
          when(!names.includes(name), `${path}.${list}[${at}].volumeMounts`, `the service has no volume "${name}"`),
        ),
      ),
    ),
  ];
}

function accountProblems({ spec }: Group, service: Service, path: string): Problem[] {
  const { serviceAccountName: name = 'default', serviceAccountAnnotations: annotations } = service;
  if (!annotations) return [];
  const first = spec.services.find((other) => other.serviceAccountName === name && other.serviceAccountAnnotations);
  return name === 'default'
    ? [{ path, message: 'needs a serviceAccountName other than "default"' }]
    : when(
        canonicalJson(first?.serviceAccountAnnotations) !== canonicalJson(annotations),
        path,
        `differ from those that ${first?.name} gives the same account`,
      );
}

export function workloadProblems(group: Group, service: Service, path: string): Problem[] {
  const { workload, scale, autoscaling, resources, externalService } = service;
  const containers = [
    [path, service] as const,
    ...(['sidecars', 'init'] as const).flatMap((list) =>
      (service[list] ?? []).map((container, at) => [`${path}.${list}[${at}]`, container] as const),
    ),
  ];
  const measured = Object.entries({ cpu: autoscaling?.cpu ?? !autoscaling?.memory, memory: autoscaling?.memory });
  const stated: Record<string, unknown> = { ...resources.limits, ...resources.requests };
  return [
    ...Object.entries(ONLY_FOR).flatMap(([field, workloads]) =>
      when(
        service[field as keyof Service] !== undefined && !workloads.includes(workload),
        `${path}.${field}`,
        `needs the workload ${workloads.join(' or ')}`,
      ),
    ),
    ...when(workload === 'CronJob' && !service.schedule, `${path}.schedule`, 'is required for a CronJob'),
    ...when(isBatch(service) && scale !== 1, `${path}.scale`, `has no effect, as a ${workload} runs one pod`),
    ...when(autoscaling && scale !== 1, `${path}.scale`, 'has no effect beside autoscaling; change its min and max'),
    ...measured.flatMap(([name, isMeasured]) =>
      when(
        autoscaling && isMeasured && !(stated[name] ?? resources[name === 'cpu' ? 'cpu' : 'mem']),
        `${path}.autoscaling`,
        `needs a request for ${name}`,
      ),
    ),
    ...containers.flatMap(([at, { cmd, command, args }]) =>
      when(cmd?.trim() && (command ?? args), `${at}.cmd`, 'cannot go with command or args'),
    ),
    ...when(externalService && !service.ports?.length, `${path}.externalService`, 'needs a port'),
    ...when(
      externalService?.type === 'NodePort' && externalService.loadBalancerSourceRanges,
      `${path}.externalService.loadBalancerSourceRanges`,
      'needs the type LoadBalancer',
    ),
    ...strategyProblems(group, service, `${path}.strategy`),
    ...volumeProblems(group, service, path),
    ...accountProblems(group, service, `${path}.serviceAccountAnnotations`),
  ];
}
