import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { decideMasters } from '../../../lib/kinds/dm-cluster/decide/masters.ts';
import { initialReplicas } from '../../../lib/kinds/dm-cluster/decide/replicas.ts';
import { brief, group, NOW, POLICY } from './fixtures.ts';

function decide(slots, { set = {}, want = slots.length, maxCount = 3, ...options }: any = {}) {
  const masters = group(slots, set);
  const decision = decideMasters(masters, {
    policy: { ...POLICY, replicas: want, maxCount },
    failures: {},
    bootstrapped: true,
    knownOrdinals: group(slots)
      .members.filter(({ name }) => name)
      .map(({ ordinal }) => ordinal),
    mayFound: false,
    foundingFlag: '--initial-cluster=0',
    joiningFlag: '--join=urls',
    grantedAt: {},
    templateChanged: false,
    ...options,
  });
  return {
    ...decision,
    actions: brief(decision.actions),
    failed: Object.keys(decision.failures),
    blocked: decision.blocked?.reason,
  };
}

type Row = [reason: string, slots: string[], options: object, want: object];
/** Unless a row lists actions, there must be none. */
const table = (title: string, rows: Row[]) =>
  describe(title, () => {
    test.each(rows)('%s', (_reason, slots, options, want) => {
      expect(decide(slots, options)).toMatchObject({ actions: [], ...want });
    });
  });

const unsynced = { set: { synced: false } };
const fresh = { ...unsynced, bootstrapped: false, mayFound: true };
const failure = (ordinal, memberDeleted, extra = {}) => ({
  [ordinal]: {
    podName: String(ordinal),
    memberID: `id-${ordinal}`,
    pvcUID: `claim-${ordinal}`,
    memberDeleted,
    ...extra,
  },
});
const evicted = (ordinal, ageMs = 0) => ({
  podName: String(ordinal),
  podUID: `pod-${ordinal}`,
  createdAt: new Date(NOW - ageMs).toISOString(),
});

table('granting a start', [
  ['only the first pod may found', ['unlisted', 'unlisted', 'unlisted'], fresh, { actions: ['grant 0'] }],
  ['a founder is not granted twice', ['unlisted founder', 'unlisted'], fresh, {}],
  ['nobody founds once a cluster has formed', ['unlisted', 'unlisted'], unsynced, {}],
  ['a founding grant goes even if nobody answers', ['founder'], unsynced, { actions: ['withdrawGrant 0'] }],
  ['the lowest running pod joins', ['', 'unlisted pending', 'unlisted', 'unlisted'], {}, { actions: ['grant 2'] }],
  ['one joins at a time', ['', 'unlisted', 'unlisted granted'], {}, {}],
  ['a grant goes once it is used', ['', 'granted lately', 'unlisted'], {}, { actions: ['withdrawGrant 1'] }],
  ['none joins while a member is down', ['', '', 'down lately', 'unlisted'], {}, {}],
  ['none joins beside a nameless member', ['', '', 'nameless lately', 'unlisted'], {}, {}],
  ['an emptied pod that is still listed waits', ['down lately', '', ''], {}, {}],
  ['none joins while a restart is due', ['', '', 'unlisted', 'old'], { set: { partition: 3 } }, {}],
  ['none joins while claims deny the cluster', ['unfounded', 'unlisted'], {}, {}],
  [
    'a pod that does not use its grant is replaced',
    ['', 'unlisted granted'],
    { grantedAt: { 1: NOW - 300_000 } },
    { actions: ['deletePod 1'] },
  ],
  [
    'a grant on a dead node does not bar others',
    ['', 'unlisted granted terminating', 'unlisted'],
    { grantedAt: { 1: NOW - 300_000 } },
    { actions: ['grant 2'] },
  ],
  ['a member that stays nameless is removed', ['', '', 'nameless granted'], {}, { actions: ['removeMaster 2'] }],
]);

