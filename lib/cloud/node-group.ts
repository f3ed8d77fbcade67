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
  delete(): Promise<void>;
}

/** The cloud will not make this group, however often it is asked. */
export class NodeGroupRefused extends Error {
  override name = 'NodeGroupRefused';
}
