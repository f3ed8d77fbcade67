// `lullplane/kinds`: the built-in kinds.
import { defineStack } from '../kit/stack.ts';
import { bundle } from './bundle/definition.ts';
import { kindsOf } from './cluster/definition.ts';
import { dmCluster } from './dm-cluster/definition.ts';
import { dmSource, dmTask } from './dm-task/definition.ts';
import { imageListPullJob } from './image-list-pull-job/definition.ts';
import { dataImport } from './import/definition.ts';
import { machineLink } from './machine-link/definition.ts';
import { rollout } from './rollout/definition.ts';
import { schedule } from './schedule/definition.ts';
import { serviceGroup } from './service-group/definition.ts';

export {
  bundle,
  dataImport,
  dmCluster,
  dmSource,
  dmTask,
  imageListPullJob,
  machineLink,
  rollout,
  schedule,
  serviceGroup,
};

/** What is deployed without a config. */
export const builtIn = defineStack({
  kinds: [
    dataImport,
    dmCluster,
    serviceGroup,
    machineLink,
    imageListPullJob,
    schedule,
    rollout,
    bundle,
    dmSource,
    dmTask,
  ],
});

/** With Cluster. */
export const kinds = kindsOf(builtIn);
