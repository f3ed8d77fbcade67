import { expect } from 'vitest';
import { serverlessFunctions } from '../../../infra/stack/functions.ts';
import { stackOptions } from '../../../infra/stack/options.ts';
import { roleResources } from '../../../infra/stack/roles.ts';
import { kinds } from '../../../lib/kinds/index.ts';
import { allows, arn, policyOf } from '../../harness/iam.ts';
import { kubeError } from '../../harness/gateway.ts';
import { scenario } from '../../harness/scenario.ts';
import { childrenOf, pullJob } from '../image-list-pull-job/fixtures.ts';

const apply = (id, manifest: object = pullJob(), extra = {}) => ({
  id,
  action: 'apply',
  cluster: 'test',
  manifest,
  ...extra,
});
const target = { kind: 'ImageListPullJob', name: 'warm' };

/** Sends bodies as they are, in one message group, and returns each one's outcome. */
async function sendRaw(world, bodies: unknown[]) {
  const messageIds = bodies.map((body) =>
    world.lambdas.queues.send('commands.fifo', typeof body === 'string' ? body : JSON.stringify(body)),
  );
  await world.drain();
  return Promise.all(
    bodies.map(
      async (body: any, index) => (await world.client.outcome(messageIds[index])) ?? world.client.outcome(body.id),
    ),
  );
}

scenario(
  'bad commands are rejected with their cause, and the rest of their batch and group goes through',
  async (world) => {
    const bad: [unknown, string, string][] = [
      ['{"id": "x", "password": hunter2}', '', 'not valid JSON'],
      ['[]', '', 'must be a JSON object'],
      [{ action: 'reconcile', ...target }, 'id', 'is required'],
      [{ id: 'action', action: 'aply' }, 'action', 'unknown action "aply"; did you mean "apply"?'],
      [apply('kind', { ...pullJob(), kind: 'ImageListPulJob' }), 'kind', 'did you mean "ImageListPullJob"?'],
      [
        apply('field', pullJob({ paralellism: 2 })),
        'spec.paralellism',
        'unknown field "paralellism"; did you mean "parallelism"?',
      ],
      [apply('cluster', pullJob(), { cluster: 'nowhere' }), 'cluster', 'no Cluster "nowhere" is registered'],
      [
        apply('namespace', pullJob({}, { namespace: 'kube-system' })),
        'metadata.namespace',
        'namespace "kube-system" is not allowed',
      ],
      [{ id: 'absent', action: 'patch', cluster: 'test', ...target, patch: {} }, 'name', 'does not exist'],
      [{ id: 'admin', action: 'delete', kind: 'Cluster', name: 'test' }, 'kind', 'must go to the admin queue'],
      [apply('large', pullJob({}, { annotations: { note: 'x'.repeat(130_000) } })), '', 'the limit is 128000'],
      ['['.repeat(100_000) + ']'.repeat(100_000), '', 'nested deeper than the limit of 32'],
    ];
    const outcomes = await sendRaw(world, [...bad.map(([body]) => body), apply('good')]);

    expect(outcomes.slice(0, -1)).toMatchObject(
      bad.map(([, path, cause]) => ({
        result: 'Rejected',
        problems: [{ path, message: expect.stringContaining(cause) }],
      })),
    );
    expect(outcomes.at(-1)).toMatchObject({ result: 'Accepted', generation: 1 });
    expect(world.lambdas.queues.messages.filter(({ queue }) => queue === 'commands.fifo')).toEqual([]);
    expect(world.metric('RejectedCommands')).toBe(bad.length);
    expect(JSON.stringify([outcomes, world.lambdas.logs])).not.toContain('hunter2');
    expect(world.lambdas.events.filter(({ detail }) => detail.result === 'Rejected')).toHaveLength(bad.length);
  },
);

scenario(
  'a repeated command changes nothing, even after a newer one; its id with another body is rejected',
  async (world) => {
    const [first, newer, repeat, reuse, same] = await sendRaw(world, [
      apply('one'),
      apply('two', pullJob({ images: ['postgres'] })),
      apply('one'),
      apply('one', pullJob({ images: ['mysql'] })),
      apply('three', pullJob({ images: ['postgres'], parallelism: '1' })),
    ]);
    expect([first.generation, newer.generation]).toEqual([1, 2]);
    expect(repeat).toEqual(first);
    expect(reuse).toMatchObject({
      result: 'Rejected',
      problems: [
        { path: 'id', message: '"one" was already used for a different command; send this one under a new id' },
      ],
    });
    expect(same).toMatchObject({ result: 'Unchanged', generation: 2 });
    expect((await world.get(target)).spec.images).toEqual(['postgres']);
  },
);

scenario('commands wrapped by SNS or EventBridge count as the command itself', async (world) => {
  const viaBus = (detail) => ({ version: '0', id: 'event-id', 'detail-type': 'Command', source: 'shop', detail });
  const viaTopic = (message) => ({
    Type: 'Notification',
    MessageId: 'notification-id',
    Message: JSON.stringify(message),
  });
  const named = (name) => apply(name, pullJob({}, { name }));
  await sendRaw(world, [viaBus(named('a')), viaTopic(named('b')), viaTopic(viaBus(named('c'))), viaTopic(named('a'))]);

  expect(
    (await world.client.list({ kind: 'ImageListPullJob' })).map(({ metadata }) => [metadata.name, metadata.generation]),
  ).toEqual([
    ['a', 1],
    ['b', 1],
    ['c', 1],
  ]);
  expect(world.metric('RejectedCommands')).toBe(0);
});

