// A release on the board, and steering it with --allow-changes.
import { expect } from 'vitest';
import {
  addFleet,
  crashing,
  everywhere,
  release,
  running,
  scenario,
  shop,
  SHOP,
  stagesOf,
} from '../../scenario/rollout/fixtures.ts';
import { audit, comesToShow, IN_BROWSER, lists, open, pathOf, press, shows, textOf, useBrowser } from './browser.ts';

useBrowser();

scenario(
  'a release shows who holds it up, and is approved, retried, paused and rolled back',
  IN_BROWSER,
  async (world) => {
    await addFleet(world);
    await release(world, shop('web:1'));
    crashing.add('web:2 on p2');
    await release(world, shop('web:2', { stages: stagesOf({}, { approval: true }) }), 'AwaitingApproval');
    const generation = async () => (await world.get(SHOP))!.metadata.generation;
    const { both, desk, phone } = await open(world.client, pathOf(world.client.resolve(SHOP)), { allowChanges: true });
    const confirm = async (page, verb) => {
      await press(page, verb, 'dialog');
      await comesToShow(world, page, `${verb}: accepted`);
    };
    await both(async (page) => {
      await shows(
        page,
        /canary\s+Completed[^]*c1\s+Ready[^]*prod\s+AwaitingApproval[^]*p1\s+Waiting\s+p2\s+Waiting/,
        '.board',
      );
      expect(page.url()).not.toContain('token');
      await press(page, 'Approve');
      await audit(page, 'confirmation');
    });

    await press(desk, 'Cancel', 'dialog');
    await world.drain();
    expect(await generation()).toBe(2);
    await confirm(phone, 'Approve');
    await world.untilPhase(SHOP, 'Halted');
    await world.drain();
    await both(async (page) => {
      await shows(page, /p1\s+Ready\s+p2\s+Failed\s+Held up by p2\s+App.*Crashing: web:2 crashes/, '.board');
      expect(await textOf(page, '.title')).not.toContain('Approve');
      await lists(page, ['web', 'web', 'web']);
      await audit(page, 'rollout');
    });

    crashing.clear();
    await press(desk, 'Retry');
    await confirm(desk, 'Retry');
    await world.untilPhase(SHOP, 'Completed');
    expect(await running(world)).toEqual(everywhere('web:2'));

    // Both ask about the same generation, and the second is too late.
    await both(async (page) => (await shows(page, 'Completed', '.title'), press(page, 'Pause')));
    await confirm(desk, 'Pause');
    expect((await world.get(SHOP))!.metadata.paused).toBe(true);
    await press(phone, 'Pause', 'dialog');
    await comesToShow(world, phone, 'It has changed since you asked', 'dialog');
    await press(phone, 'Cancel', 'dialog');
    await press(phone, 'Resume');
    await confirm(phone, 'Resume');

    await shows(desk, new RegExp(`Generation\\s+${await generation()}`));
    await press(desk, 'Roll back…');
    await press(desk, 'Roll back to 1');
    await shows(desk, /image: web:2\s+image: web:1/, 'dialog');
    await audit(desk, 'rollback');
    await confirm(desk, 'Roll back');
    await world.untilReady(SHOP);
    expect(await running(world)).toEqual(everywhere('web:1'));
  },
);
