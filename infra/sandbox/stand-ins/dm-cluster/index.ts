// Plays dm-master and dm-worker. Their flags come from running each container's own start script.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { matchesSelector } from '../../../../lib/api/kubernetes.ts';
import { Nodes, PersistentVolumeClaims, Pods, Services, StatefulSets } from '../../../../lib/kube/builtin.ts';
import { isReady } from '../../cluster/nodes.ts';
import type { ClusterAccess, Container, Program, Runtime, StandIn } from '../../cluster/stand-in.ts';
import type { MigrationStandIn } from '../dm-task/index.ts';
import { createApi, type Witness } from './api.ts';
import type { Ensemble, Member, Process } from './ensemble.ts';
import { checkLaunch, Fatal, type Launch } from './launch.ts';
import { startMaster } from './master.ts';
import { runScript } from './script.ts';

interface Running {
  process: Process;
  ensemble?: Ensemble;
  /** Only a master has one. */
  member?: Member;
}

export class DmStandIn implements StandIn {
  readonly crds = [];
  readonly violations: string[] = [];
  /** Everything that has happened to members, in order. */
  readonly history: string[] = [];
  readonly ensembles: Ensemble[] = [];
  /** Pods whose next join dies once the member is added, which leaves it nameless. */
  readonly interruptedJoins = new Set<string>();
  /** Pods that a test harms itself: nothing that follows from their loss is a violation. */
  readonly excused = new Set<string>();
  readonly #cluster: ClusterAccess;
  readonly #migrations: MigrationStandIn;
  readonly #done: string[] = [];
  readonly #running = new Set<Running>();
  #stopped: (Running & { brokeQuorum: boolean; led: boolean })[] = [];
  /** The claims that have held data, by UID, with whoever used each last. */
  readonly #claims = new Map<string, Running>();
  readonly #witness: Witness = {
    did: (what) => (this.#done.push(what), void this.history.push(what)),
    noted: (what) => void this.history.push(what),
    harmed: (what) => void this.violations.push(what),
  };

  constructor(cluster: ClusterAccess, migrations: MigrationStandIn) {
    this.#cluster = cluster;
    this.#migrations = migrations;
  }

  /** Sorted, as masters and workers change side by side. */
  get unrepeatable(): string[] {
    return this.#done.toSorted();
  }

  plays({ command = [] }: Container): boolean {
    return /\/dm_(master|worker)_start_script\.sh$/.test(command.at(-1) ?? '');
  }

  start(runtime: Runtime): Program {
    const annotations = join(runtime.root, 'etc/podinfo/annotations');
    let lastInput: string | undefined;
    let running: Running | undefined;
    const boot = async () => {
      const input = existsSync(annotations) ? readFileSync(annotations, 'utf8') : '';
      if (input === lastInput) return;
      lastInput = input;
      const outcome = runScript({ root: runtime.root, path: runtime.argv.at(-1) ?? '', env: runtime.env });
      for (const line of outcome.log) runtime.log(line);
      if (outcome.state === 'exited') runtime.exit(outcome.code);
      if (outcome.state === 'started')
        running = await this.#launch(checkLaunch(runtime, outcome.program, outcome.flags), outcome.program);
    };
    return {
      tick: async () => {
        try {
          if (!running) await boot();
          if (running) await this.#keepRunning(running);
        } catch (error) {
          if (!(error instanceof Fatal)) throw error;
          runtime.log(`[FATAL] ${error.message}`);
          runtime.exit(2);
        }
      },
      stop: () => running && this.#stop(running),
    };
  }

