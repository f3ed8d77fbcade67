// What a stack's template and the step both name. `stack` and `region` may be CloudFormation's variables.
import { hashOf, type ResourceRef } from '../../kit/index.ts';

export const STEP = 'sync-schedule';
/** On a run: the time that it is for. */
export const TIME_ANNOTATION = 'lullplane.io/scheduled-time';
/** On a Schedule from the stack's file: the ARN of the EventBridge schedule that applies it. */
export const DECLARED_ANNOTATION = 'lullplane.io/declared-by';

/** Scheduler's groups: `timers` wake Schedules, and `declarations` apply those of the stack's file. */
export const groupsOf = (stack: string) => ({ timers: `${stack}-timers`, declarations: `${stack}-file` });

export const wakeRoleName = (stack: string, region: string): string => `${stack}-${region}-wake`;

/** A Schedule's name in either group. */
export const nameInGroup = ({ cluster, namespace, name }: Omit<ResourceRef, 'kind'>): string =>
  `${name.slice(0, 50)}-${hashOf([cluster, namespace, name], 12)}`;
