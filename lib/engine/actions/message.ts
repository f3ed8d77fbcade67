import type { Command } from '../../api/command.ts';
import type { Manifest } from '../../api/resource.ts';
import type { Receipt } from '../outcomes.ts';

/** From intake to `run-action`: a command that has passed every check. */
export interface ActionMessage {
  receipt: Receipt;
  command: Command;
  /** What a previewed apply or patch would store; absent if it would change nothing. */
  manifest?: Manifest;
}
