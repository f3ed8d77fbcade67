import type { V1Container, V1PodSpec } from '@kubernetes/client-node';
import { canonicalJson, hashOf } from '../../../../lib/api/hash.ts';
import {
  type CustomResource,
  DestinationRules,
  OPERATOR_TYPES,
  PeerAuthentications,
} from '../../../../lib/kinds/service-group/operator-types.ts';
import { Deployments, Secrets, Services, StatefulSets } from '../../../../lib/kube/builtin.ts';
import { hasStatus } from '../../../../lib/kube/errors.ts';
import type { Live, ObjectType, Wire } from '../../../../lib/kube/types.ts';
import { schemalessCrd } from '../../cluster/crds.ts';
import type { ClusterAccess, StandIn } from '../../cluster/stand-in.ts';
import { Injector } from './injector.ts';

type RedisPart = Pick<V1Container, 'image' | 'resources'> & { replicas: number };
type ClaimTemplate = { metadata: { name: string }; spec: object };
type Specs = {
  elasticsearch: {
    version: string;
    image?: string;
    volumeClaimDeletePolicy?: string;
    nodeSets: {
      name: string;
      count: number;
      podTemplate: { spec: Wire<V1PodSpec> };
      volumeClaimTemplates: ClaimTemplate[];
    }[];
  };
  redis: {
    auth: { secretPath: string };
    redis: RedisPart & { storage: { keepAfterDeletion?: boolean; persistentVolumeClaim: ClaimTemplate } };
    sentinel: RedisPart;
  };
  mysql: {
    storage: object;
    deletionPolicy?: string;
    version: string;
    replicas: number;
    authSecret: { name: string };
    podTemplate: { spec: Wire<V1PodSpec> };
  };
};
type Custom<Name extends keyof Specs> = Live<Omit<CustomResource, 'spec'> & { spec: Specs[Name] }>;

interface Workload {
  type?: typeof Deployments;
  name: string;
  replicas: number;
  container: Wire<V1Container>;
  password: { name: string; key: string };
  service?: { name: string; port: number };
  /** Unless they are `kept`, the claims go with the custom resource. */
  claims?: { templates: ClaimTemplate[]; kept: boolean };
}

/**
 * Plays ECK, the Redis operator and KubeDB: each custom resource becomes workloads and a Service under the names that
 * the real operator uses, and gets its status. Istio's types are served, and its injector marks pods.
 */
export class OperatorsStandIn implements StandIn {
  readonly crds = [...Object.values(OPERATOR_TYPES), DestinationRules, PeerAuthentications].map(
    ({ apiVersion, kind, plural }) => {
      const [group = '', version = ''] = apiVersion.split('/');
      return schemalessCrd(group, [version], kind, { plural });
    },
  );
  /** Set to play operators that are down. */
  stopped = false;
  readonly #cluster: ClusterAccess;
  readonly #injector: Injector;
  readonly #sent = new Map<string, { hash: string; owner: string; type: ObjectType<unknown>; live: Live }>();

  constructor(cluster: ClusterAccess) {
    this.#cluster = cluster;
    this.#injector = new Injector(cluster);
  }

  /** The example shop's Secret. */
  async seed(): Promise<void> {
    const secret = {
      metadata: { namespace: 'default', name: 'shop-store' },
      stringData: { password: 'only-in-the-sandbox' },
    };
    await this.#cluster.kube.apply(Secrets, secret);
  }

  async tick(): Promise<void> {
    if (this.stopped) return;
    await Promise.all([
      this.#injector.tick(),
      this.#collectGarbage(),
      this.#each('elasticsearch', (resource) => this.#elasticsearch(resource)),
      this.#each('redis', (resource) => this.#redis(resource)),
      this.#each('mysql', (resource) => this.#mysql(resource)),
    ]);
  }

