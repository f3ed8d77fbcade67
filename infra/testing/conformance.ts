// What every kind that keeps objects in a cluster must do.
import { expect, test } from 'vitest';
import type { KindDefinition } from '../../lib/kit/kind.ts';
import { type KubeObject, type ObjectName, type ObjectType, objectType } from '../../lib/kube/types.ts';
import { stable } from './end-state.ts';
import { type CrashOptions, crashTested, scenario } from './scenario.ts';
import type { Subject } from './subject.ts';
import type { ManifestOf } from './types.ts';
import type { World } from './world.ts';

export interface ConformanceOptions<K extends KindDefinition = KindDefinition> extends CrashOptions {
  /** Seeds each world with what the resource needs. */
  prepare?: (world: World<K>) => Promise<unknown>;
  /** Kinds of object that rightly outlast the resource, such as `PersistentVolumeClaim`. */
  keeps?: string[];
}

interface Applied {
  type: ObjectType;
  name: ObjectName;
}

export function conforms<K extends KindDefinition>(
  subject: Subject,
  manifest: ManifestOf<K>,
  options: ConformanceOptions<K>,
): void {
  const kind = subject.options.kinds.find((each) => each.kind === manifest.kind);
  if (!kind) throw new Error(`the stack has no kind ${manifest.kind}`);
  const title = `${kind.kind} ${manifest.metadata.name ?? manifest.metadata.generateName}`;
  // Past the jitter of one resync.
  const roundSeconds = 1.5 * (kind.resyncSeconds ?? 300);

  const create = async (world: World<K>) => {
    await options.prepare?.(world);
    const earlier = world.lambdas.calls.length;
    const target = await world.apply(manifest);
    await world.untilReady(target);
    const objects = appliedSince(world, earlier).filter(({ type }) => !options.keeps?.includes(type.kind));
    expect(objects.length, 'objects that it applied').toBeGreaterThan(0);
    const remove = async () => {
      await world.untilGone(await world.tell('delete', target));
      expect(await contentsOf(world, objects), 'objects left after its deletion').toEqual({});
    };
    return { target, objects, remove };
  };

  test(`${title}: parsing its spec twice equals parsing it once`, () => {
    const once: unknown = JSON.parse(JSON.stringify(kind.spec.parse(manifest.spec)));
    expect(kind.spec.parse(once)).toEqual(once);
  });

  scenario<K>(subject, `${title}: comes to rest, repairs drift, and deletes cleanly`, options, async (world) => {
    const { target, objects, remove } = await create(world);
    await world.advance(roundSeconds);
    const [writes, transitions] = [world.kubeWrites().length, world.transitions(target).length];
    const settled = await contentsOf(world, objects);
    await world.advance(roundSeconds);
    expect(world.kubeWrites().slice(writes), 'writes once settled').toEqual([]);
    expect(world.transitions(target).slice(transitions), 'transitions once settled').toEqual([]);

    for (const { type, name } of objects) {
      const live = await world.kube.get(type, name);
      if (live) await world.kube.delete(type, live.metadata);
    }
    await world.advance(roundSeconds);
    await world.untilReady(target);
    expect(await contentsOf(world, objects), 'its objects, after someone deleted them').toEqual(settled);
    await remove();
  });

  crashTested<K>(subject, `${title}: is created and deleted`, options, async (world) => {
    const { objects, remove } = await create(world);
    const created = await contentsOf(world, objects);
    await remove();
    return created;
  });
}

function appliedSince<K extends KindDefinition>({ lambdas }: World<K>, first: number): Applied[] {
  const applies = lambdas.calls
    .slice(first)
    .filter(({ writes, headers }) => writes && headers['content-type']?.startsWith('application/apply-patch'));
  return [...new Map(applies.map(({ path, body }) => [path.split('?')[0] ?? '', body]))].map(([path, body]) => {
    const { apiVersion, kind, metadata } = JSON.parse(body) as KubeObject;
    return { type: objectType(apiVersion, kind, path.split('/').at(-2)), name: metadata };
  });
}

/** Of those that exist, without what differs between equal runs. */
async function contentsOf<K extends KindDefinition>(world: World<K>, objects: Applied[]) {
  await world.settle();
  const contents: Record<string, unknown> = {};
  for (const { type, name } of objects) {
    const live = await world.kube.get(type, name);
    if (live)
      contents[`${type.kind} ${name.namespace ?? ''}/${name.name}`] = stable({
        ...live,
        metadata: { labels: live.metadata.labels },
        status: undefined,
      });
  }
  return contents;
}
