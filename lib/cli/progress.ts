import { createLogUpdate } from 'log-update';
import type { ObservedResource } from '../api/resource.ts';
import { progressOf, verdictOf } from '../client/presentation.ts';
import { printable, shortName } from './print.ts';

const BAR_WIDTH = 24;
/** Piped output gets a line for each such step of progress. */
const PERCENT_PER_LINE = 10;

/** Shows resources as they move: live bars on a terminal, and plain lines when piped. */
export class ProgressView {
  readonly #stream: NodeJS.WriteStream;
  readonly #bars = new Map<string, string>();
  readonly #printed = new Map<string, string>();
  readonly #frame: ReturnType<typeof createLogUpdate>;

  constructor(stream: NodeJS.WriteStream = process.stdout) {
    this.#stream = stream;
    this.#frame = createLogUpdate(stream, { showCursor: true });
  }

  update(resource: ObservedResource): void {
    const { uid, name } = resource.metadata;
    const { reason, message } = verdictOf(resource);
    const progress = progressOf(resource);
    const heading = `${shortName({ kind: resource.kind, name })}  ${resource.status.phase}`;
    if (this.#stream.isTTY) {
      this.#bars.set(uid, `${heading}  ${progress ? `${bar(progress.percent)}  ${progress.text}` : message}`);
      this.print();
      return;
    }
    const stage = [heading, reason, progress && Math.floor(progress.percent / PERCENT_PER_LINE)].join();
    if (this.#printed.get(uid) !== stage)
      this.print(`${heading}  ${progress ? `${Math.floor(progress.percent)}%  ${progress.text}` : message}`);
    this.#printed.set(uid, stage);
  }

  /** Takes a resource's bar away. */
  finish(uid: string | undefined): void {
    this.#bars.delete(uid ?? '');
    this.print();
  }

  /** Prints a lasting line, above the bars. */
  print(line?: string): void {
    if (line !== undefined || this.#bars.size === 0) this.#frame.clear();
    if (line !== undefined) this.#stream.write(`${printable(line)}\n`);
    if (this.#bars.size > 0) this.#frame([...this.#bars.values()].map(printable).join('\n'));
  }
}

function bar(percent: number): string {
  const filled = Math.round((percent / 100) * BAR_WIDTH);
  return `${'█'.repeat(filled)}${'░'.repeat(BAR_WIDTH - filled)} ${String(Math.floor(percent)).padStart(3)}%`;
}