table('scaling', [
  ['adds one pod at a time', [''], { want: 3 }, { replicas: 2, partition: 2 }],
  [
    "deletes only the new ordinal's old claim",
    ['', 'nopod unlisted retired', 'nopod unlisted retired'],
    { set: { replicas: 1 } },
    { replicas: 1, actions: ['deleteClaim 1'] },
  ],
  ['waits for that claim to go', ['', 'nopod unlisted retired deleted'], { set: { replicas: 1 } }, { replicas: 1 }],
  ['reuses a claim that was not retired', ['', 'nopod unlisted'], { set: { replicas: 1 } }, { replicas: 2 }],
  ['holds while nobody answers', ['', '', ''], { ...unsynced, want: 5 }, { replicas: 3 }],
  [
    'evicts a leader first',
    ['', '', 'leader'],
    { want: 2 },
    { replicas: 3, actions: ['evictLeader 2'], evicted: { podName: '2' } },
  ],
  ['removes the member before the pod', ['leader', '', ''], { want: 2 }, { replicas: 3, actions: ['removeMaster 2'] }],
  [
    'lowers replicas once the member is gone',
    ['', '', 'unlisted leaving'],
    { want: 2 },
    { replicas: 2, actions: ['retireClaim 2'] },
  ],
  ['does not need a claim', ['', '', 'unlisted noclaim'], { want: 2 }, { replicas: 2 }],
  ['keeps a member that the quorum needs', ['', 'down lately', ''], { want: 2 }, { replicas: 3 }],
  ['drops a dead member that blocks it', ['', 'down', ''], { want: 1 }, { replicas: 3, actions: ['removeMaster 1'] }],
  ['waits for a pod that may be joining', ['', 'unlisted granted'], { want: 1 }, { replicas: 2 }],
  [
    'takes the grant from one that is not running',
    ['', 'unlisted granted crashing'],
    { want: 1 },
    { replicas: 2, actions: ['deletePod 1'] },
  ],
  ['removes a nameless member at once', ['', '', 'nameless lately'], { want: 2 }, { actions: ['removeMaster 2'] }],
  ['keeps the last member and its claim', ['leader'], { want: 0 }, { replicas: 0 }],
  ['starts again without an answer', ['nopod'], { set: { replicas: 0, synced: false } }, { replicas: 1 }],
  [
    'restores members that were scaled away by hand',
    ['', 'nopod', 'nopod'],
    { set: { replicas: 1, synced: false } },
    { replicas: 3 },
  ],
  [
    'gives a new volume to a pod whose removal was taken back',
    ['', '', 'unlisted leaving'],
    {},
    { actions: ['deleteClaim 2', 'deletePod 2'] },
  ],
  ['never deletes the marked claim of a listed member', ['', '', 'leaving'], {}, {}],
  ['holds for delete-slots', ['', '', ''], { want: 1, holdScaleIn: true }, { replicas: 3 }],
  ['withholds a new template', ['', ''], { want: 3, templateChanged: true }, { writeTemplate: false }],
]);

