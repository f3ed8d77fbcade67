import type { ClusterAccess, StandIn } from '../../cluster/stand-in.ts';

export class KarpenterStandIn implements StandIn {
  readonly crds = [];
  readonly cluster: ClusterAccess;

  constructor(cluster: ClusterAccess) {
    this.cluster = cluster;
  }
}