scenario('ifGeneration and invalid patches refuse without changing anything; null removes a field', async (world) => {
  await world.apply(pullJob({ pullSecrets: ['registry'] }));
  const patch = (changes, extra = {}) => world.command({ action: 'patch', ...target, patch: changes, ...extra });

  expect((await world.command(apply('create-only', pullJob(), { ifGeneration: 0 }))).problems).toMatchObject([
    { path: 'ifGeneration' },
  ]);
  expect((await patch({ spec: { images: [] } })).problems).toMatchObject([{ path: 'spec.images' }]);
  expect((await patch({ metadata: { name: 'other' } })).problems).toMatchObject([{ path: 'metadata' }]);
  expect(await patch({ spec: { pullSecrets: null } }, { ifGeneration: 1 })).toMatchObject({
    result: 'Accepted',
    generation: 2,
  });
  expect((await world.get(target)).spec).not.toHaveProperty('pullSecrets');
});

scenario('an apply during deletion starts a new incarnation afterwards, and history keeps both', async (world) => {
  await world.untilReady(await world.apply(pullJob()));
  const [deletion, again] = await sendRaw(world, [
    { id: 'delete', action: 'delete', cluster: 'test', ...target },
    apply('again', pullJob({ images: ['alpine'] })),
  ]);
  const { metadata } = await world.untilReady(target);
  await world.drain();

  expect(metadata).toMatchObject({ uid: again.uid, generation: 1 });
  expect((await childrenOf(world)).map(({ spec }) => spec.image)).toEqual(['alpine']);
  const history = await world.client.history(target);
  expect(history.filter(({ uid }) => uid === deletion.uid).at(-1)).toMatchObject({ to: 'Deleted' });
  expect(history.at(-1)).toMatchObject({ uid: again.uid, to: 'Succeeded', command: { id: 'again' } });
});

scenario('a delete cancels an apply that was waiting for the deletion', async (world) => {
  await world.untilReady(await world.apply(pullJob()));
  const remove = (id) => ({ id, action: 'delete', cluster: 'test', ...target });
  await sendRaw(world, [remove('first'), apply('again'), remove('second')]);
  await world.untilGone(target);
  await world.advance(120);
  expect([await world.get(target), await childrenOf(world)]).toEqual([undefined, []]);
});

scenario(
  'each run of a schedule gets its own resource and date, a repeated firing none, and runs do not pile up',
  async (world) => {
    const firing = (day) => {
      const time = `2030-03-0${day}T02:00:00Z`;
      const manifest = pullJob(
        { images: ['nightly:{{yesterday}}'] },
        { name: undefined, generateName: 'nightly-{{date}}-' },
      );
      return apply(`nightly-${time}`, manifest, { schedule: { name: 'nightly', time, maxKept: 2 } });
    };
    const [first, repeated, early] = await sendRaw(world, [firing(1), firing(1), firing(2)]);
    expect(repeated).toEqual(first);
    expect(first.resource.name).toMatch(/^nightly-2030-03-01-[0-9a-f]{8}$/);
    expect(early.problems).toMatchObject([{ path: 'schedule.maxActive' }]);
    expect((await world.untilReady(first.resource)).spec.images).toEqual(['nightly:2030-02-28']);

    await world.untilReady((await sendRaw(world, [firing(3)]))[0].resource);
    expect((await sendRaw(world, [firing(4)]))[0].problems).toMatchObject([{ path: 'schedule.maxKept' }]);
    expect(await world.client.list({ selector: { matchLabels: { 'lullplane.io/schedule': 'nightly' } } })).toHaveLength(
      2,
    );
  },
);

scenario("another sender's use of a schedule's id neither prevents nor repeats the run", async (world) => {
  const firing = (name) =>
    apply(name, pullJob({}, { name: undefined, generateName: `${name}-` }), {
      schedule: { name, time: '2030-03-01T02:00:00Z' },
    });
  const send = async (sender, command) => {
    world.lambdas.queues.send('commands.fifo', JSON.stringify(command), { sender });
    await world.drain();
  };
  await send('AROAOTHER', { id: 'taken', action: 'none' });
  await send('AROAOTHER', firing('done'));
  for (const sender of ['AROASCHEDULER:first', 'AROASCHEDULER:second'])
    for (const name of ['taken', 'done']) await send(sender, firing(name));

  expect(await world.client.outcome('taken AROASCHEDULER')).toMatchObject({
    result: 'Accepted',
    sender: 'AROASCHEDULER:first',
  });
  expect(await world.client.outcome('done AROASCHEDULER')).toBeUndefined();
  expect(await world.client.list({ kind: 'ImageListPullJob' })).toHaveLength(2);

  await send('AROAOTHER', { id: 'awaited', action: 'none' });
  expect((await world.command(firing('awaited'))).result).toBe('Accepted');
});

