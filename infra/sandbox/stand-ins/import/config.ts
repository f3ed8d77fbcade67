// Reads a configuration as strictly as Lightning does.
import { parse } from 'smol-toml';
import { isRecord } from '../../../../lib/api/values.ts';

export interface Config {
  lightning?: { 'status-addr'?: string };
  tidb?: { host?: string; user?: string; password?: string };
  'tikv-importer'?: { backend?: string; 'sorted-kv-dir'?: string };
  conflict?: { strategy?: string };
  checkpoint?: { dsn?: string; 'keep-after-success'?: unknown };
  mydumper?: {
    'data-source-dir'?: string;
    filter?: string[];
    'case-sensitive'?: boolean;
    csv?: { separator?: string; delimiter?: string };
  };
  security?: Record<string, string>;
}

const CERTIFICATES = 'ca-path cert-path key-path';
const OLD_KEYS: Record<string, string> = {
  lightning: 'status-addr check-requirements region-concurrency',
  tidb: 'host port user password status-port pd-addr tls',
  'tidb.security': CERTIFICATES,
  'tikv-importer': 'backend sorted-kv-dir disk-quota on-duplicate',
  checkpoint: 'enable driver dsn keep-after-success',
  mydumper: 'data-source-dir filter case-sensitive strict-format character-set',
  'mydumper.csv': 'separator delimiter terminator header backslash-escape null not-null trim-last-separator',
  'post-restore': 'checksum analyze',
  security: CERTIFICATES,
};
const NEW_KEYS = { ...OLD_KEYS, conflict: 'strategy', mydumper: `${OLD_KEYS.mydumper} data-character-set` };

function unknownKeys(known: Record<string, string>, table: Record<string, unknown>, section = ''): string[] {
  return Object.entries(table).flatMap(([key, value]) => {
    const path = section ? `${section}.${key}` : key;
    if (isRecord(value)) return [...(path in known ? [] : [path]), ...unknownKeys(known, value, path)];
    return known[section]?.split(' ').includes(key) ? [] : [path];
  });
}

export function parseConfig(toml: string, isOld: boolean): Config {
  const config = parse(toml);
  const unknown = unknownKeys(isOld ? OLD_KEYS : NEW_KEYS, config);
  if (unknown.length > 0) throw new Error(`config file contained unknown configuration options: ${unknown.join(', ')}`);
  return config;
}

export function configProblem(config: Config): string | undefined {
  const { backend, 'sorted-kv-dir': sortDirectory } = config['tikv-importer'] ?? {};
  if (backend !== 'local' && backend !== 'tidb') return 'tikv-importer.backend must be local or tidb';
  if (backend === 'local' && !sortDirectory) return 'tikv-importer.sorted-kv-dir must not be empty';
  if (backend === 'local' && config.conflict?.strategy === 'ignore')
    return 'conflict.strategy cannot be ignore with local';
  if (config.mydumper?.csv?.separator === '') return 'mydumper.csv.separator must not be empty';
  return URL.canParse(config.mydumper?.['data-source-dir'] ?? '') ? undefined : 'mydumper.data-source-dir is no URL';
}
