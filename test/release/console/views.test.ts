import { expect } from 'vitest';
import { scenario } from '../../harness/scenario.ts';
import { noteOf, scenario as withOwnKinds } from '../../scenario/engine/own-kinds.ts';
import { importOf, prepare } from '../../scenario/import/fixtures.ts';
import { run, runsOf, scheduleOf } from '../../scenario/schedule/fixtures.ts';
import { group, OWN, ports, service } from '../../scenario/service-group/fixtures.ts';
import { audit, comesToShow, IN_BROWSER, lists, open, pathOf, shows, textOf, useBrowser } from './browser.ts';

useBrowser();

scenario("a resource's pods stand under their workloads, each with its log", IN_BROWSER, async (world) => {
  const shop = await world.apply(group([service('web', { ports, scale: 2 }), service('api', { image: 'api:crash' })]));
  await world.untilReason(shop, 'CrashLoopBackOff');
  const { desk, phone } = await open(world.client, pathOf(shop, 'objects'));
  for (const page of [desk, phone]) {
    await comesToShow(world, page, /Deployment[^]*Service/);
    const under = (name) => page.locator('.tree > ul > li', { hasText: new RegExp(`^Deployment.*--shop${name}`) });
    expect(await under('api').locator('li').allInnerTexts()).toEqual([expect.stringContaining('CrashLoopBackOff')]);
    expect(await under('web').locator('li').count()).toBe(2);
    await audit(page, 'tree');
    await under('web').getByRole('button').first().click();
    await comesToShow(world, page, 'started from web:1', '.log');
    await audit(page, 'log');
  }
  await desk.getByLabel('Follow').check();
  const pod = (await textOf(desk, 'section:has(.log) h2')).replace('Log of ', '');
  world.cluster
    .find({ namespace: OWN, name: pod })!
    .logOf('web')
    .push({ time: new Date().toISOString(), text: 'a later line\n' });
  await comesToShow(world, desk, 'a later line', '.log');
});

scenario("an Import's rate is plotted, and its log is there after its pod", IN_BROWSER, async (world) => {
  (await prepare(world)).secondsPerTask = 200;
  const target = await world.apply(importOf());
  const resource = await world.untilPhase(target, 'Completed');
  const { points }: any = (await world.client.details(resource)).get('samples');
  expect(points.filter(([, rate]) => rate > 0).length).toBeGreaterThan(1);
  const { both, desk } = await open(world.client, pathOf(target));
  await both(async (page) => {
    const plot = page.getByRole('img', { name: /^Rate: .*B\/s at last, and [1-9].*B\/s at most$/ });
    expect((await plot.locator('polyline').getAttribute('points'))?.split(' ')).toHaveLength(points.length + 1);
    await shows(page, 'shop.orders');
    await audit(page, 'plot');
  });
  await desk.getByRole('link', { name: 'Objects' }).click();
  await comesToShow(world, desk, 'its log was kept');
  await desk.getByRole('button', { name: /^Log of/ }).click();
  await comesToShow(world, desk, 'Welcome', '.log');
});

scenario('a schedule shows its runs, in the list and on its page', IN_BROWSER, async (world) => {
  const nightly = await world.apply(scheduleOf());
  await world.untilReady(nightly);
  for (const count of [1, 2]) {
    await run(world, nightly);
    await world.until(
      async () => (await runsOf(world)).filter(({ status }) => status.phase === 'Succeeded')[count - 1],
    );
    await world.advance(61);
  }
  const names = (await runsOf(world)).map(({ metadata }) => metadata.name);
  const { both } = await open(world.client, '?q=kind:Schedule');
  await both(async (page) => {
    await shows(page, /Schedule\s+cron\(30 2 [^]*Next run/);
    const runs = await page.locator('.runs a').all();
    expect(await Promise.all(runs.map((it) => it.getAttribute('title')))).toEqual(
      names.map((it) => `${it}: Succeeded`),
    );
    await audit(page, 'schedules');
    await page.getByRole('link', { name: 'nightly', exact: true }).click();
    await lists(page, names.toReversed());
    await audit(page, 'schedule');
  });
});

withOwnKinds(
  "a team's own kind has its columns, objects, manifest and revisions side by side",
  IN_BROWSER,
  async (world) => {
    const note = await world.apply(noteOf({ text: 'one' }));
    for (const text of ['two', 'three']) await world.untilReady(await world.patch(note, { spec: { text } }));
    const { both, desk, visit } = await open(world.client);
    await desk.getByRole('navigation', { name: 'Main' }).getByRole('link', { name: 'Note' }).click();
    await shows(desk, /Written[^]*Seen\s+three/, '.row');
    await visit(pathOf(note, 'revisions'));
    await both(async (page) => {
      const changed = () => page.locator('tr:has(del)').locator('td');
      await shows(page, 'Generation 2', '.diff');
      expect(await changed().allTextContents()).toEqual(['  text: two', '  text: three']);
      await page.getByRole('combobox', { name: 'From' }).selectOption('1');
      await shows(page, 'Generation 1', '.diff');
      expect(await changed().allTextContents()).toEqual(['  text: one', '  text: three']);
      expect(await textOf(page)).not.toMatch(/Roll back|Pause/);
      await audit(page, 'revisions');
      await page.getByRole('link', { name: 'Manifest' }).click();
      await shows(page, /kind: Note[^]*seen: three/);
      await audit(page, 'manifest');
    });
    await desk.getByRole('link', { name: 'Objects' }).click();
    await comesToShow(world, desk, /ConfigMap · default\s+team/);
    await expect.poll(() => desk.title()).toBe('team · Lullplane');
  },
);
