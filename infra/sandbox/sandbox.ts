// The deployed stack on one machine.
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { extname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import { Lullplane } from '../../lib/client/client.ts';
import { storeKubeconfig } from '../../lib/client/clusters.ts';
import { tableOf } from '../../lib/client/stack.ts';
import { publishCatalog } from '../../lib/cluster/catalog.ts';
import { kinds as builtInKinds } from '../../lib/kinds/index.ts';
import type { KindDefinition } from '../../lib/kit/kind.ts';
import { ROOT } from '../root.ts';
import type { Template } from '../stack/names.ts';
import { scheduleResources } from '../stack/schedules.ts';
import { startEmulator } from './aws/emulator.ts';
import type { HostSettings } from './aws/event-sources.ts';
import { emulatorEnvironment, type EmulatorSettings, emulatorSettings, REGION } from './aws/moto.ts';
import { provision } from './aws/provision.ts';
import {
  BUNDLE_BUCKET,
  CLUSTER,
  clusterName,
  settingsFor,
  type Simulated,
  startSimulated,
  writeContexts,
} from './clusters.ts';
import { embedCredentials } from './own-cluster.ts';
import { Processes, type Started } from './processes.ts';
import { putFiles } from './stand-ins/import/seed.ts';

export const STACK = 'lullplane-sandbox';

const TICK_MS = 150;
const CREDENTIAL_REFRESH_MS = 5 * 60_000;

export interface SandboxOptions {
  directory: string;
  /** A real cluster, instead of the simulated one. */
  kubeconfig?: string;
  /** How many are simulated; one by default. */
  clusters?: number;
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
  simulated?: Simulated;
  /** That one, and the others. */
  fleet: Simulated[];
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
        for (const { cluster } of sandbox.fleet) cluster.stop();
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

  const emulator = startEmulator(processes, template).then(emulatorSettings);
  const names = Array.from({ length: options.clusters ?? 1 }, (_, index) => clusterName(index));
  const [aws, { outputs, plan }, fleet] = await Promise.all([
    emulator,
    emulator.then((settings) => provision(template, STACK, settings)),
    own ? [] : Promise.all(names.map((name) => startSimulated(processes, name, kinds, emulator))),
  ]);
  await putFiles(aws, BUNDLE_BUCKET, '', {});
  await publishCatalog(tableOf(outputs, aws), kinds);
  const client = await Lullplane.connect({ stack: STACK, cluster: CLUSTER, aws });

  for (const { name, cluster, kubeconfig } of fleet) {
    await storeKubeconfig(client, name, kubeconfig);
    repeat(TICK_MS, () => cluster.tick());
  }
  if (own) {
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
  const register = async (name: string) => {
    const { resource } = await client.apply({
      kind: 'Cluster',
      metadata: { name, labels: { ring: name === CLUSTER ? 'canary' : 'prod' } },
      spec: {
        connection: { kubeconfigSecret: name },
        provider: { type: 'aws-free-tier', region: REGION },
        watch: true,
        settings: settingsFor(kinds),
      },
    });
    await client.wait(resource);
  };
  await Promise.all(names.map(register));
  // Only now, as a rate fires at once and needs the Cluster.
  if (commands.length > 0) hostOf('schedules', { mappings: [], schedules: commands })();

  return {
    client,
    aws,
    simulated: fleet[0],
    fleet,
    environment: {
      ...emulatorEnvironment(aws.endpoint),
      LULLPLANE_STACK: STACK,
      LULLPLANE_CLUSTER: CLUSTER,
      KUBECONFIG: own ? resolve(options.kubeconfig ?? '') : writeContexts(options.directory, fleet),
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
