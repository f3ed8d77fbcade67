import type { Act } from '../act.ts';
import { act as machineLink } from './machine-link.ts';
import { act as pull } from './image-list-pull-job.ts';

export const ACTS: Act[] = [pull, machineLink];
