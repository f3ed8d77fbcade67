import type { Column, Section } from '../../kit/index.ts';
import { desiredReplicas } from './decide/replicas.ts';
import type { DmCluster } from './status.ts';

function counts({ spec, status: { master, worker } }: DmCluster) {
  return {
    masters: {
      up: master?.synced ? Object.values(master.members).filter(({ health }) => health).length : 0,
      of: desiredReplicas(spec.master.replicas, master?.failureMembers),
    },
    workers: {
      up: worker?.synced ? Object.values(worker.members).filter(({ stage }) => stage !== 'offline').length : 0,
      of: desiredReplicas(spec.worker?.replicas ?? 0, worker?.failureMembers),
    },
  };
}

const fraction = ({ up, of }: { up: number; of: number }) => `${up}/${of}`;

export const columns: Column<DmCluster>[] = [
  { header: 'MASTERS', value: (resource) => fraction(counts(resource).masters) },
  { header: 'WORKERS', value: (resource) => fraction(counts(resource).workers) },
  { header: 'LEADER', value: ({ status: { master } }) => (master?.synced ? master.leader?.name : undefined) },
  { header: 'IMAGE', wide: true, value: ({ status }) => status.master?.image },
];

export function progress(resource: DmCluster): { percent: number; text: string } | undefined {
  const { masters, workers } = counts(resource);
  const { phase, master, worker } = resource.status;
  const of = masters.of + workers.of;
  if (of === 0 || phase === 'Suspend') return undefined;
  const [done, text] =
    phase === 'Upgrade'
      ? [(master?.statefulSet?.updatedReplicas ?? 0) + (worker?.statefulSet?.updatedReplicas ?? 0), 'pods updated']
      : [masters.up + workers.up, 'members up'];
  return { percent: Math.min(100, (100 * done) / of), text: `${done} of ${of} ${text}` };
}

export function describe({ status: { master, worker } }: DmCluster): Section[] {
  const stale = (synced?: boolean) => (synced ? '' : ' (last known)');
  return [
    {
      title: `Masters${stale(master?.synced)}`,
      headers: ['NAME', 'ID', 'STATE', 'SINCE'],
      rows: [
        ...Object.values(master?.members ?? {}).map(({ name, id, health, lastTransitionTime }) => [
          name,
          id,
          health ? (name === master?.leader?.name ? 'leader' : 'healthy') : 'down',
          lastTransitionTime,
        ]),
        ...Object.entries(master?.namelessMembers ?? {}).map(([id, { peerURL, createdAt }]) => [
          peerURL,
          id,
          'added, not started',
          createdAt,
        ]),
        ...Object.values(master?.unjoinedMembers ?? {}).map(({ podName, grantedAt, createdAt }) => [
          podName,
          undefined,
          grantedAt ? 'joining' : 'unjoined',
          grantedAt ?? createdAt,
        ]),
      ],
    },
    {
      title: `Workers${stale(worker?.synced ?? true)}`,
      headers: ['NAME', 'ADDRESS', 'STAGE', 'SINCE'],
      rows: Object.values(worker?.members ?? {}).map(({ name, addr, stage, lastTransitionTime }) => [
        name,
        addr,
        stage,
        lastTransitionTime,
      ]),
    },
    {
      title: 'Failure members',
      headers: ['POD', 'SINCE'],
      rows: Object.values({ ...master?.failureMembers, ...worker?.failureMembers }).map(({ podName, createdAt }) => [
        podName,
        createdAt,
      ]),
    },
  ];
}
