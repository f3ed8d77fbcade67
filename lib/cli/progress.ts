import { clearScreenDown, moveCursor } from 'node:readline';
import type { ObservedResource } from '../api/resource.ts';
import { truncate } from '../api/values.ts';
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
  #drawnLines = 0;

  constructor(stream: NodeJS.WriteStream = process.stdout) {
    this.#stream = stream;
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
    if (this.#drawnLines > 0) {
      moveCursor(this.#stream, 0, -this.#drawnLines);
      clearScreenDown(this.#stream);
    }
    // Cut to the window, as a wrapped or scrolled line could not be erased.
    const bars = [...this.#bars.values()]
      .slice(0, (this.#stream.rows || 24) - 1)
      .map((text) => truncate(printable(text), (this.#stream.columns || 80) - 1));
    this.#stream.write([...(line === undefined ? [] : [printable(line)]), ...bars].map((text) => `${text}\n`).join(''));
    this.#drawnLines = bars.length;
  }
}

function bar(percent: number): string {
  const filled = Math.round((percent / 100) * BAR_WIDTH);
  return `${'█'.repeat(filled)}${'░'.repeat(BAR_WIDTH - filled)} ${String(Math.floor(percent)).padStart(3)}%`;
}
