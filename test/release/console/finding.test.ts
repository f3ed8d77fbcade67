// Searching, filtering and moving about.
import { expect } from 'vitest';
import { Feed } from '../../../lib/store/feed.ts';
import { scenario } from '../../harness/scenario.ts';
import { pullJob } from '../../scenario/image-list-pull-job/fixtures.ts';
import { audit, IN_BROWSER, lists, open, pathOf, search, shows, textOf, useBrowser } from './browser.ts';

useBrowser();

const pull = (name, image = 'web:1', metadata = {}) =>
  pullJob({ images: [image], parallelism: 3 }, { name, ...metadata });

scenario('focus and a selection outlast updates and stop none; Back undoes a search', IN_BROWSER, async (world) => {
  const first = await world.apply(pull('first'));
  await world.untilReady(first);
  const { both, visit } = await open(world.client, '?q=kind:pull');
  await both(async (page) => {
    await page.getByRole('link', { name: 'first' }).focus();
    await page.evaluate('getSelection().selectAllChildren(document.querySelector(".who p"))');
  });
  await world.untilPhase(await world.apply(pull('second', 'web:missing')), 'Failed');
  await world.drain();
  await both(async (page) => {
    await lists(page, ['second', 'first']);
    expect(await page.evaluate('[document.activeElement.innerText, String(getSelection())]')).toEqual([
      'first',
      'ImageListPullJob · test · default',
    ]);
    await search(page, 'missing');
    await lists(page, ['second']);
  });

  await visit(pathOf(first));
  await both(async (page) => {
    await shows(page, 'first', 'h1');
    await page.getByRole('searchbox').pressSequentially('second');
    await lists(page, ['second']);
    await page.goBack();
    await shows(page, 'first', 'h1');
    expect(await page.getByRole('searchbox').inputValue()).toBe('');
    await page.goForward();
    await lists(page, ['second']);
  });
});

scenario(
  'each count opens its own list; filters work and are explained; labels and clock times show',
  { ...IN_BROWSER, namespaces: ['shop'] },
  async (world) => {
    const good = await world.apply(pull('good', 'web:1', { namespace: 'shop', labels: { team: 'checkout' } }));
    await world.untilPhase(await world.apply(pull('bad', 'web:missing')), 'Failed');
    const { status } = await world.untilReady(good);
    const { both } = await open(world.client);
    await both(async (page) => {
      for (const [count, name] of [
        ['1 stalled', 'bad'],
        ['1 ready', 'good'],
      ]) {
        await page.locator('.cluster').getByRole('link', { name: count }).click();
        await lists(page, [name]);
        await page.goBack();
      }
      await page.getByRole('navigation', { name: 'States' }).getByText('ready').click();
      await lists(page, ['good', 'test']);
      expect(await textOf(page, '.row time')).toContain(status.conditions[0].lastTransitionTime.slice(11, 19));
      await page.getByRole('link', { name: 'team=checkout' }).click();
      await lists(page, ['good']);

      for (const [text, names] of Object.entries({
        'phase:Failed': ['bad'],
        'namespace:shop': ['good'],
        'namespace:shop,default': ['bad', 'good'],
        'kind:pulls -is:ready': ['bad'],
        'label:team cluster:test': ['good'],
        'web:missing': ['bad'],
      })) {
        await search(page, text);
        await lists(page, names);
      }
      await search(page, 'namspace:shop');
      await shows(page, /Nothing matches[^]*"namspace"[^]*namespace/);
      await page.getByText('How to filter').click();
      await shows(page, /namespace:shop\s+In that namespace[^]*is:stalled/, '.help');
      await audit(page, 'help');
      await page.getByRole('link', { name: 'Clusters', exact: true }).click();
      await shows(page, /ImageListPullJob\s+1 stalled\s+1 ready/);
      await audit(page, 'clusters');
    });
  },
);

scenario("a malformed address says what is wrong with it, and users' text stays text", IN_BROWSER, async (world) => {
  const markup = '"><img src=x onerror="document.title=1"><i>';
  const { resource } = await world.command({ action: 'apply', id: '<i>id</i>', manifest: pull('marked') });
  await world.untilReady(resource!);
  await world.drain();
  const { both, visit, origin } = await open(world.client);
  await both(async (page) => {
    for (const [path, status, text] of [
      ['resource?key=nonsense', 400, '"nonsense" is no resource\'s key'],
      ['resource?key=%E0%A4%A', 400, "is no resource's key"],
      ['resource', 400, 'CLUSTER/KIND/NAMESPACE/NAME'],
      ['resource?key=test/Nope/default/x', 400, 'this stack has no kind "Nope"'],
      ['/%', 404, 'There is no page'],
      ['resource?key=test/Import/default/x', 200, 'Does not exist'],
      ['?page=x', 200, 'This cannot be shown: page'],
    ] as const) {
      expect((await page.goto(`${origin}/${path}`))?.status(), path).toBe(status);
      await shows(page, text);
    }
  });
  await visit(`resource?key=${encodeURIComponent(markup)}`);
  await both((page) => shows(page, markup));
  await visit(pathOf(resource, 'timeline'));
  await both(async (page) => {
    await shows(page, 'command <i>id</i> from TESTER');
    expect(await page.locator('main img, main i').count()).toBe(0);
    await audit(page, 'timeline');
  });
});

scenario('the feed grows, goes back, and leads to a deleted resource and its manifest', IN_BROWSER, async (world) => {
  const gone = await world.apply(pull('gone', 'rare:7'));
  await world.untilReady(gone);
  await world.untilGone(await world.tell('delete', gone));
  await world.drain();
  const [some] = world.transitions({ kind: 'Cluster', name: 'test' });
  const filler = Array.from({ length: 100 }, (_, sequence) => ({ ...some, uid: 'filler', sequence }));
  await new Feed(world.lambdas.database.table).append(filler);

  const { both } = await open(world.client, 'activity');
  await both((page) => shows(page, 'Look further back'));
  await world.untilReady(await world.apply(pull('newcomer')));
  await world.drain();
  await both(async (page) => {
    await shows(page, /newcomer[^]*Succeeded/, '.entry');
    expect(await textOf(page)).not.toContain('→ Deleted');
    await page.getByRole('button', { name: 'Look further back' }).click();
    await shows(page, /newcomer[^]*→ Deleted/);
    await page.getByRole('link', { name: 'Deleted' }).click();
    await shows(page, /gone[^]*→ Deleted/, '.entry');
    expect(await page.locator('.entry').count()).toBe(1);
    await audit(page, 'activity');
    await page.getByRole('link', { name: 'gone' }).click();
    await shows(page, /Does not exist[^]*now deleted/);
    await page.getByRole('link', { name: 'Revisions' }).click();
    await shows(page, 'rare:7');
  });
});
