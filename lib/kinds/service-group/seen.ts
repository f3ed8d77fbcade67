import type { Live, ObjectType } from '../../kit/index.ts';

/** The live objects that a step knows of, in one namespace. */
export class Seen {
  readonly #objects = new Map<string, Live>();

  add(...objects: Live[]): void {
    for (const live of objects) this.#objects.set(`${live.kind}/${live.metadata.name}`, live);
  }

  readonly find = <T>({ kind }: ObjectType<T>, name: string) =>
    this.#objects.get(`${kind}/${name}`) as Live<T> | undefined;

  all<T>(type: ObjectType<T>): Live<T>[] {
    return [...this.#objects.values()].filter(({ kind }) => kind === type.kind) as Live<T>[];
  }
}
