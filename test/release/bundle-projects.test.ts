// Published manifests, from clones of github.com/stefanprodan/podinfo, kubernetes/ingress-nginx and
// prometheus-operator/kube-prometheus beside this checkout, or in LULLPLANE_PROJECTS.
import { existsSync, globSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { emulatorEnvironment } from '../../infra/sandbox/aws/moto.ts';
import { putFiles } from '../../infra/sandbox/stand-ins/import/seed.ts';
import { readDocuments } from '../../lib/client/documents.ts';
import { Discovery } from '../../lib/kinds/bundle/steps/discovery.ts';
import { Secrets } from '../../lib/kube/builtin.ts';
import { runApart } from '../harness/apart.ts';
import { inWorld } from '../harness/scenario.ts';
import { BIN, scratchDirectory, succeed } from '../harness/shell.ts';
import { previewOf, withoutCrds } from '../scenario/bundle/fixtures.ts';

const CLONES = resolve(process.env.LULLPLANE_PROJECTS ?? '..');
const KEPT = new Set(['Namespace', 'PersistentVolumeClaim', 'CustomResourceDefinition']);
const STORE = 's3://bundles';

const PROJECTS = [
  { name: 'podinfo', tags: ['6.11.0', '6.14.1'], path: 'deploy', overlay: 'overlays/production' },
  {
    name: 'ingress-nginx',
    tags: ['controller-v1.14.5', 'controller-v1.15.1'],
    path: 'deploy/static/provider/cloud',
    // Its Job would make this, if it really ran.
    secrets: [{ metadata: { namespace: 'ingress-nginx', name: 'ingress-nginx-admission' } }],
  },
  { name: 'kube-prometheus', tags: ['v0.17.0', 'v0.18.0'], path: 'manifests' },
];

const parse = (text): any[] => readDocuments(text, 'input').map(({ value }) => value);
const nameOf = ({ kind, metadata }) => `${kind} ${metadata.namespace ?? ''}/${metadata.name}`;
const lullplane = async (args, env = {}) => parse(await succeed(process.execPath, [BIN, ...args], { env }))[0];

async function render({ name, path, overlay }: any, tag) {
  const directory = scratchDirectory();
  await succeed('git', ['-C', join(CLONES, name), 'archive', '-o', join(directory, 'release.tar'), tag, path]);
  await succeed('tar', ['-xf', 'release.tar'], { cwd: directory });
  const built = join(directory, 'built.yaml');
  if (overlay) writeFileSync(built, await succeed('kubectl', ['kustomize', join(directory, path, overlay)]));
  const files = overlay
    ? [built]
    : globSync(join(directory, path, '**/*.yaml')).filter((file) => !file.endsWith('kustomization.yaml'));
  return {
    objects: files.flatMap((file) => parse(readFileSync(file))),
    args: ['bundle', name, '--omit-secrets', ...files.flatMap((file) => ['-f', file])],
  };
}

async function present({ kube, settle }, objects) {
  await settle();
  const discovery = new Discovery(kube);
  const found = new Set();
  for (const object of objects) {
    const type = await discovery.exactly(object);
    const namespace = type?.clusterWide ? undefined : object.metadata.namespace;
    if (type && (await kube.get(type, { namespace, name: object.metadata.name }))) found.add(nameOf(object));
  }
  return found;
}

for (const project of PROJECTS)
  test.skipIf(!existsSync(join(CLONES, project.name)))(
    `${project.name} becomes Ready, is upgraded, and leaves only what holds data`,
    async () => {
      const releases = await Promise.all(project.tags.map((tag) => render(project, tag)));
      const all = releases.flatMap(({ objects }) => objects).filter(({ kind }) => kind !== 'Secret');
      const { allow, objectTypes } = await lullplane([...releases[1].args, '--types']);
      const cluster = {
        settings: {
          Bundle: {
            store: STORE,
            allow: allow.map((type) => (/^(Cluster)?Role\./.test(type) ? { type, escalate: true } : type)),
          },
        },
        access: [{ namespaces: ['*', 'kube-system'], objectTypes }],
        podPolicy: {
          serviceAccounts: ['*'],
          priorityClasses: ['*'],
          allowHostPath: true,
          allowHostNetwork: true,
          allowPrivileged: true,
        },
      };
      await inWorld({ cluster }, async (world) => {
        const crds = releases[1].objects.filter(({ kind }) => kind === 'CustomResourceDefinition');
        await withoutCrds(world, crds);
        await putFiles(world.aws, 'bundles', '', {});
        const checkMemory = runApart(world, ['sync-bundle']);
        const secrets = project.secrets ?? releases[1].objects.filter(({ kind }) => kind === 'Secret');
        const env = emulatorEnvironment(await world.plane.motoUrl());
        const manifests = await Promise.all(releases.map(({ args }) => lullplane([...args, '--store', STORE], env)));

        const target = await world.apply(manifests[0]);
        await world.advance(1);
        for (const secret of secrets) await world.kube.create(Secrets, secret);
        await world.untilReady(target, { seconds: 300 });
        const changes = await previewOf(world, manifests[1]);
        expect(changes.filter((change) => change.startsWith('conflict'))).toEqual([]);
        expect(changes.filter((change) => change.startsWith('change Deployment'))).not.toEqual([]);
        const { status } = await world.untilReady(await world.apply(manifests[1]), { seconds: 300 });

        await world.advance(400);
        world.lambdas.calls.length = 0;
        await world.advance(400);
        expect(world.kubeWrites()).toEqual([]);
        const lasting = (objects) => objects.filter(({ kind }) => kind !== 'Job' && kind !== 'Secret');
        const kept = all.filter(({ kind }) => KEPT.has(kind));
        expect(await present(world, lasting(all))).toEqual(
          new Set([...lasting(releases[1].objects), ...kept].map(nameOf)),
        );

        await world.untilGone(await world.tell('delete', target));
        expect(await present(world, all)).toEqual(new Set(kept.map(nameOf)));
        console.log(
          `${project.name}: ${status.objects} objects, ${changes.length} changed, ${new Set(kept.map(nameOf)).size} kept`,
        );
        checkMemory();
      });
    },
  );
