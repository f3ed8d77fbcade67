import { expect } from 'vitest';
import { conforms, crashTested } from '../../harness/scenario.ts';
import {
  APP,
  bundleOf,
  claim,
  deliver,
  deployment,
  inNamespace,
  job,
  map,
  namespace,
  open,
  present,
  runsOf,
  service,
  upload,
  widget,
  widgets,
  withoutCrds,
} from './fixtures.ts';

conforms(bundleOf([map('greeting'), deployment('web'), service('web'), claim('data')]), {
  ...open,
  keeps: ['PersistentVolumeClaim'],
});

crashTested('a Bundle with a CRD and a Job is created, replaced from S3 and deleted', open, async (world) => {
  await withoutCrds(world);
  const runs = runsOf(world);
  const first = [widgets, widget('knob'), namespace('shop'), inNamespace('shop', claim('data')), job('migrate')];
  await deliver(world, first);
  const second = [map('greeting'), job('migrate', 'migrate:2')];
  const { status } = await deliver(world, await upload(world, second));
  await world.untilGone(await world.tell('delete', APP));
  expect([await present(world, [...first, ...second]), runs.size]).toEqual([
    ['widgets.bundle.test', 'shop', 'data'],
    2,
  ]);
  return status.kept;
});
