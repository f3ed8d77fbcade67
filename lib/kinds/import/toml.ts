// Lightning's configuration. One file starts the server and is the task that we send it.
import { stringify } from 'smol-toml';
import { parseQuantity } from '../../api/kubernetes.ts';
import type { Spec } from './schema.ts';
import type { Source } from './source.ts';
import type { Plan } from './status.ts';
import { supports } from './version.ts';

export const PORT = 8289;
export const TOML_KEY = 'tidb-lightning.toml';
export const MOUNTS = {
  config: '/etc/tidb-lightning',
  sort: '/etc/endpoint',
  clusterTls: '/var/lib/lightning-tls',
  sqlTls: '/var/lib/tidb-client-tls',
};

/** Lightning checks its quota only now and then, so it must lie well below the volume's size. */
const QUOTA_SHARE = 0.7;

export interface Task {
  spec: Spec;
  plan: Plan;
  source: Source;
  filter: string[];
  password?: string;
  /** Absent where the pod may use all of its node's. */
  cpus?: number;
}

const certificates = (directory: string) => ({
  'ca-path': `${directory}/ca.crt`,
  'cert-path': `${directory}/tls.crt`,
  'key-path': `${directory}/tls.key`,
});

export function renderToml({ spec, plan, source, filter, password, cpus }: Task): string {
  const { version, backend } = plan;
  const { clusterName, target } = spec;
  const { csv } = spec.source;
  const isLocal = backend === 'local';
  // An old Lightning's own default would replace rows without a word.
  const strategy = spec.onDuplicate ?? (isLocal ? undefined : 'error');
  const hasConflictSection = supports(version, 'conflictSection');
  return stringify({
    lightning: { 'status-addr': `:${PORT}`, 'region-concurrency': cpus },
    tidb: {
      host: `${clusterName}-tidb`,
      port: target.port,
      user: target.user,
      password,
      'status-port': target.statusPort,
      'pd-addr': `${clusterName}-pd:2379`,
      tls: plan.sqlTlsSecret ? 'cluster' : 'false',
      security: plan.sqlTlsSecret && certificates(MOUNTS.sqlTls),
    },
    'tikv-importer': {
      backend,
      ...(isLocal && {
        'sorted-kv-dir': `${MOUNTS.sort}/sorted-kv`,
        'disk-quota': `${Math.floor((QUOTA_SHARE * parseQuantity(plan.storage)) / 2 ** 20)}MiB`,
      }),
      'on-duplicate': isLocal || hasConflictSection ? undefined : strategy,
    },
    conflict: hasConflictSection && strategy ? { strategy } : undefined,
    checkpoint: {
      enable: true,
      driver: 'file',
      dsn: `${MOUNTS.sort}/checkpoint.pb`,
      // If the pod dies between its success and our next look, a retry finds nothing left to do.
      'keep-after-success': supports(version, 'keepCheckpointInPlace') ? 'origin' : undefined,
    },
    mydumper: {
      'data-source-dir': dataSourceDir(source, version),
      filter,
      'case-sensitive': spec.caseSensitive,
      'strict-format': spec.source.strictFormat,
      'character-set': spec.source.characterSet,
      'data-character-set': spec.source.dataCharacterSet,
      csv: csv && {
        separator: csv.separator,
        delimiter: csv.delimiter,
        terminator: csv.terminator,
        header: csv.header,
        'backslash-escape': csv.backslashEscape,
        null: csv.nullValue,
        'not-null': csv.notNull,
        'trim-last-separator': csv.trimLastSeparator,
      },
    },
    security: plan.clusterTlsSecret && certificates(MOUNTS.clusterTls),
  });
}

/** Built afresh from checked parts, so that nothing else in the user's URI reaches Lightning. */
function dataSourceDir({ store, bucket, prefix, ...access }: Source, version: string): string {
  const parameters = {
    region: access.region,
    endpoint: access.endpoint,
    'force-path-style': access.forcePathStyle?.toString(),
    ...(supports(version, 'roleInUri') && { 'role-arn': access.roleArn, 'external-id': access.externalId }),
  };
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) if (value) query.set(name, value);
  const path = prefix.split('/').map(encodeURIComponent).join('/');
  // Every version knows gcs://, but not gs://.
  return `${store === 's3' ? 's3' : 'gcs'}://${bucket}/${path}${query.size > 0 ? `?${query.toString()}` : ''}`;
}
