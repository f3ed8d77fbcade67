/** Thrown by a step when waiting will not help: the resource shows `Stalled` with this reason until someone acts. */
export class Stall extends Error {
  override name = 'Stall';
  readonly reason: string;

  constructor(reason: string, message: string) {
    super(message);
    this.reason = reason;
  }
}

/** The API server could not be asked. It says nothing about any object or pod, so steps must let it through. */
export class ClusterUnreachable extends Error {
  override name = 'ClusterUnreachable';
}

/** Signing in fails for a cause that waiting will not remove. */
export class UnusableCredential extends ClusterUnreachable {}

/** A write was refused because the Cluster is paused. Steps must let it through. */
export class ClusterPaused extends Error {
  override name = 'ClusterPaused';

  constructor(cluster: string) {
    super(`Cluster ${cluster} is paused, so a needed change is held back`);
  }
}

/** Likewise, because the resource itself is paused. */
export class ResourcePaused extends ClusterPaused {
  override name = 'Paused';
  override message = 'it is paused, so a needed change is held back until "lullplane resume"';

  constructor() {
    super('');
  }
}

/** The step has given way, without knowing yet whether its cluster will answer. */
export class SlowToConnect extends ClusterUnreachable {
  constructor() {
    super('the API server is slow to take a connection');
  }
}
