import type { Act } from '../act.ts';
import { act as dmCluster } from './dm-cluster.ts';
import { act as pull } from './image-list-pull-job.ts';
import { act as dataImport } from './import.ts';
import { act as machineLink } from './machine-link.ts';
import { act as rollout } from './rollout.ts';
import { act as serviceGroup } from './service-group.ts';

export const ACTS: Act[] = [dataImport, dmCluster, serviceGroup, pull, machineLink, rollout];
