import { limits } from '../api/limits.ts';
import { truncate } from '../api/values.ts';
import { type Lease, storeAnnounced } from './schedule.ts';
import type { Action } from './status.ts';

/** They hold until the status is next written, and that write carries their transitions. */
interface Announced {
  statusRev: string | undefined;
  actions: Action[];
}

const MAX_ANNOUNCED = 100;
const UNCERTAIN = '(its step died, perhaps before it had done this)';

const isAmong = (actions: Action[], { reason, message }: Action) =>
  actions.some((other) => other.reason === reason && other.message === message);

/** The actions that the next status write turns into transitions, those of a step that died included. */
export class Audit {
  readonly #lease: Lease;
  #statusRev: string | undefined;
  #inherited: Action[];
  #announced: Action[] = [];
  #recorded: Action[] = [];

  constructor(lease: Lease, statusRev: string | undefined) {
    this.#lease = lease;
    this.#statusRev = statusRev;
    const left = lease.announced === undefined ? undefined : (JSON.parse(lease.announced) as Announced);
    this.#inherited = left && left.statusRev === statusRev ? left.actions : [];
  }

  get actions(): Action[] {
    const uncertain = this.#inherited
      .filter((action) => !isAmong(this.#recorded, action))
      .map(({ reason, message }) => ({ reason, message: `${message} ${UNCERTAIN}` }));
    return [...uncertain, ...this.#recorded];
  }

  /** For the next step, when this one ends without storing a status. */
  get unstored(): string | undefined {
    return this.actions.length > 0 ? this.#encode([...this.#inherited, ...this.#recorded]) : undefined;
  }

  record(action: Action): void {
    this.#recorded.push(action);
  }

  async announce(action: Action): Promise<void> {
    this.#announced.push(action);
    await storeAnnounced(this.#lease, this.#encode([...this.#inherited, ...this.#recorded, ...this.#announced]));
  }

  /** For a write that has left these actions out. */
  async carryOver(statusRev: string | undefined): Promise<void> {
    this.#statusRev = statusRev;
    const actions = [...this.#inherited, ...this.#recorded, ...this.#announced];
    if (actions.length > 0) await storeAnnounced(this.#lease, this.#encode(actions));
  }

  stored(statusRev: string | undefined): void {
    this.#statusRev = statusRev;
    [this.#inherited, this.#announced, this.#recorded] = [[], [], []];
  }

  #encode(all: Action[]): string {
    const actions = all
      .filter((action, index) => !isAmong(all.slice(0, index), action))
      .slice(-MAX_ANNOUNCED)
      .map(({ reason, message }) => ({ reason, message: truncate(message, limits.messageCharacters) }));
    return JSON.stringify({ statusRev: this.#statusRev, actions } satisfies Announced);
  }
}
