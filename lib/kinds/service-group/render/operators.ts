// Custom resources for ECK, Spotahome's Redis operator and KubeDB.
import { patched, Secrets } from '../../../kit/index.ts';
import { customOperator, type Group, metadataOf, type Piece, piece } from '../group.ts';
import { OPERATOR_TYPES } from '../operator-types.ts';
import type { Service } from '../schema.ts';
import { hasOrdinalAfter } from './claims.ts';
import { merged, variablesOf } from './environment.ts';
import { mebibytesOf, resourcesOf } from './overcommit.ts';
import { nodeAffinity, tolerationsOf } from './pod.ts';
import { claimSpec } from './volumes.ts';

export type OperatorName = keyof typeof OPERATOR_TYPES;

interface Operator {
  /** The Service that the operator makes for a service, if any. */
  address(id: string, service: string): { name: string; port: number } | undefined;
  password(id: string): { name: string; key: string; type?: string; data?: Record<string, string> };
  /** What the names of its claims begin with; an ordinal follows. */
  claimPrefix(id: string): string;
  /** The part of the spec that leaves the claims to us when the resource is deleted. */
  keepsClaims: object;
  spec(group: Group, first: Service, passwordSecret: string): object;
}

const storageOf = (group: Group) => claimSpec(group, group.spec.operator?.storage);

const placement = (group: Group, service: Service) => ({
  affinity: nodeAffinity(service),
  tolerations: tolerationsOf(group),
  imagePullSecrets: service.imagePullSecrets,
});

export const redisResources = (group: Group, { name, resources }: Service) =>
  resourcesOf(group, resources, name === 'sentinel' ? 'none' : 'both');

export const OPERATORS: Record<OperatorName, Operator> = {
  elasticsearch: {
    address: (id) => ({ name: `${id}-es-http`, port: 9200 }),
    password: (id) => ({ name: `${id}-es-elastic-user`, key: 'elastic' }),
    claimPrefix: (id) => `elasticsearch-data-${id}-es-addon-`,
    keepsClaims: { volumeClaimDeletePolicy: 'DeleteOnScaledownOnly' },
    spec(group, service) {
      const heap = Math.floor((mebibytesOf(service.resources.mem ?? 0) * 1_048_576) / 2_000_000);
      const container = {
        name: 'elasticsearch',
        env: merged([{ name: 'ES_JAVA_OPTS', value: `-Xms${heap}m -Xmx${heap}m` }], service.env),
        resources: resourcesOf(group, service.resources, 'cpu'),
      };
      const nodeSet = {
        name: 'addon',
        count: service.scale,
        config: group.spec.operator?.config,
        podTemplate: { spec: { ...placement(group, service), containers: [container] } },
        volumeClaimTemplates: [{ metadata: { name: 'elasticsearch-data' }, spec: storageOf(group) }],
      };
      return {
        version: group.spec.operator?.version,
        image: service.image,
        http: { tls: { selfSignedCertificate: { disabled: true } } },
        nodeSets: [nodeSet],
      };
    },
  },

  redis: {
    address: (id, service) => (service === 'sentinel' ? { name: `rfs-${id}`, port: 26_379 } : undefined),
    password: () => ({ name: 'redis-password', key: 'password' }),
    claimPrefix: (id) => `redis-data-rfr-${id}-`,
    keepsClaims: { redis: { storage: { keepAfterDeletion: true } } },
    spec(group, _first, secretPath) {
      const parts = group.spec.services.map((service) => {
        const isSentinel = service.name === 'sentinel';
        const part = {
          image: service.image,
          replicas: service.scale,
          resources: redisResources(group, service),
          ...placement(group, service),
          // The operator gives the sentinels their auth-pass, from the Secret.
          ...(isSentinel
            ? { customConfig: ['down-after-milliseconds 12000', 'failover-timeout 12000'] }
            : { storage: { persistentVolumeClaim: { metadata: { name: 'redis-data' }, spec: storageOf(group) } } }),
        };
        return [service.name, part] as const;
      });
      return { auth: { secretPath }, ...Object.fromEntries(parts) };
    },
  },

  mysql: {
    address: (id) => ({ name: id, port: 3306 }),
    password: () => ({
      name: 'mysql-root-password',
      key: 'password',
      type: 'kubernetes.io/basic-auth',
      data: { username: btoa('root') },
    }),
    claimPrefix: (id) => `data-${id}-`,
    keepsClaims: { deletionPolicy: 'Halt' },
    spec(group, service, name) {
      const container = {
        name: 'mysql',
        env: service.env && variablesOf(service.env),
        resources: resourcesOf(group, service.resources),
      };
      return {
        version: group.spec.operator?.version,
        replicas: service.scale,
        ...(service.scale !== 1 && { topology: { mode: 'GroupReplication' } }),
        // KubeDB knows `kind` only from v0.59, where it defaults to Secret.
        authSecret: { name, externallyManaged: true },
        storageType: 'Durable',
        storage: storageOf(group),
        podTemplate: {
          spec: {
            tolerations: tolerationsOf(group),
            imagePullSecrets: service.imagePullSecrets,
            containers: [container],
          },
        },
      };
    },
  },
};

export function renderCustomResource(group: Group, name: OperatorName, first: Service): Piece {
  const operator = OPERATORS[name];
  const spec = patched(operator.spec(group, first, passwordSecretName(group, name)), operator.keepsClaims);
  return piece(OPERATOR_TYPES[name], metadataOf(group, group.id), { spec });
}

export function isOperatorClaim({ id, spec }: Group, name: string): boolean {
  const operator = customOperator(spec);
  const prefix = operator && OPERATORS[operator].claimPrefix(id);
  return prefix !== undefined && hasOrdinalAfter(prefix, name);
}

export const passwordSecretName = ({ id }: Group, operator: OperatorName): string =>
  OPERATORS[operator].password(id).name;

/** `password` is in base64, as it was read. */
export function renderPassword(group: Group, operator: OperatorName, password: string): Piece {
  const { name, key, type = 'Opaque', data } = OPERATORS[operator].password(group.id);
  return piece(Secrets, metadataOf(group, name), { type, data: { ...data, [key]: password } });
}