scenario('a stalled run holds back the next one of its schedule, and a failed run does not', async (world) => {
  const fire = async (day) => {
    const manifest = pullJob({ images: ['gone:missing'] }, { name: undefined, generateName: 'nightly-' });
    const schedule = { name: 'nightly', time: `2030-03-0${day}T02:00:00Z` };
    return (await sendRaw(world, [apply(schedule.time, manifest, { schedule })]))[0];
  };
  world.lambdas.interceptors.push(({ service, writes }) =>
    service === 'kube' && writes ? kubeError(403, 'forbidden') : undefined,
  );
  const { resource } = await fire(1);
  await world.untilReason(resource, 'Forbidden');
  expect((await fire(2)).problems).toMatchObject([{ path: 'schedule.maxActive' }]);

  world.lambdas.interceptors.pop();
  await world.untilPhase(resource, 'Failed');
  expect((await fire(3)).result).toBe('Accepted');
});

scenario('a default that a later release added does not change a stored manifest', async (world) => {
  const job = await world.apply(pullJob());
  const { table } = world.lambdas.database;
  const item: any = await table.get({ pk: 'test/ImageListPullJob/default/warm', sk: 'resource' });
  const {
    spec: { backend, parallelism, ...older },
    ...rest
  } = JSON.parse(item.manifest);
  expect([backend, parallelism]).not.toContain(undefined);
  await table.put({ ...item, manifest: JSON.stringify({ ...rest, spec: older }) });
  expect(await world.command({ action: 'apply', manifest: pullJob() })).toMatchObject({
    result: 'Unchanged',
    resource: job,
  });
});

scenario('no key or character is special to a patch or a preview', async (world) => {
  await world.apply(pullJob());
  const labels = { prototype: 'a', constructor: 'b', hasOwnProperty: 'c', team: 'd' };
  await world.patch(target, { metadata: { labels: { ...labels, absent: null } } });
  expect((await world.get(target)).metadata.labels).toEqual(labels);
  const manifest = pullJob({}, { annotations: { note: '\uFFFF' } });
  expect((await world.command({ action: 'apply', manifest, preview: true })).result).toBe('Answered');
});

scenario('the id of a preview that is still running is taken', async (world) => {
  const [, reuse] = await sendRaw(world, [apply('one', pullJob(), { preview: true }), apply('one')]);
  expect([reuse.result, (await world.client.outcome('one'))?.result, await world.get(target)]).toEqual([
    'Rejected',
    'Answered',
    undefined,
  ]);
});

scenario('a phase from before a change that no step has carried out is not waited for', async (world) => {
  await world.untilPhase(await world.apply(pullJob()), 'Succeeded');
  const succeeded = () => world.client.wait(target, { for: { phase: 'Succeeded' }, timeoutMs: 0 });
  world.clusterIsUp = false;
  await world.untilReason(await world.patch(target, { spec: { images: ['other'] } }), 'ClusterUnreachable');
  await expect(succeeded()).rejects.toThrow('timed out');
  world.clusterIsUp = true;
  await world.untilReady(target);
  expect((await succeeded())?.status).not.toHaveProperty('phaseGeneration');
});

scenario(
  "settings that this release cannot read reject what needs them, and block nobody's commands",
  async (world) => {
    const { table } = world.lambdas.database;
    const key = { pk: 'test/Cluster//test', sk: 'resource' };
    const manifest = JSON.parse((await table.get<any>(key)).manifest);
    await table.update(key, {
      set: {
        manifest: JSON.stringify({ ...manifest, spec: { ...manifest.spec, settings: { Import: { novelty: 1 } } } }),
      },
    });
    const anImport = {
      kind: 'Import',
      metadata: { name: 'orders' },
      spec: { clusterName: 'shop', source: { uri: 's3://dumps/shop/' } },
    };
    expect(await sendRaw(world, [apply('import', anImport), apply('pull')])).toMatchObject([
      { problems: [{ path: 'cluster', message: expect.stringContaining('settings.Import.novelty') }] },
      { result: 'Accepted' },
    ]);
  },
);

scenario('each function in a VPC is invoked daily, so that it stays active, and does nothing then', async (world) => {
  const options = stackOptions(kinds, { subnetIds: 'subnet-a', securityGroupIds: 'sg-a' });
  const inVpc = Object.entries<any>(serverlessFunctions(options)).filter(([, { vpc }]) => vpc);
  expect(inVpc.map(([name]) => name)).toContain('run-action');
  for (const [name, { events }] of inVpc) {
    const { rate, input } = events.at(-1).schedule;
    const invoke = { action: 'lambda:InvokeFunction', resource: arn('lambda', `function:lullplane-sandbox-${name}`) };
    expect([rate, await allows([policyOf(roleResources(options).SweepSchedulerRole)], invoke)]).toEqual([
      ['rate(1 day)'],
      true,
    ]);
    expect((await world.lambdas.invoke(name, JSON.parse(input))).failed).toEqual([]);
  }
  expect(world.lambdas.calls).toEqual([]);
});
