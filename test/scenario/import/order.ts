import { expect } from 'vitest';
import { putFiles } from '../../../infra/sandbox/stand-ins/import/seed.ts';
import { importOf, prepare } from './fixtures.ts';

/** In one `send`, to several intakes and steps side by side. Each has a dump and a table of its own. */
export async function sendInOrder(world, names: string[]) {
  Object.assign(await prepare(world), { secondsPerTask: 1, faults: { hangAt: 0.5 } });
  await Promise.all(names.map((name) => putFiles(world.aws, 'dumps', `${name}/`, { [`shop.of_${name}x.csv`]: '1\n' })));
  world.lambdas.workers = 4;
  await world.client.send(
    names.map((name) => ({
      action: 'apply',
      manifest: importOf({ source: { uri: `s3://dumps/${name}/` } }, { name }),
    })),
  );
  await world.untilPhase({ kind: 'Import', name: names[0] }, 'Running');
  const all = await Promise.all(names.map((name) => world.get({ kind: 'Import', name })));
  expect(all.map(({ status }) => status.queuePosition ?? 0)).toEqual([...names.keys()]);
  world.standIns.lightning.faults = {};
}

export async function loadedInOrder(world, names: string[]) {
  for (const name of names) await world.untilPhase({ kind: 'Import', name }, 'Completed');
  return world.standIns.lightning.tasks.map(({ mydumper }) => /dumps\/([\w-]+)/.exec(mydumper['data-source-dir'])![1]);
}