table('upgrading', [
  [
    'writes a template without restarting',
    ['old', 'old', ''],
    { templateChanged: true, set: { partition: 2 } },
    { writeTemplate: true, partition: 3 },
  ],
  ['waits for the controller', ['old', 'old', 'old'], { set: { observed: false } }, { partition: 3 }],
  ['starts with the highest', ['old leader', 'old', 'old'], {}, { partition: 2 }],
  ['waits for an updated member', ['old', 'old', 'down lately'], { set: { partition: 2 } }, { partition: 2 }],
  ['waits for a missing pod', ['old', 'old', 'nopod down lately'], { set: { partition: 2 } }, { partition: 2 }],
  [
    'evicts the leader',
    ['old', 'old leader', ''],
    { set: { partition: 2 } },
    { partition: 2, actions: ['evictLeader 1'] },
  ],
  [
    'restarts it afterwards',
    ['old', 'old', 'leader'],
    { set: { partition: 2 }, evicted: evicted(1) },
    { partition: 1 },
  ],
  ['does not evict a lone master', ['old leader'], {}, { partition: 0, evicted: undefined }],
  ['keeps the quorum while a lower one is down', ['old down lately', 'old', 'old'], {}, { partition: 3 }],
  ['counts nameless members', ['old', 'nameless lately', 'old', 'old'], {}, { partition: 4 }],
  ['restarts a broken pod at once', ['old', 'old', 'old down lately crashing'], {}, { partition: 2 }],
  ['waits for a join', ['old', 'old', 'old', 'old unlisted granted'], {}, { partition: 4 }],
  ['leaves OnDelete to the user', ['old', 'old', 'old leader'], { set: { onDelete: true } }, { partition: 3 }],
  [
    'unsticks OrderedReady',
    ['', '', 'old crashing down lately'],
    { set: { ordered: true, partition: 2 } },
    { actions: ['deletePod 2'] },
  ],
  ['returns to idle', ['', '', ''], { set: { partition: 0 } }, { partition: 3 }],
  [
    'changes nothing while nobody answers',
    ['', '', ''],
    { ...unsynced, templateChanged: true },
    { writeTemplate: false, partition: 3 },
  ],
  [
    'forces on request, keeping replicas',
    ['', '', ''],
    { ...unsynced, want: 5, templateChanged: true, forceRequested: true },
    { writeTemplate: true, partition: 0, replicas: 3 },
  ],
  ['ignores the request while synced', ['', '', ''], { templateChanged: true, forceRequested: true }, { partition: 3 }],
  ['forces a lone master', [''], { ...unsynced, templateChanged: true }, { writeTemplate: true, partition: 0 }],
  [
    'cancels an eviction without purpose',
    ['leader', '', ''],
    { evicted: evicted(2) },
    { actions: ['cancelEviction 2'] },
  ],
  [
    'cancels one before it makes another',
    ['old', 'old', 'old leader'],
    { evicted: evicted(1) },
    { actions: ['cancelEviction 1'] },
  ],
  ['lets an election finish', ['old', 'old', 'old'], { ...unsynced, evicted: evicted(2) }, {}],
  [
    'cancels when nobody is elected',
    ['old', 'old', 'old'],
    { ...unsynced, evicted: evicted(2, 30_000) },
    { actions: ['cancelEviction 2'] },
  ],
]);

