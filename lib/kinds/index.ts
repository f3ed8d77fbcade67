import type { KindDefinition } from '../api/kind.ts';
import { clusterWithSettings } from '../cluster/definition.ts';
import { dataImport } from './import/definition.ts';
import { dmCluster } from './dm-cluster/definition.ts';
import { serviceGroup } from './service-group/definition.ts';
import { machineLink } from './machine-link/definition.ts';
import { imageListPullJob } from './image-list-pull-job/definition.ts';

const workloads = [dataImport, dmCluster, serviceGroup, machineLink, imageListPullJob] as const;

export const kinds = [clusterWithSettings(workloads), ...workloads] as const satisfies readonly KindDefinition[];
