import { DaemonSets, Deployments, StatefulSets } from '../../../kit/index.ts';
import { type Group, GROUP_LABEL, metadataOf, type Piece, piece, selectorOf, setsOf, workloadName } from '../group.ts';
import type { Service } from '../schema.ts';
import { withShare } from '../sharing.ts';
import { memberClaimName, renderClaim, SET_KEEPS_CLAIMS } from './claims.ts';
import { mainContainer } from './container.ts';
import { daemonEnvironment, statefulEnvironment, statelessEnvironment } from './environment.ts';
import { meshLevel, renderIngress, renderMesh, renderService } from './network.ts';
import { resourcesOf, resourcesUnderQuota } from './overcommit.ts';
import { podTemplate } from './pod.ts';
import { claimNames, claimSpec, isSoleWriter } from './volumes.ts';

type PodTemplate = ReturnType<typeof podTemplate>;

const REVISION_HISTORY = 3;
/** Spelled out so that we own the defaults: left behind, they would make a switch to Recreate invalid. */
const ROLLING = { type: 'RollingUpdate', rollingUpdate: { maxSurge: '25%', maxUnavailable: '25%' } };

export function renderStateless(group: Group, service: Service, hasIstio: boolean): Piece[] {
  const { name: app, ports = [] } = service;
  const name = workloadName(group, service);
  const env = statelessEnvironment(group, service);
  const claims = claimNames(group, service).map((claim) => renderClaim(group, claim, { app, member: app }));
  const isPerNode = service.workload === 'PerNode';
  const main = {
    ...mainContainer(isPerNode ? name : app, service),
    env,
    resources: isPerNode ? resourcesUnderQuota(group, service) : resourcesOf(group, service.resources),
  };
  const workload = (isPerNode ? daemonSet : deployment)(
    group,
    service,
    podTemplate(group, app, service, main, hasIstio),
  );
  if (ports.length === 0) return [...claims, workload];

  const exposure = { metadata: metadataOf(group, name, app), selector: selectorOf(group, app), ports };
  const mesh = hasIstio ? meshLevel(service) : 'none';
  return [
    renderService(group.spec.projectNamespace ? withShare(group, exposure, mesh) : exposure),
    ...claims,
    // First, so that no pod ever starts without its traffic policy.
    ...renderMesh(exposure, mesh),
    workload,
    ...renderIngress(group, name, app, service),
  ];
}

export function renderDaemonOperator(group: Group, service: Service): Piece {
  const main = mainContainer(service.name, service);
  const resources = resourcesOf(group, service.resources);
  const container = { ...main, readinessProbe: main.livenessProbe, env: daemonEnvironment(service), resources };
  return daemonSet(group, service, podTemplate(group, service.name, service, container));
}

export function renderStateful(group: Group): Piece[] {
  const sets = setsOf(group);
  return sets.flatMap((set, setIndex) => {
    const { name, members } = set;
    const [first] = members;
    const metadata = metadataOf(group, name, name);
    const selector = selectorOf(group, name);
    const main = {
      ...mainContainer(name, first),
      env: statefulEnvironment(group, sets, set),
      resources: resourcesUnderQuota(group, first),
    };
    const claims = claimNames(group, first).map((claim) => ({ metadata: { name: claim }, spec: claimSpec(group) }));
    const spec = {
      serviceName: name,
      replicas: members.length,
      // In order, one broken member would block the very update that mends it.
      podManagementPolicy: 'Parallel',
      revisionHistoryLimit: REVISION_HISTORY,
      selector: { matchLabels: selector },
      template: podTemplate(group, name, first, main),
      ...(claims.length > 0 && { volumeClaimTemplates: claims }),
      ...SET_KEEPS_CLAIMS,
    };
    const annotations = Object.fromEntries(members.map((member, ordinal) => [`G${setIndex}_N${ordinal}`, member.name]));
    return [
      // Members must find each other before any of them is ready.
      renderService(
        { metadata, selector, ports: first.ports ?? [] },
        { clusterIP: 'None', publishNotReadyAddresses: true },
      ),
      ...members.flatMap((member, ordinal) =>
        claimNames(group, first).map((template) =>
          renderClaim(group, memberClaimName(template, name, ordinal), { app: name, member: member.name }),
        ),
      ),
      piece(StatefulSets, { ...metadata, annotations }, { spec }),
      ...renderIngress(group, name, name, first),
    ];
  });
}

function deployment(group: Group, service: Service, template: PodTemplate): Piece {
  const recreates =
    isSoleWriter(service) || (['DEV', 'TEST'].includes(group.spec.workspace) && !group.settings.forceBlueGreenDeploy);
  const spec = {
    replicas: service.scale,
    revisionHistoryLimit: REVISION_HISTORY,
    strategy: recreates ? { type: 'Recreate' } : ROLLING,
    selector: { matchLabels: selectorOf(group, service.name) },
    template,
  };
  return piece(Deployments, metadataOf(group, workloadName(group, service), service.name), { spec });
}

function daemonSet(group: Group, service: Service, template: PodTemplate): Piece {
  const spec = {
    revisionHistoryLimit: REVISION_HISTORY,
    updateStrategy: { type: 'RollingUpdate' },
    selector: { matchLabels: { app: service.name, [GROUP_LABEL]: group.id } },
    template,
  };
  return piece(DaemonSets, metadataOf(group, workloadName(group, service), service.name), { spec });
}
