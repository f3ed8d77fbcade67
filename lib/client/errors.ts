import type { Outcome } from '../api/events.ts';
import { formatProblem } from '../api/problems.ts';
import type { ObservedResource } from '../api/resource.ts';

/** Its message says what went wrong and, where there is one, what to do next. */
export class LullplaneError extends Error {
  override name = 'LullplaneError';
}

export class CommandRejected extends LullplaneError {
  override name = 'CommandRejected';
  readonly outcome: Outcome;

  constructor(outcome: Outcome) {
    super(`rejected: ${outcome.problems?.map(formatProblem).join('; ')}`);
    this.outcome = outcome;
  }
}

/** Some commands did not reach the queue. Sending all of them again under the same ids is safe. */
export class SendFailed extends LullplaneError {
  override name = 'SendFailed';
  readonly unsent: string[];

  constructor(unsent: string[], cause: string) {
    super(`cannot send ${unsent.length === 1 ? `command ${unsent[0]}` : `${unsent.length} commands`}: ${cause}`);
    this.unsent = unsent;
  }
}

/** What was waited for did not happen: time ran out, or the resource stalled or went away. */
export class WaitFailed extends LullplaneError {
  override name = 'WaitFailed';
  readonly resource: ObservedResource | undefined;

  constructor(message: string, resource?: ObservedResource) {
    super(message);
    this.resource = resource;
  }
}

export class UnknownKind extends LullplaneError {
  override name = 'UnknownKind';
}

/** The feed cannot go on from there without a gap. */
export class CursorRefused extends LullplaneError {
  override name = 'CursorRefused';
}
