import { dmCluster } from '../../../lib/kinds/dm-cluster/definition.ts';
import type { Act } from '../act.ts';

export const act: Act = {
  title: 'Run a Data Migration cluster: three masters join one by one, then two workers',
  manifest: 'dm-cluster.yaml',
  async check({ client, simulated }) {
    const resource = await client.get({ kind: 'DMCluster', namespace: 'default', name: 'migration' });
    const { master, worker } = dmCluster.status.pick({ master: true, worker: true }).parse(resource?.status);
    const healthy = Object.values(master.members).filter(({ health }) => health).length;
    const online = Object.values(worker?.members ?? {}).filter(({ stage }) => stage !== 'offline').length;
    const [violation] = simulated?.standIns.dm.violations ?? [];
    if (violation) throw new Error(violation);
    if (healthy !== 3 || online !== 2) throw new Error(`${healthy} of 3 masters and ${online} of 2 workers are up`);
    return `${healthy} masters, led by ${master.leader?.name}, and ${online} workers`;
  },
};
