import { type Cloud, GoogleError, isRefusal } from '../../../kit/index.ts';
import { type NodeGroup, NodeGroupRefused, type NodeGroupState, NodeQuotaReached } from './node-group.ts';

export interface GkePlace {
  name: string;
  project: string;
  location: string;
  clusterName: string;
  /** One zone, or a regional cluster would get a node in each. */
  zone: string;
  serviceAccount?: string;
}

const MAX_LABELS = 60;
const STATES: Record<string, NodeGroupState['state']> = {
  RUNNING: 'ready',
  RECONCILING: 'ready',
  STOPPING: 'deleting',
  ERROR: 'failed',
  RUNNING_WITH_ERROR: 'failed',
};

const statusOf = (error: unknown) => (error instanceof GoogleError ? error.status : 0);
/** GKE runs few operations on a cluster at once, and refuses the others with a 400. */
const isBusy = (error: unknown) => error instanceof GoogleError && /operation|try again/i.test(error.message);

/** Google's labels allow less than Kubernetes' do. */
const googleLabel = (text: string) =>
  text
    .toLowerCase()
    .replaceAll(/[^a-z0-9_-]/g, '_')
    .slice(0, 63);

export function gkeNodePool(cloud: Cloud, place: GkePlace): NodeGroup {
  const pools = `/v1/projects/${place.project}/locations/${place.location}/clusters/${place.clusterName}/nodePools`;
  const pool = { service: 'container', path: `${pools}/${place.name}` };
  return {
    async look() {
      try {
        const found = await cloud.google<{ status: string; conditions?: { message: string }[] }>(pool);
        const problem = found.conditions?.map(({ message }) => message).join('; ');
        return { state: STATES[found.status] ?? 'creating', problem: problem || found.status };
      } catch (error) {
        if (statusOf(error) === 404) return { state: 'absent' };
        throw error;
      }
    },
    async create({ machineType, diskGiB, labels, taint, tags }) {
      const resourceLabels = Object.entries(tags)
        .map(([key, value]) => [googleLabel(key), googleLabel(value)] as const)
        .filter(([key]) => /^[a-z]/.test(key));
      const config = {
        machineType,
        diskSizeGb: diskGiB,
        serviceAccount: place.serviceAccount,
        oauthScopes: ['https://www.googleapis.com/auth/cloud-platform'],
        labels,
        taints: [{ ...taint, effect: 'NO_SCHEDULE' }],
        resourceLabels: Object.fromEntries(resourceLabels.slice(-MAX_LABELS)),
      };
      const body = { nodePool: { name: place.name, initialNodeCount: 1, locations: [place.zone], config } };
      await cloud.google({ ...pool, path: pools, method: 'POST', body }).catch((error: unknown) => {
        if (statusOf(error) === 409) return;
        if (error instanceof GoogleError && /quota/i.test(error.message)) throw new NodeQuotaReached(error.message);
        throw isRefusal(statusOf(error)) && !isBusy(error) ? new NodeGroupRefused((error as Error).message) : error;
      });
    },
    async delete() {
      await cloud.google({ ...pool, method: 'DELETE' }).catch((error: unknown) => {
        if (statusOf(error) !== 404 && !isBusy(error)) throw error;
      });
    },
  };
}
