import { expect, test } from 'vitest';
import { demandBefore, queueOf } from '../../../lib/kinds/import/queue.ts';

/** Accepted in the order given. */
const imports = (all: Record<string, any>): any[] =>
  Object.entries(all)
    .map(([name, { status = {}, metadata, ...spec }], index) => ({
      metadata: { name, uid: name, creationTimestamp: new Date(index).toISOString(), ...metadata },
      spec: { clusterName: 'shop', ...spec },
      status: { conditions: [], ...status },
    }))
    .toReversed();
const ended = (phase, more = {}) => ({ status: { plan: {}, outcome: { phase }, ...more } });

test.each<[string, Record<string, any>, string]>([
  ['goes by acceptance, and not by name', { z: {}, a: {}, other: { clusterName: 'crm' } }, 'z a'],
  ['has the running one first', { a: {}, b: { status: { plan: {} } } }, 'b a'],
  ['leaves out what needs no turn', { a: ended('Failed'), b: { dryRun: true }, c: { cancel: true }, d: {} }, 'd'],
  ['puts a retry back in its place', { a: { ...ended('Failed'), metadata: { retries: 1 } }, b: {} }, 'a b'],
  ['lets others pass one that is held', { a: { status: { held: {} } }, b: {} }, 'b'],
  ['keeps the place of one that follows another ahead', { a: {}, b: { after: ['a'] }, c: {} }, 'a b c'],
  ['lets an Import pass the one that waits for it', { a: { after: ['b'] }, b: {} }, 'b'],
  ['takes that one in once it may start', { a: { after: ['b'] }, b: ended('Completed'), c: {} }, 'a c'],
  ['is not held up by a failure', { a: ended('Failed'), b: { after: ['a'] }, c: {} }, 'c'],
  ['remembers a completed Import that is gone', { a: { after: ['x'], status: { afterMet: ['x'] } } }, 'a'],
])('the queue %s', (_what, all, wanted) => {
  expect(queueOf(imports(all), 'shop').map(({ metadata }) => metadata.name)).toEqual(wanted.split(' '));
});

test('a node counts until it is released, and room goes to whoever asked and was accepted first', () => {
  const all = imports({
    releasing: ended('Completed', { plan: { nodeGroup: {} }, podGone: true }),
    released: ended('Completed', { plan: { nodeGroup: {} }, podGone: true, resourcesReleased: true }),
    asking: { status: { needsNode: true } },
    paused: { status: { needsNode: true }, metadata: { paused: true } },
    stalled: { status: { needsNode: true, conditions: [{ type: 'Stalled', status: 'True' }] } },
    own: {},
    later: { status: { needsNode: true } },
  });
  expect(demandBefore(all[1], all)).toEqual({ running: 1, earlier: 1 });
});