  async tick(): Promise<void> {
    if (this.#running.size + this.#stopped.length + this.#claims.size === 0) return;
    const ready = new Set((await this.#cluster.list(Nodes)).filter(isReady).map(({ metadata }) => metadata.name));
    for (const { process } of this.#running) setUp(process, ready.has(process.launch.runtime.pod.spec?.nodeName ?? ''));
    await this.#judgeStops();
    await this.#judgeClaims();
    for (const ensemble of this.ensembles) ensemble.elect();
  }

  async #launch(launch: Launch, program: string): Promise<Running> {
    const { runtime, name, namespace, flags } = launch;
    const process = { launch, up: true, upSince: Date.now(), downSince: 0, resigned: false, evicted: false };
    const running: Running = { process };
    const claimName = runtime.pod.spec?.volumes?.find((volume) => volume.name === program)?.persistentVolumeClaim
      ?.claimName;
    const claims = await this.#cluster.list(PersistentVolumeClaims);
    const claim = claims.find(({ metadata }) => metadata.namespace === namespace && metadata.name === claimName);

    if (program === 'dm-master') {
      const dial = await this.#dialler(namespace);
      const interruptsJoin = flags.join !== undefined && this.interruptedJoins.delete(name);
      const { ensemble, member, how } = startMaster(launch, { ensembles: this.ensembles, dial, interruptsJoin });
      if (how === 'founded') this.#judgeFounding(launch);
      this.#witness[how === 'founded' ? 'did' : 'noted'](`${name} ${how}`);
      member.process = process;
      Object.assign(running, { ensemble, member });
      runtime.serve(
        Number(flags['master-addr']?.split(':')[1]),
        createApi(ensemble, process, this.#witness, this.#migrations),
      );
    }
    runtime.log(`[INFO] ${program} ${name} is running`);
    if (claim) this.#claims.set(claim.metadata.uid, running);
    this.#running.add(running);
    return running;
  }

  async #keepRunning(running: Running): Promise<void> {
    const { process, ensemble, member } = running;
    if (member && !ensemble?.members.includes(member))
      throw new Fatal('the member has been permanently removed from the cluster');
    if (ensemble) return;
    const { namespace, flags, name, tls } = process.launch;
    const joined = (await this.#dialler(namespace))(`http://${flags.join}`);
    if (!joined?.leader?.up || !joined.hasQuorum || !tls !== !joined.leader.launch.tls) return;
    joined.workers.set(name, process);
    running.ensemble = joined;
  }

  /** Names resolve only through a Service that selects the pod: its own, or the headless one that names it. */
  async #dialler(namespace: string): Promise<(url: string) => Ensemble | undefined> {
    const services = (await this.#cluster.list(Services)).filter(({ metadata }) => metadata.namespace === namespace);
    return (url) => {
      const { hostname = '', port } = URL.parse(url) ?? {};
      const service = services.find(({ metadata }) => metadata.name === hostname.split('.').at(-1));
      const isAt = ({ member, process: { up, launch } }: Running) =>
        member &&
        up &&
        launch.namespace === namespace &&
        launch.flags['master-addr'] === `:${port}` &&
        matchesSelector({ matchLabels: service?.spec?.selector }, launch.runtime.pod.metadata.labels) &&
        (hostname.includes('.')
          ? launch.host === hostname
          : service?.spec?.ports?.some((p) => p.port === Number(port)));
      return service && this.#running.values().find(isAt)?.ensemble;
    };
  }

  #stop(running: Running): void {
    const { process, ensemble, member } = running;
    const hadQuorum = ensemble?.hasQuorum ?? false;
    this.#running.delete(running);
    setUp(process, false);
    const brokeQuorum = member !== undefined && hadQuorum && !ensemble?.hasQuorum;
    this.#stopped.push({ ...running, brokeQuorum, led: ensemble?.leader === process });
  }

  /** A process that went with its pod was stopped on purpose; any other has crashed. */
  async #judgeStops(): Promise<void> {
    const stopped = this.#stopped;
    if (stopped.length === 0) return;
    this.#stopped = [];
    const [pods, sets] = await Promise.all([this.#cluster.list(Pods), this.#cluster.list(StatefulSets)]);
    for (const { process, ensemble, brokeQuorum, led } of stopped) {
      const { name, runtime } = process.launch;
      const { uid, ownerReferences } = runtime.pod.metadata;
      if (pods.some(({ metadata }) => metadata.uid === uid && !metadata.deletionTimestamp)) continue;
      process.resigned = true;
      this.history.push(`${name} stopped${led ? ' while it led' : ''}`);
      const set = sets.find(
        ({ metadata }) => metadata.uid === ownerReferences?.[0]?.uid && !metadata.deletionTimestamp,
      );
      const replicas = set?.spec?.replicas ?? 0;
      const size = ensemble?.members.length ?? 0;
      const isUnavoidable = size === 1 || (size === 2 && replicas >= 2);
      if (brokeQuorum && set && !isUnavoidable && !this.excused.has(name))
        this.violations.push(`stopping ${name} cost the quorum`);
    }
  }

  async #judgeClaims(): Promise<void> {
    const claims = await this.#cluster.list(PersistentVolumeClaims);
    for (const [uid, { process, ensemble, member }] of this.#claims) {
      if (claims.some(({ metadata }) => metadata.uid === uid && !metadata.deletionTimestamp)) continue;
      this.#claims.delete(uid);
      const { name } = process.launch;
      this.#witness.did(`deleted the volume of ${name}`);
      const wasInUse = member ? ensemble?.members.includes(member) : process.up;
      if (wasInUse && !this.excused.has(name))
        this.violations.push(`the volume of ${name} was deleted while it was a member`);
    }
  }

  #judgeFounding({ name, namespace, runtime }: Launch): void {
    const isSibling = ({ process: { launch }, member, ensemble }: Running) =>
      member &&
      ensemble?.members.includes(member) &&
      launch.namespace === namespace &&
      launch.runtime.pod.spec?.subdomain === runtime.pod.spec?.subdomain;
    if (this.#claims.values().some(isSibling)) this.violations.push(`${name} founded a second cluster`);
  }
}

function setUp(process: Process, up: boolean): void {
  if (process.up !== up) Object.assign(process, { up, [up ? 'upSince' : 'downSince']: Date.now() });
}
