// The deployed stack on one machine.
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { extname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import { Lullplane } from '../../lib/client/client.ts';
import { storeKubeconfig } from '../../lib/client/clusters.ts';
import { tableOf } from '../../lib/client/stack.ts';
import { publishCatalog } from '../../lib/cluster/catalog.ts';
import { rbacObjects, rulesOf } from '../../lib/cluster/rbac.ts';
import { kinds as builtInKinds } from '../../lib/kinds/index.ts';
import type { KindDefinition } from '../../lib/kit/kind.ts';
import type { Kube } from '../../lib/kube/kube.ts';
import { objectType } from '../../lib/kube/types.ts';
import { ROOT } from '../root.ts';
import type { Template } from '../stack/names.ts';
import { scheduleResources } from '../stack/schedules.ts';
import type { HostSettings } from './aws/event-sources.ts';
import { emulatorEnvironment, type EmulatorSettings, emulatorSettings, REGION, startMoto } from './aws/moto.ts';
import { provision } from './aws/provision.ts';
import { type ControlPlane, kubeconfigFor } from './cluster/control-plane.ts';
import { installCrd } from './cluster/crds.ts';
import { addNode } from './cluster/nodes.ts';
import { SimulatedCluster } from './cluster/simulated-cluster.ts';
import { startSimulatedControlPlane } from './cluster/start.ts';
import { embedCredentials } from './own-cluster.ts';
import { Processes, type Started } from './processes.ts';
import { createStandIns, type StandIns } from './stand-ins/index.ts';

export const STACK = 'lullplane-sandbox';
export const CLUSTER = 'sandbox';
export const NODES = ['worker-a', 'worker-b', 'worker-c'];

const USER = 'lullplane';
const TICK_MS = 150;
const CREDENTIAL_REFRESH_MS = 5 * 60_000;

export interface SandboxOptions {
  directory: string;
  /** A real cluster, instead of the simulated one. */
  kubeconfig?: string;
  /** A file of schedules, as for the stack's `schedules` parameter. */
  schedules?: string;
  /** A project's build: the folder that holds its `dist`, and its kinds. The shipped one by default. */
  build?: { root: string; kinds: readonly KindDefinition[] };
  host?: Host;
}

/** Another program to run the functions, and more variables for it. */
interface Host {
  entry?: string;
  environment?: Record<string, string>;
}

export interface Sandbox {
  client: Lullplane;
  aws: EmulatorSettings;
  /** What a shell needs to use it. */
  environment: Record<string, string>;
  /** Absent with a cluster of the user's own. */
  simulated?: { plane: ControlPlane; cluster: SimulatedCluster; standIns: StandIns };
  /** Kills every function wherever it is, and starts them afresh, as a deployment may. */
  replaceFunctions(): Promise<void>;
  stop(): Promise<void>;
}

export async function startSandbox(
  options: SandboxOptions,
  processes = new Processes(options.directory),
): Promise<Sandbox> {
  const stopping = new AbortController();
  const loops: Promise<void>[] = [];
  const repeat = (intervalMs: number, work: () => Promise<unknown>) => {
    const loop = async () => {
      while (await sleep(intervalMs, true, { signal: stopping.signal }).catch(() => false)) {
        await work().catch((error: unknown) =>
          appendFileSync(join(options.directory, 'simulation.log'), `${inspect(error)}\n`),
        );
      }
    };
    loops.push(loop());
  };
  const stop = async () => {
    stopping.abort();
    await Promise.all(loops);
    await processes.stopAll();
  };
  try {
    const sandbox = await assemble(processes, options, repeat);
    return {
      ...sandbox,
      async stop() {
        await stop();
        sandbox.simulated?.cluster.stop();
      },
    };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function assemble(
  processes: Processes,
  options: SandboxOptions,
  repeat: (ms: number, work: () => Promise<unknown>) => void,
): Promise<Omit<Sandbox, 'stop'>> {
  const { root, kinds } = options.build ?? { root: ROOT, kinds: builtInKinds };
  const template = JSON.parse(readFileSync(join(root, 'dist/template.json'), 'utf8')) as Template;
  if (options.schedules) Object.assign(template.Resources, scheduleResources(kinds, options.schedules));
  const own = options.kubeconfig === undefined ? undefined : await embedCredentials(options.kubeconfig);

  const [{ aws, outputs, plan }, plane] = await Promise.all([
    startMoto(processes)
      .then(emulatorSettings)
      .then(async (settings) => ({ aws: settings, ...(await provision(template, STACK, settings)) })),
    own ? undefined : startSimulatedControlPlane(processes, [USER]),
  ]);
  await publishCatalog(tableOf(outputs, aws), kinds);
  const client = await Lullplane.connect({ stack: STACK, cluster: CLUSTER, aws });

  let simulated: Sandbox['simulated'];
  if (plane) {
    const cluster = new SimulatedCluster(plane, aws, join(options.directory, 'nodes'));
    const standIns = createStandIns(cluster);
    cluster.standIns.push(...Object.values(standIns));
    plane.network.cluster = cluster;
    await Promise.all([
      grant(plane.kube, rbacObjects(kinds.flatMap(rulesOf), { subject: { kind: 'User', name: USER } })),
      ...cluster.standIns.flatMap(({ crds = [] }) => crds.map((crd) => installCrd(plane.kube, crd))),
      ...NODES.map((name) => addNode(plane.kube, name)),
    ]);
    await Promise.all(cluster.standIns.map(async (standIn) => standIn.seed?.()));
    await storeKubeconfig(client, CLUSTER, kubeconfigFor(plane.server, plane.tls.cert, plane.tokens[USER] ?? ''));
    repeat(TICK_MS, () => cluster.tick());
    simulated = { plane, cluster, standIns };
  } else if (own) {
    await storeKubeconfig(client, CLUSTER, own.kubeconfig);
    repeat(CREDENTIAL_REFRESH_MS, async () =>
      storeKubeconfig(client, CLUSTER, (await embedCredentials(options.kubeconfig ?? '', own.context)).kubeconfig),
    );
  }

  const hostOf = (name: string, part: Partial<HostSettings['plan']>) =>
    hostStarter(
      processes,
      { plan: { ...plan, ...part }, root, allowedHosts: own ? [own.host] : [] },
      aws.endpoint,
      name,
      options.host,
    );
  const { sweeps = [], commands = [] } = Object.groupBy(plan.schedules, ({ Target }) =>
    Target.Input ? 'commands' : 'sweeps',
  );
  const startHost = hostOf('functions', { schedules: sweeps });
  let host = startHost();
  const spec = {
    connection: { kubeconfigSecret: CLUSTER },
    provider: { type: 'aws-free-tier' as const, region: REGION },
  };
  const { resource } = await client.apply({ kind: 'Cluster', metadata: { name: CLUSTER }, spec });
  await client.wait(resource);
  // Only now, as a rate fires at once and needs the Cluster.
  if (commands.length > 0) hostOf('schedules', { mappings: [], schedules: commands })();

  return {
    client,
    aws,
    simulated,
    environment: {
      ...emulatorEnvironment(aws.endpoint),
      LULLPLANE_STACK: STACK,
      LULLPLANE_CLUSTER: CLUSTER,
      KUBECONFIG: plane?.kubeconfigFile ?? resolve(options.kubeconfig ?? ''),
    },
    async replaceFunctions() {
      await host.stop();
      host = startHost();
    },
  };
}

export function hostStarter(
  processes: Processes,
  settings: HostSettings,
  endpoint: string,
  name = 'functions',
  { entry = join(import.meta.dirname, `aws/host${extname(import.meta.filename)}`), environment }: Host = {},
): () => Started {
  const file = join(processes.directory, `${name}.json`);
  writeFileSync(file, JSON.stringify(settings));
  const { LULLPLANE_GOOGLE_ENDPOINT } = process.env;
  const env = { ...emulatorEnvironment(endpoint), LULLPLANE_GOOGLE_ENDPOINT, ...environment };
  return () => processes.start(name, [process.execPath, entry, file], env);
}

export async function grant(kube: Kube, objects: ReturnType<typeof rbacObjects>): Promise<void> {
  await Promise.all(objects.map((object) => kube.apply(objectType(object.apiVersion, object.kind), object)));
}
