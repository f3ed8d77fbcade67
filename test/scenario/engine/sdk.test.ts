import { expect } from 'vitest';
import { failEntries } from '../../harness/chaos.ts';
import { scenario } from '../../harness/scenario.ts';
import { pullJob } from '../image-list-pull-job/fixtures.ts';

const apply = (name, parallelism): any => ({
  id: `${name}${parallelism}`,
  action: 'apply',
  manifest: pullJob({ parallelism }, { name }),
});
const idOf = ({ MessageBody }) => JSON.parse(MessageBody).id;

/** Fails each of these commands once. Returns the ids of every batch. */
function failOnce(world, ids: string[], isSendersFault = false) {
  const [batches, failing]: [string[][], Set<string>] = [[], new Set(ids)];
  world.lambdas.interceptors.push((call, forward) => {
    if (call.operation !== 'SendMessageBatch' || call.caller) return undefined;
    batches.push(JSON.parse(call.body).Entries.map(idOf));
    return failEntries(call, forward, (entry) => failing.delete(idOf(entry)), isSendersFault);
  });
  return batches;
}

scenario(
  'only the failed entries of a batch are sent again, before later commands for their resource',
  async (world) => {
    const batches = failOnce(world, ['b1']);
    await world.client.send([apply('a', 1), apply('b', 1), apply('c', 1), apply('b', 2)]);
    await world.drain();
    expect(batches).toEqual([['a1', 'b1', 'c1'], ['b1'], ['b2']]);
    expect((await world.get({ kind: 'ImageListPullJob', name: 'b' })).spec.parallelism).toBe(2);
  },
);

scenario('an entry that SQS refuses for good is named, with the commands behind it', async (world) => {
  const batches = failOnce(world, ['b1'], true);
  await expect(world.client.send([apply('a', 1), apply('b', 1), apply('b', 2)])).rejects.toMatchObject({
    name: 'SendFailed',
    unsent: ['b1', 'b2'],
  });
  expect(batches).toEqual([['a1', 'b1']]);
});

scenario(
  'a kind is found however it is spelt, and an unknown one is never taken for an absent resource',
  async (world) => {
    await world.apply(pullJob());
    expect((await world.client.get({ kind: 'imagelistpulljob', name: 'warm' }))?.kind).toBe('ImageListPullJob');
    expect(await world.client.list({ kind: 'pulls' })).toHaveLength(1);
    await expect(world.client.waitForDeletion({ kind: 'Imprt', name: 'warm' })).rejects.toThrow(
      'did you mean "Import"?',
    );
  },
);

scenario("a resource that was read from one cluster is applied there, not on the client's default", async (world) => {
  const [{ id }] = await world.client.send([{ action: 'apply', manifest: pullJob({}, { cluster: 'staging' }) } as any]);
  expect((await world.until(() => world.client.outcome(id))).resource?.cluster).toBe('staging');
});

scenario('a wait for one resource is not met by a later one of the same name', async (world) => {
  const target = await world.apply(pullJob());
  const { uid } = (await world.untilReady(target)).metadata;
  await world.untilGone(await world.tell('delete', target));
  await world.untilReady(await world.apply(pullJob()));
  await expect(world.client.wait(target, { uid })).rejects.toThrow('was deleted and created again');
});
