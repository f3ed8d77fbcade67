import { describe, expect, test } from 'vitest';
import { membershipIn, refusalIn } from '../../../lib/kinds/dm-cluster/members-reply.ts';
import { hasSamples, sampleText } from '../../harness/samples.ts';

const leader = { leader: { name: 'm' } };
const master = { master: { masters: [{ name: 'm', memberID: '18017601806834663438' }] } };
const listing = (...members) => membershipIn({ status: 200, body: JSON.stringify({ result: true, members }) });

test('omitted fields take their zero values, and ids keep every digit', () => {
  expect(listing(leader, master, { worker: {} })).toMatchObject({
    masters: [{ memberID: '18017601806834663438', alive: false }],
    workers: [],
  });
});

test.each([
  ['a failed list of masters', [leader, { master: { msg: 'timed out' } }], 'timed out'],
  ['an empty list of masters', [leader, { master: {} }], 'no master'],
  ['no leader', [{ leader: { msg: 'no leader' } }, master], 'no leader'],
  ['an id that is a number', [leader, { master: { masters: [{ memberID: 1 }] } }], 'unexpected reply'],
])('%s is a failure, not an empty cluster', (_what, groups, cause) => {
  expect(listing(...groups)).toEqual({ answered: true, failure: expect.stringContaining(cause) });
});

describe.skipIf(!hasSamples)('example replies', () => {
  const reply = (name) => ({
    status: Number(/^error-(\d+)/.exec(name)?.[1] ?? 200),
    body: sampleText(`dm-master/${name}.json`),
  });
  const joined = (...names) => listing(...names.flatMap((name) => JSON.parse(reply(name).body).members));

  test('are read', () => {
    expect(membershipIn(reply('members-all'))).toMatchObject({
      leader: expect.any(String),
      masters: { length: 3 },
      workers: expect.any(Array),
    });
    expect(joined('leader', 'masters-nameless', 'workers-empty')).toMatchObject({
      masters: { 0: { name: '' } },
      workers: [],
    });
    const partial = joined('leader', 'masters-one-down', 'workers-nested-error');
    expect([partial.masters!.map(({ alive }) => alive), partial.workers]).toEqual([[true, false, true], undefined]);
    expect(joined('leader', 'masters-nested-error').masters).toBeUndefined();
    expect(joined('leader-none', 'masters-one-down').failure).toContain('11108');
    expect(membershipIn(reply('error-500-no-leader')).failure).toContain('38043');
  });

  test.each(['ok', 'delete-master-unknown', 'delete-worker-unknown'])('%s counts as done', (name) => {
    expect(refusalIn(reply(name))).toBeUndefined();
  });

  test.each([
    ['delete-master-last', 'not enough started members'],
    ['delete-master-breaks-quorum', 'unhealthy cluster'],
    ['delete-worker-online', '46005'],
    ['error-501-unknown-route', 'Not Implemented'],
    ['error-503-leader-unreachable', 'connection refused'],
  ])('%s is a refusal', (name, cause) => expect(refusalIn(reply(name))).toContain(cause));
});
