/** What the node of a one-node group looks like, on any cloud. */
export interface NodeShape {
  machineType: string;
  diskGiB: number;
  labels: Record<string, string>;
  /** With the effect NoSchedule. */
  taint: { key: string; value: string };
  /** On the cloud's own resources, for billing. */
  tags: Record<string, string>;
}

export interface NodeGroupState {
  state: 'absent' | 'creating' | 'ready' | 'failed' | 'deleting';
  /** What the cloud says is wrong. */
  problem?: string;
}

/** One named group. Each call may be repeated. */
export interface NodeGroup {
  look(): Promise<NodeGroupState>;
  create(shape: NodeShape): Promise<void>;
  /** Where the cloud does not pass the group's tags on. Returns why it refuses, if it does. */
  tagNodes?(tags: NodeShape['tags']): Promise<string | undefined>;
  delete(): Promise<void>;
}

/** There is no room for another group or machine until one goes, or the quota is raised. */
export class NodeQuotaReached extends Error {
  override name = 'NodeQuotaReached';
}

/** The cloud will not make this group, however often it is asked. */
export class NodeGroupRefused extends Error {
  override name = 'NodeGroupRefused';
}
