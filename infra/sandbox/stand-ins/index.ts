import type { ClusterAccess, StandIn } from '../cluster/stand-in.ts';
import { LightningStandIn } from './import/index.ts';
import { DmStandIn } from './dm-cluster/index.ts';
import { MigrationStandIn } from './dm-task/index.ts';
import { OperatorsStandIn } from './service-group/index.ts';
import { KarpenterStandIn } from './machine-link/index.ts';
import { PullStandIn } from './image-list-pull-job/index.ts';

export const createStandIns = (cluster: ClusterAccess) => {
  const migrations = new MigrationStandIn(cluster);
  return {
    lightning: new LightningStandIn(cluster),
    dm: new DmStandIn(cluster, migrations),
    migrations,
    operators: new OperatorsStandIn(cluster),
    karpenter: new KarpenterStandIn(cluster),
    pulls: new PullStandIn(cluster),
  } satisfies Record<string, StandIn>;
};

export type StandIns = ReturnType<typeof createStandIns>;
