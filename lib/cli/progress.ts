import { createLogUpdate } from 'log-update';
import { isTrue, type ObservedResource } from '../api/resource.ts';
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
    const { phase, reason, percent, text } = newsOf(resource);
    const heading = `${shortName({ kind: resource.kind, name })}  ${phase}`;
    const line = (figure: (percent: number) => string) =>
      [heading, percent !== undefined && figure(percent), text].filter(Boolean).join('  ');
    if (this.#stream.isTTY) {
      this.#bars.set(uid, line(bar));
      this.print();
      return;
    }
    const stage = [heading, reason, percent && Math.floor(percent / PERCENT_PER_LINE)].join();
    if (this.#printed.get(uid) !== stage) this.print(line((done) => `${Math.floor(done)}%`));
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

/** Only what is known of the present generation, and never a figure without what holds it back. */
function newsOf(resource: ObservedResource): { phase: string; reason: string; percent?: number; text: string } {
  const { metadata, status } = resource;
  if (status.observedGeneration !== metadata.generation)
    return { phase: 'Pending', reason: '', text: 'waiting for its first step on this change' };
  const { reason, message } = verdictOf(resource);
  const cause = reason === status.phase ? message : `${reason}: ${message}`;
  if (status.phaseGeneration !== undefined) return { phase: 'Pending', reason, text: cause };
  const progress = progressOf(resource);
  if (!progress) return { phase: status.phase, reason, text: message };
  const text =
    isTrue(status, 'Ready') || progress.text.includes(message) ? progress.text : `${progress.text}; ${cause}`;
  return { phase: status.phase, reason, percent: progress.percent, text };
}
