import type { Server, Socket } from 'node:net';
import type { LogLine } from '../../../lib/kube/pod-log.ts';
import type { V1ContainerState, V1ContainerStatus } from '@kubernetes/client-node';
import type { Wire } from '../../../lib/kube/types.ts';
import { expand, MissingInput, type PodInputs } from './pod-inputs.ts';
import type { Container, Pod, PodStatus, Program, StandIn } from './stand-in.ts';

/** How a container misbehaves. By default the image's tag says so: `:missing`, `:crash` or `:unready`. */
export type Fault = 'missing' | 'crash' | 'unready';
export type FaultRule = (pod: Pod, container: Container) => Fault | undefined;

const MAX_RESTART_DELAY_MS = 300_000;
const MAX_LOG_LINES = 5_000;

const now = () => new Date().toISOString().replace(/\.\d+Z$/, 'Z');

let linesLogged = 0;

/** A count stands in for the nanoseconds, which tell lines of one millisecond apart. */
const logLine = (text: string): LogLine => ({
  time: new Date().toISOString().replace('Z', `${String((linesLogged += 1) % 1e6).padStart(6, '0')}Z`),
  text: `${text}\n`,
});

class SimulatedContainer {
  state: Wire<V1ContainerState> = { waiting: { reason: 'ContainerCreating' } };
  lastState: Wire<V1ContainerState> = {};
  starts = 0;
  restartAt = 0;
  ready = false;
  program: Program | undefined;
  log: LogLine[] = [];
  readonly servers = new Map<number, Server>();
  readonly sockets = new Set<Socket>();

  halt(): void {
    const { program } = this;
    this.program = undefined;
    this.ready = false;
    this.servers.clear();
    for (const socket of this.sockets) socket.destroy();
    program?.stop?.();
  }
}

/** One pod on a simulated node. Init containers and Jobs succeed at once, unless a fault or a stand-in says otherwise. */
export class SimulatedPod {
  pod: Pod;
  readonly ip: string;
  readonly #inputs: PodInputs;
  readonly #containers = new Map<string, SimulatedContainer>();
  readonly #startTime = now();

  constructor(pod: Pod, ip: string, inputs: PodInputs) {
    this.pod = pod;
    this.ip = ip;
    this.#inputs = inputs;
  }

