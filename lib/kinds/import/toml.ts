// Lightning's configuration. One file starts the server and is the task that we send it.
import { stringify } from 'smol-toml';
import { parseQuantity } from '../../kit/index.ts';
import type { Spec } from './schema.ts';
import type { Selection } from './selection.ts';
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
  selection: Selection;
  password?: string;
  /** Absent where the pod may use all of its node's. */
  cpus?: number;
}

const certificates = (directory: string) => ({
  'ca-path': `${directory}/ca.crt`,
  'cert-path': `${directory}/tls.crt`,
  'key-path': `${directory}/tls.key`,
});

export function renderToml({ spec, plan, source, selection, password, cpus }: Task): string {
  const { filter, files, isComplete } = selection;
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
      // "cluster" is refused without [security], and without a section of its own SQL would inherit that one.
      tls: plan.sqlTlsSecret ? undefined : 'false',
      security: plan.sqlTlsSecret ? certificates(MOUNTS.sqlTls) : {},
    },
    'tikv-importer': {
      backend,
      ...(isLocal && {
        'sorted-kv-dir': `${MOUNTS.sort}/sorted-kv`,
        'disk-quota': `${Math.floor((QUOTA_SHARE * parseQuantity(plan.storage)) / 2 ** 20)}MiB`,
      }),
      'on-duplicate': isLocal || hasConflictSection ? undefined : strategy,
    },
    // From v8.1 the default threshold fails the task at 10,000 duplicates.
    conflict:
      hasConflictSection && strategy
        ? { strategy, threshold: strategy === 'error' ? undefined : Number.MAX_SAFE_INTEGER }
        : undefined,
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
      ...(files.length > 0 && { 'default-file-rules': !isComplete, files }),
      // It only lets Lightning split a file, which needs the terminator: a guess could cut rows in two.
      'strict-format': csv?.terminator ? spec.source.strictFormat : undefined,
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
    routes: isComplete
      ? undefined
      : spec.routes?.map((route) => ({
          'schema-pattern': route.schemaPattern,
          'table-pattern': route.tablePattern,
          'target-schema': route.targetSchema,
          'target-table': route.targetTable,
        })),
    security: plan.clusterTlsSecret && certificates(MOUNTS.clusterTls),
  });
}

/** Built afresh from checked parts, so that nothing else in the user's URI reaches Lightning. */
function dataSourceDir({ store, bucket, prefix, ...access }: Source, version: string): string {
  const parameters = {
    region: access.region,
    // Google's client takes the address of the API, and not only its host.
    endpoint: store === 'gs' && access.endpoint ? `${new URL(access.endpoint).origin}/storage/v1/` : access.endpoint,
    // Otherwise Lightning asks the store for the region, and fails unless it is given the same.
    provider: access.endpoint && access.region && 'other',
    'force-path-style': access.forcePathStyle?.toString(),
    ...(supports(version, 'roleInUri') && { 'role-arn': access.roleArn, 'external-id': access.externalId }),
  };
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) if (value) query.set(name, value);
  const path = prefix.split('/').map(encodeURIComponent).join('/');
  // Every version knows gcs://, but not gs://.
  return `${store === 's3' ? 's3' : 'gcs'}://${bucket}/${path}${query.size > 0 ? `?${query.toString()}` : ''}`;
}
