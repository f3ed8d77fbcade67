// What the imports into one database know of each other. An import claims the tables that it has left unfinished, and
// whoever writes to one of them leaves it a notice. Both outlast the Import, as half-filled tables do.
import { displayName, hashOf, refOfResource, type ResourceRef } from '../../../kit/index.ts';
import type { LedgerRow } from '../ledger.ts';
import type { Context } from './context.ts';
import { lockOf } from './database.ts';
import { piecesOf } from './rows.ts';

/** `running` tables are those of a task whose end is not yet known. */
type Claimed = { key: string; state: 'pending' | 'partial' | 'running' };

interface Note {
  /** The import that made the claim, or that the notice is for. */
  uid: string;
  /** The import that wrote this. */
  author: ResourceRef;
  claimed?: Claimed[];
  written?: string[];
  /** Tells two notices of the same tables apart. */
  attempt?: string;
}

export interface Claim {
  uid: string;
  holder: ResourceRef;
  tables: Claimed[];
  /** Those that may hold its rows, and that nobody has emptied or taken over since. */
  halfFilled: string[];
}

/** For good, in effect. */
const KEPT_DAYS = 36_500;

/** TiDB does not tell upper from lower case in names. */
const folded = (key: string) => key.toLowerCase();

export function among(keys: string[]): (key: string) => boolean {
  const known = new Set(keys.map(folded));
  return (key) => known.has(folded(key));
}

/** Only the holder of the database's lock may tell others anything. */
export class Claims {
  readonly #context: Context;
  readonly #notes: Map<string, Note>;

  static async read(context: Context): Promise<Claims> {
    return new Claims(context, await context.locks.notes(lockOf(context)).list<Note>(''));
  }

  constructor(context: Context, notes: Map<string, Note>) {
    this.#context = context;
    this.#notes = notes;
  }

  get #uid(): string {
    return this.#context.resource.metadata.uid;
  }

  get own(): Claim | undefined {
    return this.#claims.find(({ uid }) => uid === this.#uid);
  }

  get others(): Claim[] {
    return this.#claims.filter(({ uid }) => uid !== this.#uid);
  }

  /** What others have done to this import's tables. `id` changes with every notice. */
  get news(): { id: string; by: string; tables: string[] } | undefined {
    const notices = this.#noticesFor(this.#uid);
    const [first] = notices;
    const tables = notices.flatMap(({ written = [] }) => written);
    return first && { id: hashOf(notices, 8), by: displayName(first.author), tables };
  }

  async claim(tables: Claimed[]): Promise<void> {
    const pieces = piecesOf(tables).map((claimed, index) => [`${this.#uid}/claim/${index}`, { claimed }] as const);
    await this.#put(this.#uid, pieces);
    await this.#remove((name) => name.startsWith(`${this.#uid}/claim/`) && !pieces.some(([kept]) => kept === name));
  }

  claimUnfinished(ledger: LedgerRow[]): Promise<void> {
    return this.claim(ledger.flatMap(({ key, bytes, state }) => (state === 'done' || !bytes ? [] : { key, state })));
  }

  /** Once a task of this import has taken account of them. */
  dropNotices(): Promise<void> {
    return this.#remove((name) => name.startsWith(`${this.#uid}/notice/`));
  }

  /** Tells whoever claims any of these tables that they are no longer as that import left them. */
  async tell(keys: string[], how: 'confirmed' | 'written'): Promise<void> {
    const { resource, neighbours } = this.#context;
    const attempt = `${this.#uid}/${resource.metadata.retries ?? 0}/${how}`;
    const isWritten = among(keys);
    for (const { uid, holder, tables } of this.others) {
      const shared = tables.map(({ key }) => key).filter(isWritten);
      if (shared.length === 0) continue;
      await this.#put(
        uid,
        piecesOf(shared).map((written) => [`${uid}/notice/${hashOf(written)}`, { written, attempt }]),
      );
      await neighbours.wake(holder);
    }
  }

  /** Forgets the imports that are gone and have left nothing half filled, and notices for imports that claim nothing. */
  async tidy(isLeaving: boolean): Promise<void> {
    const kept = new Set<string>();
    for (const { uid, holder, halfFilled } of this.#claims) {
      const isGone = async () =>
        uid === this.#uid ? isLeaving : !(await this.#context.neighbours.exists(holder, uid));
      if (halfFilled.length > 0 || !(await isGone())) kept.add(uid);
    }
    await this.#remove((name) => !kept.has(this.#notes.get(name)?.uid ?? ''));
  }

  get #claims(): Claim[] {
    return [...Map.groupBy(this.#notes.values(), ({ uid }) => uid)].flatMap(([uid, notes]) => {
      const holder = notes.find(({ claimed }) => claimed)?.author;
      const tables = notes.flatMap(({ claimed = [] }) => claimed);
      const isSettled = among(notes.flatMap(({ written = [] }) => written));
      const halfFilled = tables.flatMap(({ key, state }) => (state === 'pending' || isSettled(key) ? [] : key));
      return holder ? [{ uid, holder, tables, halfFilled }] : [];
    });
  }

  #noticesFor(uid: string): Note[] {
    return [...this.#notes.values()].filter((note) => note.uid === uid && note.written);
  }

  async #put(uid: string, entries: (readonly [name: string, content: Partial<Note>])[]): Promise<void> {
    const author = refOfResource(this.#context.resource);
    const notes = entries.map(([name, content]) => [name, { uid, author, ...content }] as const);
    await this.#context.locks.notes(lockOf(this.#context)).put(notes, KEPT_DAYS);
    for (const [name, note] of notes) this.#notes.set(name, note);
  }

  async #remove(isUnwanted: (name: string) => boolean): Promise<void> {
    const names = [...this.#notes.keys()].filter(isUnwanted);
    await this.#context.locks.notes(lockOf(this.#context)).delete(names);
    for (const name of names) this.#notes.delete(name);
  }
}
