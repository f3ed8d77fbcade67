// What a worker process starts once, and its scenarios use in turn.
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { emulatorEnvironment, startMoto } from '../../infra/sandbox/aws/moto.ts';
import { awaitServed, type Crd, Crds, installCrd } from '../../infra/sandbox/cluster/crds.ts';
import { startSimulatedControlPlane } from '../../infra/sandbox/cluster/start.ts';
import { Processes } from '../../infra/sandbox/processes.ts';
import { grant } from '../../infra/sandbox/sandbox.ts';
import { functionEnvironment, functionPlans } from '../../infra/stack/functions.ts';
import { stackOptions } from '../../infra/stack/options.ts';
import { hashOf } from '../../lib/api/hash.ts';
import { rbacObjects } from '../../lib/cluster/rbac.ts';
import { kinds } from '../../lib/kinds/index.ts';
import { resolve } from './aws-calls.ts';
import { Gateway } from './gateway.ts';
import { stopStatefulSets, wipe } from './wipe.ts';

export const STACK_OPTIONS = stackOptions(kinds, { logLevel: 'DEBUG' });
/** The access key of the functions' own roles. */
export const FUNCTION_KEY = 'FUNCTION';

export type Plane = Awaited<ReturnType<typeof start>>;

let started: Promise<Plane> | undefined;
export const sharedPlane = () => (started ??= start());

async function start() {
  const processes = new Processes(mkdtempSync(join(tmpdir(), 'lullplane-test-')));
  processes.removeDirectoryOnExit();
  const plane = await startSimulatedControlPlane(processes, []);
  for (const { name, rbac = [] } of functionPlans(STACK_OPTIONS)) {
    await grant(plane.kube, rbacObjects(rbac, { name: `function-${name}`, subject: { kind: 'User', name } }));
  }
  const gateway = new Gateway(plane);
  await gateway.start();
  const environment = Object.entries(functionEnvironment(STACK_OPTIONS)).map(([name, value]) => [name, resolve(value)]);
  Object.assign(process.env, emulatorEnvironment(gateway.awsUrl, FUNCTION_KEY), Object.fromEntries(environment), {
    LULLPLANE_GOOGLE_ENDPOINT: `${gateway.awsUrl}/google`,
  });

  const revision = async () =>
    Number((await plane.kube.json<any>({ path: '/api/v1/podtemplates' })).metadata.resourceVersion);
  // The controllers' own start-up writes belong to the baseline.
  let baseline = 0;
  while (baseline !== (baseline = await revision())) await sleep(400);

  const installed = new Map<string, Crd>();
  let moto: Promise<string> | undefined;
  let motoIsDirty = false;
  return {
    ...plane,
    gateway,
    directory: processes.directory,
    wipeNamespace: (namespace: string) => wipe(plane, baseline, namespace),

    /** Started on first use: most scenarios need none of S3, EC2, EKS and STS. */
    motoUrl() {
      motoIsDirty = true;
      return (moto ??= startMoto(processes));
    },

    async reset() {
      await stopStatefulSets(plane);
      // Again until nothing is found, as controllers may recreate an object whose owner they still remember.
      while ((await wipe(plane, baseline)) > 0) await sleep(30);
      if (motoIsDirty) await fetch(`${await moto}/moto-api/reset`, { method: 'POST' });
      motoIsDirty = false;
    },

    /** Makes these the only CRDs. */
    async setCrds(crds: Crd[]) {
      const wanted = new Map(crds.map((crd) => [hashOf(crd), crd]));
      const remove = async ([hash, crd]: [string, Crd]) => {
        const live = await plane.kube.get(Crds, crd.metadata);
        if (live) await plane.kube.delete(Crds, live.metadata);
        while (await plane.kube.get(Crds, crd.metadata)) await sleep(20);
        await awaitServed(plane.kube, crd, false);
        installed.delete(hash);
      };
      await Promise.all([...installed].filter(([hash]) => !wanted.has(hash)).map(remove));
      await Promise.all(
        [...wanted]
          .filter(([hash]) => !installed.has(hash))
          .map(([hash, crd]) => installCrd(plane.kube, installed.set(hash, crd) && crd)),
      );
    },
  };
}
