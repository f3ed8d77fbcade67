// What a service becomes, in the order of applying.
import { DaemonSets, Deployments, type ObjectType, StatefulSets } from '../../../kit/index.ts';
import {
  type Group,
  GROUP_LABEL,
  isBatch,
  metadataFor,
  type Piece,
  piece,
  selectorOf,
  setsOf,
  workloadName,
} from '../group.ts';
import { replicasOf } from '../replicas.ts';
import type { Service } from '../schema.ts';
import { withShare } from '../sharing.ts';
import { cronJob, job } from './batch.ts';
import { renderClaim } from './claims.ts';
import { renderAutoscaler, renderBudget, renderFiles } from './companions.ts';
import { mainContainer } from './container.ts';
import { daemonEnvironment, statefulEnvironment, statelessEnvironment } from './environment.ts';
import { meshLevel, renderExternalService, renderIngress, renderMesh, renderService } from './network.ts';
import { resourcesOf, resourcesUnderQuota } from './overcommit.ts';
import { type PodTemplate, podTemplate } from './pod.ts';
import { withRestarts } from './restarts.ts';
import { headlessName, REVISION_HISTORY, statefulSet } from './stateful-set.ts';
import { claimsOfService, isSoleWriter } from './volumes.ts';

/** Spelled out so that we own the defaults: left behind, they would make a switch to Recreate invalid. */
const ROLLING = { maxSurge: '25%', maxUnavailable: '25%' };

export const isUnderQuota = ({ spec }: Group, { workload }: Service): boolean =>
  spec.mode === 'Stateful' || (spec.mode === 'Stateless' && (workload === 'PerNode' || workload === 'Stateful'));

export function renderStateless(group: Group, service: Service, hasIstio: boolean): Piece[] {
  const { name: app, ports = [] } = service;
  const name = workloadName(group, service);
  const main = {
    ...mainContainer(service.workload === 'PerNode' ? name : app, service),
    env: statelessEnvironment(group, service),
    resources: isUnderQuota(group, service)
      ? resourcesUnderQuota(group, service)
      : resourcesOf(group, service.resources),
  };
  const { before, workload } = workloadOf(group, service, podTemplate(group, app, service, main, hasIstio));
  const inputs = [...renderFiles(group, service), ...before];
  const running = [workload, ...renderAutoscaler(group, service, workload), ...renderBudget(group, service, name)];
  if (ports.length === 0) return [...inputs, ...running];

  const exposure = { metadata: metadataFor(group, service, name), selector: selectorOf(group, app), ports };
  const mesh = hasIstio ? meshLevel(service) : 'none';
  return [
    renderService(group.spec.projectNamespace ? withShare(group, exposure, mesh) : exposure),
    ...inputs,
    // First, so that no pod ever starts without its traffic policy.
    ...renderMesh(exposure, mesh),
    ...running,
    ...renderExternalService(exposure, service),
    ...renderIngress(group, name, service),
  ];
}

function workloadOf(group: Group, service: Service, template: PodTemplate): { before: Piece[]; workload: Piece } {
  const name = workloadName(group, service);
  const restarting = (type: ObjectType<unknown>) => withRestarts(group, type, name, [service], template);
  if (service.workload === 'Stateful') {
    const replicas = replicasOf(group, StatefulSets, name, service);
    const members = Array.from({ length: replicas.wanted }, () => service.name);
    const set = { name, serviceName: headlessName(name), members, replicas: replicas.written };
    return statefulSet(group, service, set, restarting(StatefulSets));
  }
  const holder = { app: service.name, member: service.name };
  const before = claimsOfService(group, service).map((claim) => renderClaim(group, claim.name, holder, claim));
  if (isBatch(service))
    return { before, workload: (service.workload === 'Job' ? job : cronJob)(group, service, template) };
  return service.workload === 'PerNode'
    ? { before, workload: daemonSet(group, service, restarting(DaemonSets)) }
    : { before, workload: deployment(group, service, restarting(Deployments)) };
}

export function renderDaemonOperator(group: Group, service: Service): Piece {
  const main = mainContainer(service.name, service);
  const resources = resourcesOf(group, service.resources);
  const container = { ...main, readinessProbe: main.livenessProbe, env: daemonEnvironment(service), resources };
  const template = podTemplate(group, service.name, service, container);
  return daemonSet(group, service, withRestarts(group, DaemonSets, service.name, [service], template));
}

export function renderStateful(group: Group): Piece[] {
  const sets = setsOf(group);
  return sets.flatMap((set, setIndex) => {
    const { name, members } = set;
    const [first] = members;
    const main = {
      ...mainContainer(name, first),
      env: statefulEnvironment(group, sets, set),
      resources: resourcesUnderQuota(group, first),
    };
    const { before, workload } = statefulSet(
      group,
      first,
      {
        name,
        serviceName: name,
        members: members.map((member) => member.name),
        replicas: replicasOf(group, StatefulSets, name, first, members.length).written,
        annotations: Object.fromEntries(members.map((member, ordinal) => [`G${setIndex}_N${ordinal}`, member.name])),
      },
      withRestarts(group, StatefulSets, name, members, podTemplate(group, name, first, main)),
    );
    return [
      ...renderFiles(group, first),
      ...before,
      workload,
      ...renderBudget(group, first, name),
      ...renderIngress(group, name, first),
    ];
  });
}

function strategyOf({ spec, settings }: Group, service: Service) {
  const recreates =
    isSoleWriter(service) || (['DEV', 'TEST'].includes(spec.workspace) && !settings.forceBlueGreenDeploy);
  const { type = 'RollingUpdate', rollingUpdate } = service.strategy ?? (recreates ? { type: 'Recreate' } : {});
  return type === 'RollingUpdate' ? { type, rollingUpdate: { ...ROLLING, ...rollingUpdate } } : { type };
}

function deployment(group: Group, service: Service, template: PodTemplate): Piece {
  const name = workloadName(group, service);
  const spec = {
    replicas: replicasOf(group, Deployments, name, service).written,
    revisionHistoryLimit: REVISION_HISTORY,
    strategy: strategyOf(group, service),
    selector: { matchLabels: selectorOf(group, service.name) },
    template,
  };
  return piece(Deployments, metadataFor(group, service, name), { spec });
}

function daemonSet(group: Group, service: Service, template: PodTemplate): Piece {
  const spec = {
    revisionHistoryLimit: REVISION_HISTORY,
    updateStrategy: { type: 'RollingUpdate', ...service.strategy },
    selector: { matchLabels: { app: service.name, [GROUP_LABEL]: group.id } },
    template,
  };
  return piece(DaemonSets, metadataFor(group, service, workloadName(group, service)), { spec });
}
