import { expect } from 'vitest';
import { applySet } from '../../../lib/client/index.ts';
import { driven } from '../../harness/driven.ts';
import { appOf, problemsOf, running, scenario } from './fixtures.ts';

const WEB = { kind: 'App', name: 'web' };
const rollBack = (world, toGeneration?, sender?) =>
  world.command({ action: 'rollback', ...world.client.resolve(WEB), toGeneration }, sender);
const generations = async (world) => (await world.client.revisions(WEB)).map(({ generation }) => generation);

scenario('a rollback goes to the last revision that was Ready, however many failed since', async (world) => {
  await world.untilReady(await world.apply(appOf('web:1')));
  expect(problemsOf(await rollBack(world))).toContain('no other revision was ever Ready');
  for (let attempt = 2; attempt <= 24; attempt += 1) await world.apply(appOf(`web-${attempt}:bad`));
  expect(await generations(world)).toEqual([1, ...Array.from({ length: 20 }, (_, index) => index + 5)]);
  expect(problemsOf(await rollBack(world, 3))).toContain('no revision of generation 3 is kept; those kept are 1, 5, 6');

  await world.tell('pause', WEB);
  await rollBack(world, undefined, 'ONCALL');
  expect(await world.get(WEB)).toMatchObject({ metadata: { paused: true }, spec: { image: 'web:1' } });
  expect((await world.client.revisions(WEB)).at(-1)).toMatchObject({
    generation: 26,
    rolledBackTo: 1,
    command: { sender: 'ONCALL' },
  });
});

scenario('revisions outlast a deletion, and a rollback stays within the present life', async (world) => {
  await world.untilReady(await world.apply(appOf('web:1')));
  await world.untilReady(await world.apply(appOf('web:2')));
  await world.untilGone(await world.tell('delete', WEB));
  expect(await generations(world)).toEqual([1, 2]);
  await world.apply(appOf('web:3'));
  expect(problemsOf(await rollBack(world, 2))).toContain('those kept are 1');
});

scenario('a set prunes only its own, and only after every apply was accepted', async (world) => {
  const apply = (set, manifests, options = {}) =>
    driven(world, applySet(world.client, set, manifests, { prune: true, ...options }));
  const [web, db] = [appOf('web:1'), appOf('db:1', 'db')];
  await apply('shop', [web, db]);
  await world.apply({ ...appOf('own:1'), metadata: { name: 'own', labels: { 'lullplane.io/set': 'shop' } } });
  expect(problemsOf((await apply('other', [db]))[0])).toContain('belongs to set shop');
  await expect(apply('shop', [])).rejects.toThrow('has no manifest');
  await apply('shop', [web, appOf('cache:1', 'cache', { replicas: 50 })]);
  expect((await apply('shop', [web], { preview: true })).at(-1).answer.resource).toMatchObject({
    action: 'delete',
    name: 'db',
  });
  await world.advance(5);
  expect(Object.keys(await running(world))).toEqual(['db.test', 'own.test', 'web.test']);

  await apply('shop', [web]);
  await world.advance(5);
  expect(Object.keys(await running(world))).toEqual(['own.test', 'web.test']);
});
