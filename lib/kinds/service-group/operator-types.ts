// Other projects' types, in the versions that Lullplane writes.
import { objectType } from '../../kit/index.ts';

export interface CustomResource {
  spec?: object;
  status?: { phase?: string; health?: string; availableNodes?: number; observedGeneration?: number };
}

export const OPERATOR_TYPES = {
  elasticsearch: objectType<CustomResource>('elasticsearch.k8s.elastic.co/v1', 'Elasticsearch', 'elasticsearches'),
  redis: objectType<CustomResource>('databases.spotahome.com/v1', 'RedisFailover'),
  mysql: objectType<CustomResource>('kubedb.com/v1', 'MySQL'),
};

export const DestinationRules = objectType<CustomResource>('networking.istio.io/v1', 'DestinationRule');
export const PeerAuthentications = objectType<CustomResource>('security.istio.io/v1', 'PeerAuthentication');
