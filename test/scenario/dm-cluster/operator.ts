// A cluster as tidb-operator leaves it: its field manager, owner references, start script and list order.
import { ConfigMaps, Services, StatefulSets } from '../../../lib/kube/builtin.ts';
import { pathOf } from '../../../lib/kube/types.ts';

/** Stands for discovery, which told the first master to found the cluster and the others to join it. */
const SCRIPTS = {
  master: `host=$HOSTNAME.$PEER_SERVICE_NAME
start=--join=http://$SERVICE_NAME:8261
[ "$HOSTNAME" = a-dm-master-0 ] && start=--initial-cluster=$HOSTNAME=http://$host:8291
exec /dm-master --data-dir=/var/lib/dm-master --name=$HOSTNAME --peer-urls=http://0.0.0.0:8291 \\
  --advertise-peer-urls=http://$host:8291 --master-addr=:8261 --advertise-addr=$host:8261 \\
  --config=/etc/dm-master/dm-master.toml $start`,
  worker: `exec /dm-worker --name=$HOSTNAME --join=$CLUSTER_NAME-dm-master:8261 \\
  --advertise-addr=$HOSTNAME.$HEADLESS_SERVICE_NAME:8262 --worker-addr=0.0.0.0:8262 --config=/etc/dm-worker/dm-worker.toml`,
};

const ENV = {
  master: { PEER_SERVICE_NAME: 'a-dm-master-peer', SERVICE_NAME: 'a-dm-master', SET_NAME: 'a-dm-master', TZ: 'UTC' },
  worker: { TZ: 'UTC', SET_NAME: 'a-dm-worker', CLUSTER_NAME: 'a', HEADLESS_SERVICE_NAME: 'a-dm-worker-peer' },
};

/** What the operator's resource said. */
export const OPERATOR_SPEC = {
  configUpdateStrategy: 'RollingUpdate',
  nodeSelector: { 'kubernetes.io/os': 'linux' },
  // The operator has never put this class into the StatefulSet.
  master: { replicas: 3, storageClassName: 'standard', requests: { cpu: '1000m' }, config: { 'log-level': 'info' } },
  worker: { replicas: 1, requests: { cpu: 1 }, config: 'log-level   = "info"' },
};

/** Returns the owner of every object, which stands for the operator's resource. */
export async function runByOperator(world, replicas) {
  const owner = await world.kube.create(ConfigMaps, { metadata: { namespace: 'default', name: 'operators-resource' } });
  const ownerReferences = [
    { apiVersion: 'v1', kind: 'ConfigMap', name: owner.metadata.name, uid: owner.metadata.uid, controller: true },
  ];
  for (const role of ['master', 'worker']) {
    const component = `dm-${role}`;
    const labels = Object.fromEntries(
      Object.entries({ name: 'dm-cluster', 'managed-by': 'tidb-operator', instance: 'a', component }).map(
        ([key, value]) => [`app.kubernetes.io/${key}`, value],
      ),
    );
    const annotations = { 'pingcap.com/last-applied-configuration': '{}' };
    const create = (type, name, body) =>
      world.kube.json({
        method: 'POST',
        path: pathOf(type, { namespace: 'default' }),
        query: { fieldManager: 'tidb-controller-manager' },
        body: {
          apiVersion: type.apiVersion,
          kind: type.kind,
          metadata: { name, labels, annotations, ownerReferences },
          ...body,
        },
      });
    const [client, map] = [role === 'master' ? 8261 : 8262, `a-${component}-3961393`];
    const peer = role === 'master' ? { name: 'dm-master-peer', port: 8291 } : { name: component, port: client };
    if (role === 'master')
      await create(Services, 'a-dm-master', { spec: { selector: labels, ports: [{ name: component, port: client }] } });
    await create(Services, `a-${component}-peer`, {
      spec: { selector: labels, clusterIP: 'None', publishNotReadyAddresses: true, ports: [peer] },
    });
    await create(ConfigMaps, map, { data: { 'config-file': 'log-level = "info"\n', 'startup-script': SCRIPTS[role] } });

    const script = `dm_${role}_start_script.sh`;
    const container = {
      name: component,
      image: 'pingcap/dm:v8.5.0',
      command: ['/bin/sh', `/usr/local/bin/${script}`],
      ports: [
        ...(role === 'master' ? [{ name: 'peer', containerPort: 8291 }] : []),
        { name: 'client', containerPort: client },
      ],
      env: [
        { name: 'NAMESPACE', valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } } },
        ...Object.entries(ENV[role]).map(([name, value]) => ({ name, value })),
      ],
      resources: { requests: { cpu: '1' } },
      volumeMounts: [
        { name: component, mountPath: `/var/lib/${component}` },
        { name: 'annotations', readOnly: true, mountPath: '/etc/podinfo' },
        { name: 'config', readOnly: true, mountPath: `/etc/${component}` },
        { name: 'startup-script', readOnly: true, mountPath: '/usr/local/bin' },
      ],
    };
    const volumes = [
      {
        name: 'annotations',
        downwardAPI: { items: [{ path: 'annotations', fieldRef: { fieldPath: 'metadata.annotations' } }] },
      },
      { name: 'config', configMap: { name: map, items: [{ key: 'config-file', path: `${component}.toml` }] } },
      { name: 'startup-script', configMap: { name: map, items: [{ key: 'startup-script', path: script }] } },
    ];
    const scraping = {
      'prometheus.io/scrape': 'true',
      'prometheus.io/port': String(client),
      'prometheus.io/path': '/metrics',
    };
    await create(StatefulSets, `a-${component}`, {
      spec: {
        replicas: replicas[role],
        selector: { matchLabels: labels },
        serviceName: `a-${component}-peer`,
        podManagementPolicy: 'Parallel',
        updateStrategy: {
          type: 'RollingUpdate',
          ...(role === 'master' && { rollingUpdate: { partition: replicas.master } }),
        },
        template: {
          metadata: { labels, annotations: scraping },
          spec: { containers: [container], volumes, nodeSelector: OPERATOR_SPEC.nodeSelector },
        },
        volumeClaimTemplates: [
          {
            metadata: { name: component },
            spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '10Gi' } } },
          },
        ],
      },
    });
  }
  const isFormed = ([ensemble] = world.standIns.dm.ensembles) =>
    ensemble?.members.length === replicas.master && ensemble.workers.size === replicas.worker;
  await world.until(() => isFormed());
  return owner;
}
