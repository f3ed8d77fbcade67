import { expect, test } from 'vitest';
import { timestamp } from '../../../lib/api/values.ts';
import { assess } from '../../../lib/kinds/dm-cluster/assess.ts';
import { group, NOW, part } from './fixtures.ts';

const EARLIER = NOW - 3_600_000;

/** One look at a cluster whose only master is named 0. */
function look(status, now, { revision = 'first', alive = false, claim = 'first' }): any {
  const [slot] = group(['']).slots;
  const live = { status: { updateRevision: revision } };
  const resource: any = { metadata: { name: 'a' }, spec: part('dm-master').spec, status };
  const observed: any = {
    components: {
      'dm-master': { live, slots: [{ ...slot, claim: { ...slot.claim, uid: claim } }] },
      'dm-worker': { slots: [] },
    },
    membership: { masters: [{ name: '0', memberID: '1', alive, peerURLs: [], clientURLs: [] }] },
  };
  return assess(resource, observed, now);
}

test.each([
  ['runs on under the same template', 'first', EARLIER],
  ['starts again with a new template', 'second', NOW],
])("the masters' failover clock %s", (_reason, revision, since) => {
  expect(look(look({}, EARLIER, {}), NOW, { revision }).master.syncedSince).toBe(timestamp(since));
});

test.each([
  ['follows a healthy member', { alive: true }, { alive: true }, 'second'],
  ['stays while the member is down', { alive: true }, { alive: false }, 'first'],
  ['is known for a member that was never seen healthy', { alive: false }, { alive: false }, 'first'],
])('the claim on record %s', (_reason, first, second, pvcUID) => {
  const { master } = look(look({}, EARLIER, first), NOW, { ...second, claim: 'second' });
  expect(master.members[0].pvcUID).toBe(pvcUID);
});
