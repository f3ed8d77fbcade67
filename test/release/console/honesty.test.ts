// The console says what is wrong, where it can be seen, and says when it does not know.
import { expect } from 'vitest';
import { keyOf } from '../../../lib/api/resource.ts';
import { itemKeys } from '../../../lib/store/items.ts';
import { scenario } from '../../harness/scenario.ts';
import { pullJob } from '../../scenario/image-list-pull-job/fixtures.ts';
import { group, service } from '../../scenario/service-group/fixtures.ts';
import { audit, IN_BROWSER, isInView, lists, open, pathOf, press, shows, SOON, textOf, useBrowser } from './browser.ts';

useBrowser();

scenario(
  'the cause of a failure is on screen, and no bar hides it or looks like success',
  IN_BROWSER,
  async (world) => {
    const pull = await world.apply(pullJob({ images: ['web:1', 'web:missing'], parallelism: 3 }));
    const shop = await world.apply(group([service('web'), service('api', { image: 'api:crash' })]));
    await world.untilPhase(pull, 'Failed');
    await world.untilReason(shop, 'CrashLoopBackOff');
    const { both, visit } = await open(world.client);
    await both(async (page) => {
      await lists(page, ['warm', 'shop', 'test']);
      const [failed, crashing] = ['web:missing', 'CrashLoopBackOff'].map((hasText) =>
        page.locator('.verdict', { hasText }),
      );
      expect([await isInView(page, failed), await isInView(page, crashing)]).toEqual([true, true]);
      expect(await failed.getByRole('progressbar').getAttribute('value')).toBe('50');
      expect(await failed.innerText()).toContain('1 of 2 images, 1 failed');
      expect(await crashing.getByRole('progressbar').count()).toBe(1);
      await audit(page, 'resources');
    });
    await visit(pathOf(shop));
    await both(async (page) => {
      await shows(page, 'CrashLoopBackOff', '.callout');
      expect(await isInView(page, page.locator('.callout'))).toBe(true);
      await audit(page, 'group');
    });
  },
);

scenario('a table stays where it was scrolled to while it changes', IN_BROWSER, async (world) => {
  const shop = await world.apply(group([service('a-service-with-a-rather-long-name')]));
  await world.untilReady(shop);
  const { both, desk } = await open(world.client, pathOf(shop));
  await desk.setViewportSize({ width: 780, height: 400 });
  const table = (page) => page.getByRole('group', { name: 'Services' });
  const place = (page) => table(page).evaluate((it) => [it.scrollLeft, it.ownerDocument.defaultView.scrollY]);
  await both((page) =>
    table(page).evaluate((it) => (it.ownerDocument.defaultView.scrollTo(0, 50), it.scrollTo(30, 0))),
  );
  await world.untilReady(
    await world.patch(shop, { spec: { services: [service('another-service-with-a-long-name')] } }),
  );
  await both(async (page) => {
    await expect.poll(() => table(page).innerText(), SOON).toContain('another-service');
    expect(await place(page)).toEqual([30, 50]);
  });
});

scenario('a stack that hangs, or a console that ends, is told of within ten seconds', IN_BROWSER, async (world) => {
  for (let number = 0; number < 12; number += 1) await world.apply(pullJob({}, { name: `pull-${number}` }));
  await world.drain();
  const { both, close } = await open(world.client);
  await both(async (page) => {
    await shows(page, 'pull-9');
    await shows(page, 'Live', 'header');
    await page.evaluate('scrollTo(0, 400)');
  });
  const warns = async (page, cause) => {
    await expect.poll(() => textOf(page, 'header'), { timeout: 10_000, interval: 100 }).toMatch(cause);
    expect(await textOf(page, 'header')).toMatch(
      /^Not updating: .* This is from \d\d:\d\d:\d\d, (\d+s ago|just now)\.$/,
    );
    expect([await page.evaluate('scrollY > 300'), await isInView(page, page.locator('.warning'))]).toEqual([
      true,
      true,
    ]);
  };

  const hang = Promise.withResolvers<undefined>();
  world.lambdas.interceptors.push(() => hang.promise);
  await both((page) => warns(page, 'the stack has not answered for 4 seconds'));
  await both((page) => audit(page, 'warning'));
  hang.resolve(undefined);
  await both((page) => shows(page, /^Live$/, 'header'));

  close();
  await both(async (page) => {
    await warns(page, '"lullplane console" cannot be reached');
    await page.clock.setFixedTime(Date.now() + 2.5 * 3_600_000);
    await shows(page, /This is from .*, 2h \d+m ago/, 'header');
    await shows(page, '2h ago', '.row time');
  });
});

scenario('a group on an unreachable cluster is unknown, and an overdue one is stale', IN_BROWSER, async (world) => {
  const shop = await world.apply(group([service('web')]));
  await world.untilReady(shop);
  await world.drain();
  const { both, visit } = await open(world.client, '?q=kind:ServiceGroup');
  await both((page) => shows(page, 'Healthy', '.row .badge'));

  // The Cluster notices before the group's own step does.
  world.clusterIsUp = false;
  const cluster = await world.tell('reconcile', { kind: 'Cluster', name: 'test' });
  await world.untilPhase(cluster, 'Unreachable');
  await world.drain();
  const isUnknown = async (page) => {
    await shows(page, /^Unknown$/, 'main .badge');
    await shows(page, /ClusterUnreachable .* It was Healthy when last seen/, '.verdict');
    expect(await page.getByRole('progressbar').count()).toBe(0);
  };
  await both(isUnknown);
  await world.untilReason(shop, 'ClusterUnreachable');
  await visit(pathOf(shop));
  await both(isUnknown);

  world.clusterIsUp = true;
  await world.untilReady(shop);
  await world.drain();
  await visit('?q=is:stale');
  await both((page) => shows(page, 'Nothing matches'));
  world.jump(1200);
  await both((page) => lists(page, ['test', 'shop']));
});

scenario(
  'a long timeline says that there is more and leads to it; two lives stand apart',
  IN_BROWSER,
  async (world) => {
    const target = await world.apply(pullJob());
    await world.untilReady(target);
    await world.untilGone(await world.tell('delete', target));
    await world.advance(5);
    const firstLife = world.transitions(target).length;
    const { metadata } = await world.untilReady(await world.apply(pullJob()));
    await world.drain();
    const last = world.transitions(target).at(-1)!;
    await world.lambdas.database.table.writeAll(
      Array.from({ length: 213 - last.sequence }, (_, index) => ({
        ...itemKeys.history(keyOf(target), metadata.uid, last.sequence + index + 1),
        value: JSON.stringify({ ...last, sequence: last.sequence + index + 1 }),
      })),
    );
    const { both } = await open(world.client, pathOf(target, 'timeline'));
    await both(async (page) => {
      for (const count of [100, 200]) {
        await shows(page, `These are the latest ${count} transitions`);
        expect(await page.locator('.entry').count()).toBe(count);
        await press(page, 'Show earlier ones');
      }
      await shows(page, 'An earlier resource of this name, now deleted');
      const lives = await page.locator('section').all();
      expect(await Promise.all(lives.map((life) => life.locator('.entry').count()))).toEqual([213, firstLife]);
      expect(await lives[1].locator('.entry').first().innerText()).toContain('→ Deleted');
      expect(await textOf(page)).not.toMatch(/Show earlier|expired or lost/);
    });
  },
);
