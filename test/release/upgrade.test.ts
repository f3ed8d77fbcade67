// The last release's own functions run its own examples, and today's take over.
import { spawnSync } from 'node:child_process';
import { globSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect } from 'vitest';
import { ROOT } from '../../infra/root.ts';
import { readDocuments } from '../../lib/client/index.ts';
import { Pods } from '../../lib/kube/builtin.ts';
import { scenario } from '../harness/scenario.ts';
import { succeed } from '../harness/shell.ts';

const RELEASE = '4410861';
const isInHistory = spawnSync('git', ['cat-file', '-e', RELEASE]).status === 0;
/** Inside the checkout, where it finds the same packages. */
const source = join(ROOT, 'dist/release');

beforeAll(async () => {
  if (!isInHistory) return undefined;
  mkdirSync(source, { recursive: true });
  await succeed('sh', ['-ec', `git archive ${RELEASE} functions lib examples/manifests | tar -x -C dist/release`]);
  return () => rmSync(source, { recursive: true });
});

/** The changelog's step that puts off the one restart which it announces. */
const tolerations = ['lb', 'master', 'control-plane'].map((role) => ({
  key: `node-role.kubernetes.io/${role}`,
  operator: 'Exists',
  effect: 'NoSchedule',
}));
const cluster = {
  provider: { type: 'aws-free-tier', region: 'us-east-1' },
  settings: { ServiceGroup: { tolerations } },
};

scenario(
  'an upgrade restarts no pod, and what was stored runs on, scales and is deleted',
  { skip: !isInHistory, cluster, source },
  async (world) => {
    await Promise.all(world.cluster.standIns.map(async (standIn) => standIn.seed?.()));
    const manifests = globSync(join(source, 'examples/manifests/*.yaml')).flatMap((file) =>
      readDocuments(readFileSync(file), file).map(({ value }): any => value),
    );
    const { Import: imports = [], others = [] } = Object.groupBy(manifests, ({ kind }) =>
      kind === 'Import' ? kind : 'others',
    );
    const targets: any[] = [];
    for (const manifest of others) targets.push(await world.apply(manifest));
    for (const target of targets) await world.untilReady(target);
    const importing = await world.apply(imports[0]);
    await world.untilPhase(importing, 'Running');
    const running = async () =>
      (await world.kube.list(Pods)).filter(({ metadata }) => metadata.ownerReferences?.[0].kind !== 'Job');
    const before = await running();

    world.lambdas.source = ROOT;
    await world.untilPhase(importing, 'Completed');
    await world.advance(700);
    for (const target of targets) await world.untilReady(target);
    const after = new Set((await running()).map(({ metadata }) => metadata.uid));
    const [restarted, kept] = [false, true].map((isKept) =>
      before.filter(({ metadata }) => after.has(metadata.uid) === isKept),
    );
    const groups = targets.filter(({ kind }) => kind === 'ServiceGroup');
    expect(restarted.map(({ metadata }) => metadata.name)).toEqual([]);
    const { namespace } = (await world.get(groups[0])).status;
    expect(kept.filter(({ metadata }) => metadata.namespace === namespace).length).toBeGreaterThan(1);
    expect(kept.filter(({ metadata }) => metadata.name.includes('dm-')).length).toBeGreaterThan(2);
    expect(world.standIns.lightning.tasks).toHaveLength(1);
    for (const manifest of manifests)
      expect((await world.command({ action: 'apply', manifest })).result).toBe('Unchanged');

    const { spec } = await world.get(groups[0]);
    const [first, ...rest] = spec.services;
    await world.untilReady(
      await world.patch(groups[0], { spec: { services: [{ ...first, scale: first.scale + 1 }, ...rest] } }),
    );
    await world.tell('rollback', groups[0]);
    expect((await world.untilReady(groups[0])).spec).toEqual(spec);
    const dm = targets.find(({ kind }) => kind === 'DMCluster');
    await world.untilReady(await world.patch(dm, { spec: { worker: { replicas: 1 } } }));
    for (const target of [importing, ...targets]) await world.untilGone(await world.tell('delete', target));
    await world.settle();
    expect(await running()).toEqual([]);
  },
);
