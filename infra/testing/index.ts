// `lullplane/testing`: scenarios that run a stack's real handlers against a real API server.
import type { KindDefinition } from '../../lib/kit/kind.ts';
import type { Stack } from '../../lib/kit/stack.ts';
import { conforms, type ConformanceOptions } from './conformance.ts';
import { type CrashOptions, crashTested, inWorld, type Play, scenario, type ScenarioOptions } from './scenario.ts';
import { type HarnessOptions, subjectOf } from './subject.ts';
import type { ManifestOf } from './types.ts';
import type { WorldOptions } from './world.ts';

export { type Crd, schemalessCrd } from '../sandbox/cluster/crds.ts';
export type { Answer, Call, ClusterAccess, Program, Runtime, StandIn } from '../sandbox/cluster/stand-in.ts';
export { awsError, json, kubeError } from './gateway.ts';
export type { World } from './world.ts';
export type { ConformanceOptions, CrashOptions, HarnessOptions, ManifestOf, ScenarioOptions, WorldOptions };

export function harness<Kinds extends readonly KindDefinition[]>(stack: Stack<Kinds>, options: HarnessOptions = {}) {
  type K = Kinds[number];
  const subject = subjectOf(stack, options);
  return {
    /** A test in a fresh world. */
    scenario: (name: string, ...args: [Play<K>] | [ScenarioOptions, Play<K>]): void =>
      args.length === 1 ? scenario(subject, name, {}, args[0]) : scenario(subject, name, ...args),
    /** Tests that a scenario ends the same, wherever its functions are killed. */
    crashTested: (name: string, crash: CrashOptions, play: Play<K>): void => crashTested(subject, name, crash, play),
    /** The tests that every kind which keeps objects in a cluster should pass. */
    conforms: (manifest: ManifestOf<K>, conformance: ConformanceOptions<K> = {}): void =>
      conforms(subject, manifest, conformance),
    /** For a test that needs several worlds, one after another. */
    inWorld: <T>(world: WorldOptions, play: Play<K, T>): Promise<T> => inWorld(subject, world, play),
  };
}
