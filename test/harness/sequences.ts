import * as fc from 'fast-check';
import mergePatch from 'json-merge-patch';
import { expect, test } from 'vitest';
import { startChaos } from './chaos.ts';
import { clusterState } from '../../infra/testing/end-state.ts';
import { inWorld as inBuiltInWorld } from './scenario.ts';
import { IS_SOAK, SEED, SOAK_SECONDS } from './soak.ts';
import type { World, WorldOptions } from '../../infra/testing/world.ts';

export interface SequenceOptions extends WorldOptions {
  /** Manifests of one resource: the same kind and name every time. Some may be rejected. */
  manifests: fc.Arbitrary<any>;
  /** For a stack of the test's own. */
  inWorld?: typeof inBuiltInWorld;
  /** Seeds each world, before any fault. */
  prepare?: (world: World) => Promise<unknown>;
  /** Whether the resource has come to rest; Ready by default. */
  isSettled?: (resource: any) => unknown;
  /** Changes a cluster state before it is compared: drop retained volumes, and names that derive from the uid. */
  normalise?: (state: Record<string, any>) => Record<string, any> | void;
  /** Runs on the faulty world once it is at rest, for the kind's own invariants. */
  check?: (world: World) => unknown;
  /** Chains in `npm test`; 2 by default. */
  quickRuns?: number;
}

const QUIET_SECONDS = 700;

/**
 * Random chains of apply, patch, delete and re-apply, under every fault of chaos.ts, must leave the cluster as the
 * last accepted manifest alone would, and then make no further write. It must live in a file named sequences.test.ts.
 */
export function sequenceTested(name: string, options: SequenceOptions) {
  const { manifests, isSettled, normalise, quickRuns = 2, inWorld = inBuiltInWorld } = options;
  const link = fc.record({
    action: fc.constantFrom('apply', 'apply', 'patch', 'patch', 'delete', 'race'),
    manifest: manifests,
    rival: manifests,
    pauseSeconds: fc.constantFrom(0, 0, 1, 5, 60),
  });

  const restAndLook = async (world: World, target, exists: boolean) => {
    if (!exists) await world.untilGone(target, { seconds: 7200 });
    else
      await world.untilResource(
        target,
        (resource) => !resource.metadata.deletionTimestamp && (isSettled ?? isReady)(resource),
        { seconds: 7200 },
      );
    // One resync, in which what the controllers have added to our objects is taken in.
    await world.advance(QUIET_SECONDS / 2);
    const state = await clusterState(world);
    return normalise?.(state) ?? state;
  };

  test(`${name}: any chain of commands, under faults, ends as its last manifest alone`, async () => {
    const totals = { chains: 0, commands: 0 };
    const property = fc.asyncProperty(
      fc.array(link, { minLength: 3, maxLength: 6 }),
      fc.noShrink(fc.integer()),
      async (chain, faultSeed) => {
        const { kind, metadata } = chain[0].manifest;
        const target = { kind, ...metadata, labels: undefined, annotations: undefined };
        const { last, state } = await inWorld(options, async (world) => {
          await options.prepare?.(world);
          const chaos = startChaos(world, faultSeed);
          let accepted;
          for (const [index, step] of chain.entries()) {
            accepted = await playLink(
              world,
              target,
              { ...step, action: index === 0 ? 'apply' : step.action, id: `link-${index}` },
              accepted,
            );
            await world.advance(step.pauseSeconds);
          }
          await world.advance(30);
          chaos.stop();
          for (const [fault, count] of Object.entries(chaos.struck)) totals[fault] = (totals[fault] ?? 0) + count;

          const rested = await restAndLook(world, target, accepted !== undefined);
          const transitions = world.transitions(target).length;
          world.lambdas.calls.length = 0;
          await world.advance(QUIET_SECONDS / 2);
          expect(world.kubeWrites(), 'writes at rest').toEqual([]);
          expect(world.transitions(target).slice(transitions), 'transitions at rest').toEqual([]);
          expect(await world.client.history(target), 'history').toEqual(world.transitions(target));
          await options.check?.(world);
          return { last: accepted, state: rested };
        });

        const alone = await inWorld(options, async (world) => {
          await options.prepare?.(world);
          if (last) await world.apply(last);
          return restAndLook(world, target, last !== undefined);
        });
        expect(state).toEqual(alone);
        totals.chains += 1;
        totals.commands += chain.length;
      },
    );
    if (!IS_SOAK) return fc.assert(property, { seed: SEED, endOnFailure: true, numRuns: quickRuns });
    // A chain is never cut short: it would go on running in the next test's cluster.
    const end = performance.now() + SOAK_SECONDS * 1000;
    for (let seed = SEED; seed === SEED || performance.now() < end; seed += 1)
      await fc.assert(property, { seed, endOnFailure: true, numRuns: 2 });
    console.log(`${name} (SEED=${SEED}): ${JSON.stringify(totals)}`);
  });
}

const isReady = ({ status }) =>
  status.conditions.some(({ type, status: value }) => type === 'Ready' && value === 'True');

/** Returns the manifest that stands afterwards. */
async function playLink(world: World, target, { action, manifest, rival, id }, standing) {
  const ref = world.client.resolve(target);
  if (action === 'delete')
    return (await world.command({ id, action, ...ref })).result === 'Rejected' ? standing : undefined;
  if (action === 'race') return race(world, [manifest, rival], id, standing);
  const command =
    action === 'patch'
      ? { action, ...ref, patch: mergePatch.generate(standing ?? {}, manifest) ?? {} }
      : { action, manifest };
  return (await world.command({ id, ...command })).result === 'Rejected' ? standing : manifest;
}

/** Two message groups at once. Whichever wrote last stands. */
async function race(world: World, manifests: any[], id: string, standing) {
  const { cluster } = world.client.resolve({ kind: manifests[0].kind, ...manifests[0].metadata });
  const queue = ['Cluster', 'MachineLink'].includes(manifests[0].kind) ? 'admin.fifo' : 'commands.fifo';
  const ids = manifests.map((_, index) => `${id}-${index}`);
  for (const [index, manifest] of manifests.entries())
    world.lambdas.queues.send(queue, JSON.stringify({ id: ids[index], action: 'apply', cluster, manifest }), {
      group: ids[index],
    });
  for (const each of ids) await world.until(() => world.client.outcome(each));
  const last = await world.client.lastChange({ kind: manifests[0].kind, ...manifests[0].metadata });
  return manifests[ids.indexOf(last?.outcome?.id ?? '')] ?? standing;
}
