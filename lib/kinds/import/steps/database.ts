// The TiDB cluster that an import goes into.
import { EndpointSlices, type Live, objectType, Secrets } from '../../../kit/index.ts';
import type { DatabaseTls } from '../plan.ts';
import type { Status } from '../status.ts';
import { type Context, fail, type Here, type Result, wait } from './context.ts';

interface Suspendable {
  suspendAction?: { suspendStatefulSet?: boolean };
}
interface TidbCluster {
  spec?: Suspendable & {
    tlsCluster?: { enabled?: boolean };
    tidb?: Suspendable & { tlsClient?: { enabled?: boolean } };
    tikv?: Suspendable;
    pd?: Suspendable;
  };
}

const TidbClusters = objectType<TidbCluster>('pingcap.com/v1alpha1', 'TidbCluster');
const [WAKE_ANNOTATION, WAKE] = ['free-tier.tidbcloud.com/hibernate-command', 'ToActive'];

export const lockOf = ({ resource: { metadata, spec } }: Here): string => `${metadata.namespace}/${spec.clusterName}`;

const readTidbCluster = ({ kube, resource: { metadata, spec } }: Here) =>
  kube.get(TidbClusters, { namespace: metadata.namespace, name: spec.clusterName });

const isSuspended = ({ spec }: Live<TidbCluster>) =>
  [spec?.tidb, spec?.tikv, spec?.pd].some((part) => (part?.suspendAction ?? spec?.suspendAction)?.suspendStatefulSet);

/** Nothing once the database can take connections. */
export async function awaitDatabase(context: Context, status: Status, giveUp = fail): Promise<Result | undefined> {
  const {
    kube,
    resource: {
      metadata: { namespace },
      spec: { clusterName },
    },
  } = context;
  const service = `${clusterName}-tidb`;
  const slices = await kube.list(EndpointSlices, { namespace, labelSelector: `kubernetes.io/service-name=${service}` });
  if (slices.some(({ endpoints }) => endpoints?.some(({ conditions }) => conditions?.ready !== false)))
    return undefined;

  const database = await readTidbCluster(context);
  const isAsleep = database !== undefined && isSuspended(database);
  const need = `TidbCluster ${namespace}/${clusterName} is suspended, and an import needs it`;
  if (isAsleep && database.metadata.annotations?.[WAKE_ANNOTATION] !== WAKE) {
    if (!status.wakeRequested) await context.announce('WakeRequested', need);
    const { uid } = database.metadata;
    await kube.patch(TidbClusters, database.metadata, { metadata: { uid, annotations: { [WAKE_ANNOTATION]: WAKE } } });
  }
  if (isAsleep && !status.wakeRequested) context.record('WakeRequested', need);

  const state = slices.length > 0 ? 'has no ready endpoint' : 'does not exist, or has no endpoints';
  return wait(
    context,
    isAsleep ? { ...status, wakeRequested: true } : status,
    {
      for: 'database',
      meanwhile: 'WaitingForDatabase',
      reason: 'DatabaseUnavailable',
      cause: isAsleep
        ? `TidbCluster ${clusterName} is suspended, and was asked to wake`
        : `Service ${namespace}/${service} ${state}`,
      limitSeconds: context.cluster.settings.databaseTimeoutSeconds,
    },
    giveUp,
  );
}

/** Without a TidbCluster to ask, the client certificate's presence decides. */
export async function detectTls(here: Here): Promise<DatabaseTls> {
  const {
    kube,
    cluster,
    resource: {
      metadata: { namespace },
      spec: { clusterName },
    },
  } = here;
  const { spec } = (await readTidbCluster(here)) ?? {};
  if (spec) return { cluster: spec.tlsCluster?.enabled === true, sql: spec.tidb?.tlsClient?.enabled === true };
  if (cluster.spec.provider?.type === 'aws-free-tier') return { cluster: false, sql: false };
  return {
    cluster: Boolean(await kube.get(Secrets, { namespace, name: `${clusterName}-cluster-client-secret` })),
    sql: false,
  };
}
