import { CLUSTER_KIND } from '../api/resource.ts';
import { ENGINE_FUNCTIONS } from '../api/stack.ts';
import { type KindDefinition, namesOf } from './kind.ts';

/** The kinds of a deployment, besides Cluster, which every one has. */
export interface Stack<Kinds extends readonly KindDefinition[] = readonly KindDefinition[]> {
  kinds: Kinds;
}

export const CLUSTER_STEP = 'sync-cluster';

/** A step's name is that of its function and queue, so the engine's own are taken. */
const RESERVED_STEPS = [...ENGINE_FUNCTIONS, CLUSTER_STEP, 'commands', 'admin', 'work-dead', 'stream-failures'];
/** `get all` lists every kind. */
const RESERVED_NAMES = [...namesOf({ kind: CLUSTER_KIND }), 'all'];

/** Refuses names that would be taken for each other. */
export function defineStack<const Kinds extends readonly KindDefinition[]>(stack: Stack<Kinds>): Stack<Kinds> {
  const refuseClashes = (noun: string, reserved: string[], of: (kind: KindDefinition) => string[]) => {
    const holders = new Map(reserved.map((name) => [name, 'Lullplane itself']));
    for (const kind of stack.kinds) {
      for (const name of new Set(of(kind))) {
        if (holders.has(name))
          throw new Error(`kind ${kind.kind}: the ${noun} "${name}" is taken by ${holders.get(name)}`);
        holders.set(name, `kind ${kind.kind}`);
      }
    }
  };
  refuseClashes('name', RESERVED_NAMES, namesOf);
  refuseClashes('step name', RESERVED_STEPS, ({ steps }) => Object.keys(steps));
  for (const { kind, steps } of stack.kinds) {
    // Each part starts with a letter, or "a-1" and "a1" would be one resource to CloudFormation.
    const bad = Object.keys(steps).find(
      (name) => name.length > 40 || !name.split('-').every((part) => /^[a-z][a-z0-9]*$/.test(part)),
    );
    if (bad !== undefined)
      throw new Error(
        `kind ${kind}: the step name "${bad}" must be lower-case words joined by "-", in up to 40 characters`,
      );
  }
  return stack;
}