  async tick(pod: Pod, standIns: StandIn[], faultOf: FaultRule): Promise<void> {
    const hasChanged = pod.metadata.resourceVersion !== this.pod.metadata.resourceVersion;
    this.pod = pod;
    if (hasChanged && [...this.#containers.values()].some(({ program }) => program))
      await this.#inputs.refresh(pod, 'downwardAPI');

    for (const container of pod.spec?.initContainers ?? []) {
      const simulated = this.#simulated(container.name);
      if (simulated.state.terminated?.exitCode === 0) continue;
      const fault = faultOf(pod, container);
      await this.#advance(container, simulated, [], fault);
      if (!simulated.state.running || fault === 'unready') return;
      simulated.state = { terminated: { exitCode: 0, reason: 'Completed', finishedAt: now() } };
    }
    const containers = pod.spec?.containers ?? [];
    const endsByItself =
      pod.metadata.ownerReferences?.some(({ kind }) => kind === 'Job') &&
      !containers.some((container) => standIns.some((standIn) => standIn.plays?.(container)));
    for (const container of containers) {
      const fault = faultOf(pod, container);
      await this.#advance(container, this.#simulated(container.name), standIns, fault);
      if (endsByItself && !fault) this.exit(0, undefined, container.name);
    }
  }

  /** Ends a container as if its process had: the first one by default. */
  exit(
    exitCode: number,
    reason = exitCode === 0 ? 'Completed' : 'Error',
    name = this.pod.spec?.containers[0]?.name ?? '',
  ): void {
    const simulated = this.#simulated(name);
    if (!simulated.state.running) return;
    const ended = {
      terminated: {
        exitCode,
        reason,
        startedAt: simulated.state.running.startedAt,
        finishedAt: now(),
        containerID: this.#containerId(name),
      },
    };
    simulated.halt();
    const policy = this.pod.spec?.restartPolicy;
    if (policy === 'Never' || (policy === 'OnFailure' && exitCode === 0)) {
      simulated.state = ended;
      return;
    }
    simulated.lastState = ended;
    simulated.state = {
      waiting: {
        reason: 'CrashLoopBackOff',
        message: `back-off restarting failed container=${name} pod=${this.pod.metadata.name}`,
      },
    };
    simulated.restartAt = Date.now() + Math.min(MAX_RESTART_DELAY_MS, 5_000 * 2 ** simulated.starts);
  }

  /** False if nothing listens on the port. */
  accept(port: number, socket: Socket, beforeHandOver: () => void = () => {}): boolean {
    const simulated = [...this.#containers.values()].find(({ servers }) => servers.has(port));
    if (!simulated) return false;
    simulated.sockets.add(socket.on('close', () => simulated.sockets.delete(socket)));
    beforeHandOver();
    simulated.servers.get(port)?.emit('connection', socket);
    return true;
  }

  /** Cuts every open connection, as a node's failure does. */
  disconnect(): void {
    for (const { sockets } of this.#containers.values()) for (const socket of sockets) socket.destroy();
  }

  logOf(name: string): LogLine[] {
    return this.#simulated(name).log;
  }

  stop(): void {
    for (const simulated of this.#containers.values()) simulated.halt();
    this.#inputs.remove();
  }

  status(): PodStatus {
    const { initContainers = [], containers = [] } = this.pod.spec ?? {};
    const initContainerStatuses = initContainers.map((container) => this.#statusOf(container));
    const isInitialised = initContainerStatuses.every(({ state }) => state?.terminated?.exitCode === 0);
    const containerStatuses = containers.map((container) => ({
      ...this.#statusOf(container),
      ...(!isInitialised && { state: { waiting: { reason: 'PodInitializing' } } }),
    }));
    const unready = containerStatuses.filter(({ ready }) => !ready).map(({ name }) => name);
    const readiness =
      unready.length === 0
        ? { status: 'True' }
        : {
            status: 'False',
            reason: 'ContainersNotReady',
            message: `containers with unready status: [${unready.join(' ')}]`,
          };
    const conditions = [
      { type: 'PodScheduled', status: 'True' },
      { type: 'Initialized', status: isInitialised ? 'True' : 'False' },
      { type: 'ContainersReady', ...readiness },
      { type: 'Ready', ...readiness },
    ].map((condition) => {
      const before = this.pod.status?.conditions?.find(({ type }) => type === condition.type);
      // The real clock, which the Deployment controller compares this with.
      const realNow = new Date(performance.timeOrigin + performance.now() - 1000).toISOString().replace(/\.\d+Z$/, 'Z');
      return {
        ...condition,
        lastTransitionTime: (before?.status === condition.status && before.lastTransitionTime) || realNow,
      };
    });

    const ends = containerStatuses.map(({ state }) => state?.terminated?.exitCode);
    const hasStarted = containers.every(({ name }) => this.#simulated(name).starts > 0);
    const running = hasStarted ? 'Running' : 'Pending';
    const initFailed = initContainerStatuses.some(({ state }) => state?.terminated?.exitCode);
    const phase = initFailed
      ? 'Failed'
      : ends.includes(undefined)
        ? running
        : ends.some(Boolean)
          ? 'Failed'
          : 'Succeeded';
    return {
      phase,
      conditions,
      initContainerStatuses,
      containerStatuses,
      podIP: this.ip,
      podIPs: [{ ip: this.ip }],
      startTime: this.#startTime,
    };
  }

  async #advance(
    container: Container,
    simulated: SimulatedContainer,
    standIns: StandIn[],
    fault: Fault | undefined,
  ): Promise<void> {
    if (simulated.state.waiting && Date.now() >= simulated.restartAt) {
      if (fault === 'missing')
        simulated.state = {
          waiting: { reason: 'ImagePullBackOff', message: `Back-off pulling image "${container.image}": not found` },
        };
      else
        await this.#start(
          container,
          simulated,
          standIns.find((standIn) => fault !== 'crash' && standIn.plays?.(container)),
        );
    }
    if (fault === 'crash') this.exit(1, 'Error', container.name);
    await simulated.program?.tick?.();
    simulated.ready = simulated.state.running !== undefined && fault !== 'unready';
  }

  async #start(container: Container, simulated: SimulatedContainer, standIn: StandIn | undefined): Promise<void> {
    try {
      await this.#inputs.checkVolumes(this.pod);
      const env = await this.#inputs.environment(this.pod, container);
      const root = standIn ? await this.#inputs.mount(this.pod, container) : '';
      simulated.state = { running: { startedAt: now() } };
      simulated.starts += 1;
      simulated.log = standIn ? [] : [logLine(`simulated container ${container.name} started from ${container.image}`)];
      const start = simulated.starts;
      const latest = () => this.pod;
      const program = await standIn?.start?.({
        get pod() {
          return latest();
        },
        container,
        ip: this.ip,
        env,
        argv: [...(container.command ?? []), ...(container.args ?? [])].map((word) => expand(word, env)),
        root,
        serve: (port, server) => simulated.servers.set(port, server),
        log: (line) => {
          simulated.log.push(logLine(line));
          if (simulated.log.length > 2 * MAX_LOG_LINES) simulated.log.splice(0, MAX_LOG_LINES);
        },
        exit: (code, reason) => {
          if (simulated.starts === start) this.exit(code, reason, container.name);
        },
      });
      if (simulated.state.running) simulated.program = program;
      else program?.stop?.();
    } catch (error) {
      if (!(error instanceof MissingInput)) throw error;
      simulated.state = { waiting: { reason: error.reason, message: error.message } };
    }
  }

  #statusOf({ name, image = '' }: Container): Wire<V1ContainerStatus> {
    const { state, lastState, ready, starts } = this.#simulated(name);
    const ran = starts > 0 ? { imageID: `sandbox/${image}`, containerID: this.#containerId(name) } : { imageID: '' };
    return {
      name,
      image,
      ...ran,
      state,
      lastState,
      ready,
      started: state.running !== undefined,
      restartCount: Math.max(0, starts - 1),
    };
  }

  #containerId(name: string): string {
    return `sandbox://${this.pod.metadata.uid}-${name}-${this.#simulated(name).starts}`;
  }

  #simulated(name: string): SimulatedContainer {
    const simulated = this.#containers.get(name) ?? new SimulatedContainer();
    this.#containers.set(name, simulated);
    return simulated;
  }
}
