// What examples/manifests/migration.yaml expects to find.
import { Secrets } from '../../../../lib/kube/builtin.ts';
import type { ClusterAccess } from '../../cluster/stand-in.ts';
import { putFiles, putSqlService } from '../import/seed.ts';
import { placeAfter } from './databases.ts';

const { file, offset, gtid } = placeAfter(900);

/** As Dumpling writes it. */
export const BILLING_DUMP = {
  metadata: [
    'Started dump at: 2026-01-01 02:00:00',
    'SHOW MASTER STATUS:',
    `\tLog: ${file}`,
    `\tPos: ${offset}`,
    `\tGTID:${gtid}`,
    '',
    'Finished dump at: 2026-01-01 03:10:00\n',
  ].join('\n'),
  'billing-schema-create.sql': 'CREATE DATABASE `billing`;\n',
  'billing.invoices-schema.sql': 'CREATE TABLE `invoices` (id BIGINT PRIMARY KEY, cents BIGINT);\n',
  'billing.invoices.000000000.sql': 'INSERT INTO `invoices` VALUES (1,1200),(2,450);\n',
};

export const PASSWORDS = { mysql: 'sandbox-mysql-password', tidb: 'sandbox-tidb-password' };

export async function seedBilling({ kube, aws }: Pick<ClusterAccess, 'kube' | 'aws'>): Promise<void> {
  const secrets = Object.entries(PASSWORDS).map(([database, password]) => ({
    metadata: { namespace: 'default', name: `billing-${database}` },
    data: { password: btoa(password) },
  }));
  await Promise.all([
    putFiles(aws, 'dumps', 'billing/', BILLING_DUMP),
    putSqlService(kube, 'billing'),
    ...secrets.map((secret) => kube.apply(Secrets, secret)),
  ]);
}
