import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { putSqlService } from '../../infra/sandbox/stand-ins/import/seed.ts';
import { bundle } from '../../infra/toolchain/build.mjs';
import { jsonBytes } from '../../lib/api/values.ts';
import { dataImport } from '../../lib/kinds/import/definition.ts';
import { scenario } from '../harness/scenario.ts';
import type { World } from '../harness/world.ts';
import { importOf, serveListing, untilReleased } from '../scenario/import/fixtures.ts';

const MEMORY_MIB = 256;
const ITEM_BYTES = 400 * 1024;
/** Heap limits of the size that Lambda gives a function of 256 MB. */
const HEAP = ['--max-old-space-size=218', '--max-semi-space-size=6'];

/** Runs each of the kind's steps as its bundle, warm, in a child process. Returns their peak resident memory so far. */
async function runStepsApart(world: World) {
  const peaks: Record<string, number> = {};
  const { lambdas, plane } = world;
  const children = new Map<string, ReturnType<typeof fork>>();
  for (const name of Object.keys(dataImport.steps)) {
    const directory = join(plane.directory, 'bundles', name);
    await bundle(join(import.meta.dirname, `../../functions/${name}.ts`), directory);
    const child = fork(join(import.meta.dirname, 'import-function.ts'), [name, join(directory, 'index.mjs')], {
      execArgv: HEAP,
      env: { ...process.env, AWS_ACCESS_KEY_ID: 'APART' },
      stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
    });
    children.set(name, child);
    onTestFinished(() => void child.kill());
  }

  const [invoke, handle] = [lambdas.invoke.bind(lambdas), plane.gateway.handle];
  lambdas.invoke = async (name, event) => {
    const child = children.get(name);
    if (!child) return invoke(name, event);
    plane.gateway.handle = (call) => handle({ ...call, accessKey: 'APART', caller: name });
    child.send({ event, now: Date.now(), timeoutSeconds: dataImport.steps[name].timeoutSeconds ?? 60 });
    const done = new AbortController();
    const [reply] = await Promise.race(['message', 'exit'].map((type) => once(child, type, { signal: done.signal })));
    done.abort();
    plane.gateway.handle = handle;
    if (!reply?.peakMiB) throw new Error(`${name} died`);
    peaks[name] = Math.round(reply.peakMiB);
    return { failed: reply.failed, isKilled: false };
  };
  return peaks;
}

scenario(
  'three imports of 100,000 files in 5,000 tables, side by side, stay within memory and the item limit',
  async (world) => {
    const peaks = await runStepsApart(world);
    serveListing(world, { tables: 5000, filesPerTable: 20 });
    const broken = 'shop.orders_of_one_of_very_many_customers_04321';
    const lightning = Object.assign(world.standIns.lightning, {
      secondsPerTask: 120,
      faults: { checksum: broken } as any,
    });
    let largestItem = 0;
    world.lambdas.interceptors.push(({ service, writes, body }) => {
      if (service !== 'dynamodb' || !writes) return undefined;
      const { RequestItems, ...single } = JSON.parse(body);
      largestItem = Math.max(
        largestItem,
        ...(RequestItems ? Object.values(RequestItems).flat() : [single]).map(jsonBytes),
      );
      return undefined;
    });

    const names = ['one', 'two', 'three'];
    await Promise.all(names.map((name) => putSqlService(world.kube, name)));
    await world.client.send(
      names.map((name) => ({
        id: name,
        action: 'apply',
        manifest: importOf({ clusterName: name, backend: name === 'one' ? 'local' : 'tidb' }, { name }),
      })),
    );
    const targets = names.map((name) => ({ kind: 'Import', name }));
    const precheck = { files: 100_000, tables: 5000, bytes: 100_000 * 2 ** 20 };
    for (const target of targets.slice(1))
      expect(await untilReleased(world, target)).toMatchObject({ phase: 'Completed', precheck });
    // The worst case: every table's checkpoint must be read to find the one that failed.
    expect(await untilReleased(world, targets[0])).toMatchObject({
      reason: 'ChecksumFailed',
      precheck,
      unfinished: { toEmpty: [broken] },
    });
    lightning.faults = {};
    expect(await untilReleased(world, await world.tell('retry', targets[0]))).toMatchObject({
      phase: 'Completed',
      progress: { tablesDone: 5000, percent: 100 },
    });

    console.log(`peak resident MiB: ${JSON.stringify(peaks)}; largest write: ${largestItem} bytes`);
    expect(Object.keys(peaks)).toHaveLength(4);
    for (const [name, peak] of Object.entries(peaks)) expect(peak, name).toBeLessThan(MEMORY_MIB);
    expect(largestItem).toBeLessThan(ITEM_BYTES);
  },
);
