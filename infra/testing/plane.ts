// What a worker process starts once, and its scenarios use in turn.
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { emulatorEnvironment, startMoto } from '../sandbox/aws/moto.ts';
import { awaitServed, type Crd, Crds, installCrd } from '../sandbox/cluster/crds.ts';
import { startSimulatedControlPlane } from '../sandbox/cluster/start.ts';
import { Processes } from '../sandbox/processes.ts';
import { grant } from '../sandbox/clusters.ts';
import { functionEnvironment } from '../stack/functions.ts';
import { hashOf } from '../../lib/api/hash.ts';
import { rbacObjects } from '../../lib/cluster/rbac.ts';
import type { Live } from '../../lib/kube/types.ts';
import { resolve } from './aws-calls.ts';
import { Gateway } from './gateway.ts';
import { isolateProcess } from './isolation.ts';
import type { Subject } from './subject.ts';
import { stopStatefulSets, wipe } from './wipe.ts';

/** The access key of the functions' own roles. */
export const FUNCTION_KEY = 'FUNCTION';

export type Plane = Awaited<ReturnType<typeof start>>;

let started: Promise<Plane> | undefined;
export const sharedPlane = () => (started ??= start());

async function start() {
  isolateProcess();
  const processes = new Processes(mkdtempSync(join(tmpdir(), 'lullplane-test-')));
  processes.removeDirectoryOnExit();
  const plane = await startSimulatedControlPlane(processes, []);
  const gateway = new Gateway(plane);
  await gateway.start();
  Object.assign(process.env, emulatorEnvironment(gateway.awsUrl, FUNCTION_KEY), {
    LULLPLANE_GOOGLE_ENDPOINT: `${gateway.awsUrl}/google`,
  });

  const revision = async () =>
    Number((await plane.kube.json<Live>({ path: '/api/v1/podtemplates' })).metadata.resourceVersion);
  let baseline = 0;
  let current: Subject | undefined;
  const deploy = async (subject: Subject) => {
    for (const { name, rbac = [] } of subject.plans)
      await grant(plane.kube, rbacObjects(rbac, { name: `function-${name}`, subject: { kind: 'User', name } }));
    for (const [name, value] of Object.entries(functionEnvironment(subject.options)))
      process.env[name] = resolve(value);
    // These rights, and the controllers' own start-up writes, belong to the baseline.
    while (baseline !== (baseline = await revision())) await sleep(400);
    current = subject;
  };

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

    /** Leaves an empty cluster, in which the subject's functions have their rights. */
    async reset(subject: Subject) {
      await stopStatefulSets(plane);
      // Again until nothing is found, as controllers may recreate an object whose owner they still remember.
      if (current) while ((await wipe(plane, baseline)) > 0) await sleep(30);
      if (subject !== current) await deploy(subject);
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
