import { randomUUID } from 'node:crypto';
import { expect, onTestFinished } from 'vitest';
import { keyOf } from '../../lib/api/resource.ts';
import { startConsole } from '../../lib/console/server.ts';
import { itemKeys } from '../../lib/store/items.ts';
import { scenario } from '../harness/scenario.ts';
import { pullJob } from '../scenario/image-list-pull-job/fixtures.ts';
import { group, service } from '../scenario/service-group/fixtures.ts';
import { audit, IN_BROWSER, lists, newPage, search, shows, textOf, useBrowser } from '../release/console/browser.ts';

useBrowser();

const [CLUSTERS, EACH] = [50, 199];

/** Copies what the stack stored for a resource, as applying 10,000 would take many minutes. */
async function copiesOf(world, ref, refs) {
  const key = keyOf(ref);
  const [item, schedule] = await world.lambdas.database.table.getAll([itemKeys.resource(key), itemKeys.schedule(key)]);
  return refs.flatMap((each) => [
    { ...item, pk: keyOf(each), uid: randomUUID(), listKey: each.kind === 'Cluster' ? item.listKey : each.cluster },
    { ...schedule, pk: keyOf(each) },
  ]);
}

scenario(
  'of 10,000 resources the first page shows in a second, and a refresh reads what changed',
  IN_BROWSER,
  async (world) => {
    const shop = await world.apply(group([service('web'), service('api')]));
    await world.untilPhase(await world.apply(pullJob({ images: ['web:missing'], parallelism: 3 })), 'Failed');
    await world.untilReady(shop);
    await world.drain();
    const names = Array.from({ length: CLUSTERS }, (_, index) => `c${index}`);
    const groups = names.flatMap((cluster) =>
      Array.from({ length: EACH }, (_, n) => ({ ...shop, cluster, name: `g${n}` })),
    );
    const clusters = ['test', ...names].map((name) => ({ cluster: name, kind: 'Cluster', name }));
    await world.lambdas.database.table.writeAll([
      ...(await copiesOf(world, clusters[0], clusters.slice(1))),
      ...(await copiesOf(world, shop, groups)),
    ]);

    const page = await newPage();
    await page.addInitScript(`window.firstRowAt = new Promise((resolve) =>
      new MutationObserver(() => {
        if (document.querySelector('.row.stalled')) requestAnimationFrame(() => resolve(performance.now()));
      }).observe(document, { childList: true, subtree: true }));`);
    const firstPage = async (url) => {
      await page.goto(url);
      return Math.round(await page.evaluate<number>('firstRowAt'));
    };
    // The best of three, as the machine may be busy with something else.
    const [cold, warm]: number[][] = [[], []];
    for (let round = 0; round < 3; round += 1) {
      const { url, close } = await startConsole(world.client);
      cold.push(await firstPage(url));
      await page.goto('about:blank');
      close();
      // Until its last reading has ended.
      await page.waitForTimeout(2000);
    }
    const started = performance.now();
    const { url, close } = await startConsole(world.client);
    onTestFinished(close);
    await page.goto(url);
    await shows(page, /Still reading: [\d,]+ of 10,003/);
    await expect.poll(() => textOf(page), { timeout: 120_000 }).not.toContain('Still reading');
    const whole = Math.round(performance.now() - started);
    await shows(page, /1\s+stalled[^]*10,002\s+ready[^]*1 to 50 of 10,003/);
    for (let round = 0; round < 3; round += 1) warm.push(await firstPage(url));

    let reads = { calls: 0, items: 0 };
    world.lambdas.interceptors.push(async (_call, forward) => {
      const answer: any = await forward();
      const { Item, ScannedCount = 0, Responses = {} } = JSON.parse(answer.body || '{}');
      reads.calls += 1;
      reads.items += ScannedCount + Number(Item !== undefined) + Object.values(Responses).flat().length;
      return answer;
    });
    await page.goto('about:blank');
    const refresh = async () => {
      reads = { calls: 0, items: 0 };
      await (await fetch(`${url}api/resources`, { headers: { 'x-lullplane-console': '' } })).json();
      return { ...reads };
    };
    await refresh();
    const idle = await refresh();
    const interceptor = world.lambdas.interceptors.pop()!;
    await world.tell('pause', shop);
    await world.drain();
    world.lambdas.interceptors.push(interceptor);
    const changed = await refresh();
    console.log(JSON.stringify({ cold, warm, whole, idle, changed }));
    expect(idle).toEqual({ calls: 1, items: 0 });
    // The feed's new page or two, and the resource's two items.
    expect([changed.calls, changed.items]).toEqual([2, expect.toBeOneOf([3, 4])]);
    expect.soft(Math.max(Math.min(...cold), Math.min(...warm))).toBeLessThan(1000);

    await page.goto(url);
    await page.getByRole('link', { name: 'Next', exact: true }).click();
    await shows(page, '51 to 100 of 10,003');
    await audit(page, 'large');
    await search(page, 'is:paused');
    await lists(page, ['shop']);
  },
);