table('failing over', [
  ['waits five minutes', ['', 'down lately', ''], {}, { failed: [] }],
  [
    'records one member, and stops',
    ['', 'down', 'down', '', ''],
    {},
    { failures: { 1: { memberID: 'id-1', pvcUID: 'claim-1', memberDeleted: false } }, failed: ['1'], replicas: 5 },
  ],
  ['needs an answer', ['', 'down', ''], unsynced, { failed: [] }],
  ['needs a majority, nameless members counted', ['', 'down', '', 'nameless lately'], {}, { failed: [] }],
  ['reports that it is off', ['', 'down', ''], { maxCount: 0 }, { failed: [], blocked: 'DMMasterUnhealthy' }],
  [
    'stops at the limit',
    ['unlisted pending', 'down', '', ''],
    { want: 3, maxCount: 1, failures: failure(0, true, { pvcUID: 'gone' }) },
    { failed: ['0'] },
  ],
  [
    'spares a member that delete-slots holds, if it is off',
    ['', '', '', 'down'],
    { want: 3, maxCount: 0, holdScaleIn: true },
    { replicas: 4, blocked: 'DMMasterUnhealthy' },
  ],
  ['ignores a pod that never joined', ['', '', 'unlisted crashing'], {}, { failed: [] }],
  ['goes on while scaling is stuck', ['', 'down nopod', ''], { want: 2 }, { failed: ['1'] }],
  [
    'spares a member that an upgrade broke',
    ['old', 'old', 'down crashing'],
    { set: { partition: 2 } },
    { failed: [], blocked: 'UpgradeHalted' },
  ],
  [
    'spares the last member of an upgrade too',
    ['down crashing', '', ''],
    { set: { partition: 0, currentRevision: 'old' } },
    { failed: [], blocked: 'UpgradeHalted' },
  ],
  [
    'replaces an updated member that waits on an empty volume',
    ['old', 'old', 'down'],
    { set: { partition: 2 } },
    { failed: ['2'] },
  ],
  ['removes the recorded member', ['', 'down', ''], { failures: failure(1, false) }, { actions: ['removeMaster 1'] }],
  ['spares one that has recovered', ['', '', ''], { failures: failure(1, false) }, { failed: [] }],
  [
    'spares a successor of the same name',
    ['', 'down lately', ''],
    { failures: failure(1, false, { memberID: 'former' }) },
    { failures: { 1: { memberDeleted: true } } },
  ],
  [
    'deletes the claim, then the pod',
    ['', 'unlisted', ''],
    { failures: failure(1, false) },
    { actions: ['deleteClaim 1', 'deletePod 1'], replicas: 3 },
  ],
  [
    'spares a claim that was not recorded',
    ['', 'unlisted crashing', ''],
    { failures: failure(1, false, { pvcUID: 'former' }) },
    { replicas: 4 },
  ],
  [
    'adds a pod once both are accepted',
    ['', 'unlisted deleted terminating', ''],
    { failures: failure(1, false) },
    { replicas: 4 },
  ],
  [
    'deletes a pod that got the old claim',
    ['', 'unlisted deleted', '', 'unlisted pending'],
    { want: 3, failures: failure(1, true) },
    { actions: ['deletePod 1'] },
  ],
  [
    'keeps the extra when the pod fails again',
    ['', 'down', '', ''],
    { want: 3, failures: failure(1, true, { memberID: 'former' }) },
    { failures: { 1: { repeated: true } }, replicas: 4 },
  ],
  [
    'drops an extra that bars the others from joining',
    ['', 'unlisted', '', 'down'],
    { want: 3, failures: failure(1, true, { pvcUID: 'gone' }) },
    { actions: ['removeMaster 3'] },
  ],
  [
    'recovers whatever the extra is doing',
    ['', '', '', 'down lately'],
    { want: 3, failures: failure(1, true) },
    { failed: [], actions: ['removeMaster 3'] },
  ],
]);

test.each([
  ['covers every volume that may hold a member', ['nopod', 'nopod', 'nopod'], 1, { replicas: 3 }],
  ['leaves out retired ones', ['nopod', 'nopod retired'], 1, { replicas: 1, actions: [] }],
  ['clears a retired one that it needs', ['nopod', 'nopod retired'], 2, { actions: [{ do: 'deleteClaim' }] }],
  ['does not start a cluster that was scaled to nothing', ['nopod'], 0, { replicas: 0 }],
])('a new StatefulSet %s', (_reason, slots, desired, want) => {
  expect(initialReplicas(group(slots).slots, desired, true)).toMatchObject(want);
});

test('in no state is a listed member robbed of its volume, or membership changed in two ways at once', async () => {
  const words = fc.subarray('old down lately unlisted granted crashing retired leaving nopod'.split(' '), {
    maxLength: 3,
  });
  const states = fc.array(
    words.map((chosen) => chosen.join(' ')),
    { minLength: 1, maxLength: 6 },
  );
  const property = fc.property(states, fc.nat(6), fc.boolean(), (slots, want, isFailing) => {
    const { actions } = decide(slots, { want, failures: isFailing ? failure(0, false) : {} });
    const ordinalsOf = (verb) =>
      actions.filter((action) => action.startsWith(verb)).map((action) => Number(action.split(' ')[1]));
    expect(ordinalsOf('deleteClaim').filter((ordinal) => !slots[ordinal].includes('unlisted'))).toEqual([]);
    expect(ordinalsOf('removeMaster').length + ordinalsOf('grant').length).toBeLessThanOrEqual(1);
  });
  await fc.assert(property, { numRuns: 3000, seed: 1 });
});
