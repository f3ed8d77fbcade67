import { ClusterSpec } from '../../../lib/api/cluster.ts';
import { dataImport } from '../../../lib/kinds/import/definition.ts';
import { clusterView } from '../../../lib/kit/kind.ts';

export const ROLE = 'arn:aws:iam::111122223333:role/import';

export const clusterWith = (Import = {}, spec = {}) =>
  clusterView(
    dataImport,
    'prod',
    ClusterSpec.parse({ connection: { kubeconfigSecret: 'prod' }, settings: { Import }, ...spec }),
  );

export const resourceWith = ({ source = {}, ...spec }: any = {}, status = {}, metadata = {}): any => ({
  kind: 'Import',
  metadata: { name: 'orders', namespace: 'shop', uid: 'the-uid', ...metadata },
  spec: dataImport.spec.parse({ clusterName: 'shop', source: { uri: 's3://dumps/shop/', ...source }, ...spec }),
  status,
});