  /** Kubernetes' own collector takes up to half a minute to learn of a new CRD. */
  async #collectGarbage(): Promise<void> {
    const sent = [...this.#sent];
    const owners = await Promise.all(Object.values(OPERATOR_TYPES).map((type) => this.#cluster.list(type)));
    const uids = new Set(owners.flat().map(({ metadata }) => metadata.uid));
    for (const [key, { type, live }] of sent.filter(([, { owner }]) => !uids.has(owner))) {
      await this.#cluster.kube.delete(type, live.metadata);
      this.#sent.delete(key);
    }
  }

  async #each<Name extends keyof Specs>(name: Name, play: (resource: Custom<Name>) => Promise<object | undefined>) {
    for (const resource of await this.#cluster.list(OPERATOR_TYPES[name])) {
      if (resource.metadata.deletionTimestamp) continue;
      const reported = await play(resource as unknown as Custom<Name>).catch((error: unknown) => {
        // Its namespace is terminating.
        if (!hasStatus(error, 403)) throw error;
      });
      const status = reported && { ...reported, observedGeneration: resource.metadata.generation };
      if (status && canonicalJson(status) !== canonicalJson(resource.status))
        await this.#cluster.kube.patch(OPERATOR_TYPES[name], resource.metadata, { status }, 'status');
    }
  }

  async #elasticsearch(resource: Custom<'elasticsearch'>) {
    const { metadata, spec } = resource;
    let isReady = true;
    for (const { name, count, podTemplate, volumeClaimTemplates: templates } of spec.nodeSets) {
      isReady &&= await this.#run(resource, {
        name: `${metadata.name}-es-${name}`,
        replicas: count,
        container: {
          name: 'elasticsearch',
          ...podTemplate.spec.containers[0],
          image: spec.image ?? `elasticsearch:${spec.version}`,
        },
        password: { name: `${metadata.name}-es-elastic-user`, key: 'elastic' },
        service: { name: `${metadata.name}-es-http`, port: 9200 },
        claims: { templates, kept: spec.volumeClaimDeletePolicy === 'DeleteOnScaledownOnly' },
      });
    }
    return isReady ? { phase: 'Ready', health: 'green' } : { phase: 'ApplyingChanges', health: 'unknown' };
  }

  async #redis(resource: Custom<'redis'>) {
    const { metadata, spec } = resource;
    const part = (name: 'redis' | 'sentinel') => ({
      replicas: spec[name].replicas || 3,
      container: { name, image: spec[name].image, resources: spec[name].resources },
      password: { name: spec.auth.secretPath, key: 'password' },
    });
    const sentinels = `rfs-${metadata.name}`;
    const { persistentVolumeClaim, keepAfterDeletion = false } = spec.redis.storage;
    const claims = { templates: [persistentVolumeClaim], kept: keepAfterDeletion };
    await this.#run(resource, { ...part('redis'), name: `rfr-${metadata.name}`, claims });
    await this.#run(resource, {
      ...part('sentinel'),
      type: Deployments,
      name: sentinels,
      service: { name: sentinels, port: 26_379 },
    });
    return undefined;
  }

  async #mysql(resource: Custom<'mysql'>) {
    const { metadata, spec } = resource;
    const isReady = await this.#run(resource, {
      name: metadata.name,
      replicas: spec.replicas,
      container: { name: 'mysql', ...spec.podTemplate.spec.containers[0], image: `mysql:${spec.version}` },
      password: { name: spec.authSecret.name, key: 'password' },
      service: { name: metadata.name, port: 3306 },
      claims: { templates: [{ metadata: { name: 'data' }, spec: spec.storage }], kept: spec.deletionPolicy === 'Halt' },
    });
    return { phase: isReady ? 'Ready' : 'Provisioning' };
  }

  /** Whether the workload is ready. Its pods start only if the password is where the operator looks for it. */
  async #run(owner: Live, { type, name, replicas, container, password, service, claims }: Workload): Promise<boolean> {
    const labels = { 'app.kubernetes.io/instance': owner.metadata.name, 'app.kubernetes.io/component': container.name };
    const env = [...(container.env ?? []), { name: 'PASSWORD', valueFrom: { secretKeyRef: password } }];
    const template = { metadata: { labels }, spec: { containers: [{ ...container, env }] } };
    const spec = {
      replicas,
      selector: { matchLabels: labels },
      template,
      ...(claims && {
        volumeClaimTemplates: claims.templates,
        persistentVolumeClaimRetentionPolicy: { whenDeleted: claims.kept ? 'Retain' : 'Delete' },
      }),
      ...(!type && { serviceName: name, podManagementPolicy: 'Parallel' }),
    };
    if (service) await this.#send(owner, Services, service.name, { selector: labels, ports: [{ port: service.port }] });
    if (await this.#send(owner, type ?? StatefulSets, name, spec)) return false;

    const live = (await this.#cluster.list(StatefulSets)).find(
      ({ metadata }) => metadata.namespace === owner.metadata.namespace && metadata.name === name,
    );
    const { observedGeneration, readyReplicas, updatedReplicas } = live?.status ?? {};
    return (
      observedGeneration === live?.metadata.generation && readyReplicas === replicas && updatedReplicas === replicas
    );
  }

  /** Whether anything was new. Like the real operators, it copies the resource's labels to what it makes. */
  async #send(
    { apiVersion, kind, metadata }: Live,
    type: ObjectType<unknown>,
    name: string,
    spec: object,
  ): Promise<boolean> {
    const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true }];
    const object = {
      metadata: { namespace: metadata.namespace, name, labels: metadata.labels, ownerReferences },
      spec,
    };
    const key = `${metadata.uid} ${type.kind} ${name}`;
    if (this.#sent.get(key)?.hash === hashOf(object)) return false;
    const live = await this.#cluster.kube.apply(type, object);
    this.#sent.set(key, { hash: hashOf(object), owner: metadata.uid, type, live });
    return true;
  }
}
