import { expect } from 'vitest';
import { schemalessCrd } from '../../../infra/sandbox/cluster/crds.ts';
import { Lullplane } from '../../../lib/client/index.ts';
import { columnsOf } from '../../../lib/client/presentation.ts';
import { readCatalog } from '../../../lib/client/reader.ts';
import { ConfigMaps } from '../../../lib/kit/index.ts';
import { driven } from '../../harness/driven.ts';
import { noteOf, OurWidgets, scenario, TheirWidgets } from './own-kinds.ts';

const copies = async (world) =>
  (await world.kube.list(ConfigMaps, { fieldSelector: 'metadata.name=team' })).map(
    ({ metadata }) => metadata.namespace,
  );
const crds = () => ['ours', 'theirs'].map((group) => schemalessCrd(`${group}.example.com`, ['v1'], 'Widget'));

scenario(
  'rendered objects are told apart by their group, pruned where they once were, and kept within reach',
  { namespaces: ['shop', 'bank'], crds },
  async (world) => {
    const note = await world.apply(noteOf({ copyTo: 'shop', widgets: ['ours', 'theirs'] }));
    await world.untilReady(note);
    expect(await copies(world)).toEqual(['default', 'shop']);
    world.lambdas.calls.length = 0;
    await world.advance(400);
    expect(world.kubeWrites()).toEqual([]);

    const manifest = noteOf({ widgets: ['theirs'] });
    const { answer } = await world.command({ action: 'apply', manifest, preview: true });
    expect(answer.objects.map(({ action, kind }) => `${action} ${kind}`).toSorted()).toEqual([
      'delete ConfigMap',
      'delete Widget',
    ]);
    await world.untilReady(await world.apply(manifest));
    expect([await copies(world), await world.kube.list(OurWidgets), await world.kube.list(TheirWidgets)]).toMatchObject(
      [['default'], [], [{ spec: { group: 'theirs' } }]],
    );

    await world.untilReason(await world.patch(note, { spec: { leakTo: 'bank' } }), 'OutOfReach');
    expect(await copies(world)).toEqual(['default']);
    await world.untilGone(await world.tell('delete', note));
    expect([await copies(world), await world.kube.list(TheirWidgets)]).toEqual([[], []]);
  },
);

scenario('a paused resource reports a change by hand, and puts it back only when it is resumed', async (world) => {
  const note = await world.apply(noteOf());
  await world.untilReady(note);
  await world.tell('pause', note);
  await world.kube.patch(ConfigMaps, note, { data: { text: 'by hand' } });
  world.lambdas.calls.length = 0;
  await world.advance(2000);
  const { metadata, status } = await world.get(note);
  expect([metadata.paused, status.seen, world.kubeWrites()]).toEqual([true, 'by hand', []]);
  expect(status.conditions.map(({ type, reason }) => `${type} ${reason}`)).toEqual([
    'Ready Paused',
    'Reconciling Paused',
    'Paused Paused',
  ]);
  expect((await world.command({ action: 'pause', ...note })).result).toBe('Unchanged');
  expect((await world.untilReady(await world.tell('resume', note))).status).toMatchObject({
    seen: 'hello',
    conditions: [{ type: 'Ready' }],
  });
});

scenario("a client without a kind's code finds, applies, lists and explains it by the catalog", async (world) => {
  await world.advance(61);
  const catalog = await readCatalog(world.lambdas.database.table);
  const client: any = new Lullplane(world.client.outputs, { cluster: 'test', aws: world.aws, catalog });
  await world.untilReady((await driven<any>(world, client.apply(noteOf({ text: 'hi' })))).resource);
  const [note] = await client.list({ kind: 'memo' });
  expect(columnsOf(note)).toEqual([{ header: 'SEEN', value: 'hi' }]);
  const { spec, status } = await client.schemas('notes');
  expect([spec.properties.text, Object.keys(status.properties)]).toEqual([
    { type: 'string', default: 'hello' },
    ['seen'],
  ]);
  const verdicts = await driven<any>(
    world,
    client.execute(
      [noteOf({ txet: '' }), noteOf({}, { name: 'other' })].map((manifest) => ({ action: 'validate', manifest })),
    ),
  );
  expect(verdicts).toMatchObject([{ problems: [{ path: 'spec.txet' }] }, { result: 'Unchanged' }]);
  expect([await client.list({ kind: 'memo' }), world.metric('RejectedCommands')]).toMatchObject([[{}], 0]);

  const unaware = new Lullplane(world.client.outputs, { cluster: 'test', aws: world.aws });
  await expect(unaware.get({ kind: 'Note', name: 'team' })).rejects.toThrow('upgrade it first');
});

scenario(
  "a step's commands have the rights of the manifest's author, and not of whoever asked last",
  {
    namespaces: ['bank'],
    cluster: { access: [{ senders: ['TENANT'], namespaces: ['default'] }, { senders: ['TESTER'] }] },
  },
  async (world) => {
    const { resource } = await world.command(
      { action: 'apply', manifest: { kind: 'Courier', metadata: { name: 'c' }, spec: {} } },
      'TENANT',
    );
    const ask = (input, request = 'deliver') => ({ action: 'request' as const, ...resource, request, input });
    await world.client.send([ask({ namespace: 'bank' }), ask({ namespace: 'default' })]);
    await world.drain();
    await world.tell('reconcile', resource);
    await world.drain();
    const { status } = await world.get(resource);
    expect([status.results, status.looks]).toEqual([['Rejected', 'Accepted'], undefined]);
    expect(world.transitions({ kind: 'Note', name: 'parcel' })[0].command.sender).toBe('TENANT');
    expect((await world.command(ask({}))).problems).toEqual([{ path: 'input.namespace', message: 'is required' }]);
    expect((await world.command(ask({}, 'delivr'))).problems[0].message).toContain('did you mean "deliver"?');
  },
);
