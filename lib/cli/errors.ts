import { messageOf } from '../api/values.ts';
import { printableLines } from './print.ts';

/** Exit status 2. */
export class UsageError extends Error {}

/** Whatever there was to say has been printed. */
export class Reported extends Error {
  readonly exitStatus: number;

  constructor(exitStatus = 1) {
    super();
    this.exitStatus = exitStatus;
  }
}

export function printError(error: unknown): void {
  if (!(error instanceof Reported)) console.error(printableLines(`error: ${messageOf(error) || String(error)}`));
}
