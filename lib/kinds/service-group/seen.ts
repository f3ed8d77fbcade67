import type { Live, ObjectType } from '../../kit/index.ts';

/** The live objects that a step knows of, in one namespace. */
export class Seen {
  readonly #objects = new Map<string, Live>();

  /** Workloads that are about to be adopted. What they have must be kept, but they are not ours to judge or prune. */
  readonly adoptable: Live[] = [];

  add(...objects: Live[]): void {
    for (const live of objects) this.#objects.set(`${live.kind}/${live.metadata.name}`, live);
  }

  readonly find = <T>({ kind }: ObjectType<T>, name: string) =>
    this.#objects.get(`${kind}/${name}`) as Live<T> | undefined;

  /** The workload that an apply under this name would change. */
  findAny<T>(type: ObjectType<T>, name: string): Live<T> | undefined {
    const isIt = ({ kind, metadata }: Live) => kind === type.kind && metadata.name === name;
    return this.find(type, name) ?? (this.adoptable.find(isIt) as Live<T> | undefined);
  }

  all<T>(type: ObjectType<T>): Live<T>[] {
    return [...this.#objects.values()].filter(({ kind }) => kind === type.kind) as Live<T>[];
  }
}
