// What dm-master and dm-worker check before they do anything: flags, the configuration and their own address.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import { messageOf } from '../../../../lib/api/values.ts';
import type { Runtime } from '../../cluster/stand-in.ts';

/** The process logs the message, and exits with code 2. */
export class Fatal extends Error {}

export interface Launch {
  runtime: Runtime;
  namespace: string;
  name: string;
  flags: Record<string, string>;
  /** `<pod>.<headless Service>` */
  host: string;
  openapi: boolean;
  tls?: { ca: string; cert: string; key: string; allowedName?: string };
}

const words = (text: string) => text.split(/\s+/);
const COMMON =
  'name join config advertise-addr log-level log-file log-format log-rotate ssl-ca ssl-cert ssl-key cert-allowed-cn';
const KNOWN: Record<string, string[]> = {
  'dm-master': words(`${COMMON} data-dir peer-urls advertise-peer-urls master-addr initial-cluster initial-cluster-state
    rpc-timeout rpc-rate-limit rpc-rate-burst max-txn-ops max-request-bytes auto-compaction-mode auto-compaction-retention
    quota-backend-bytes openapi v1-sources-path secret-key-path experimental`),
  'dm-worker': words(`${COMMON} worker-addr keepalive-ttl relay-keepalive-ttl relay-dir`),
};

export function checkLaunch(runtime: Runtime, program: string, flags: Record<string, string>): Launch {
  const read = (path: unknown) => {
    if (typeof path === 'string' && existsSync(join(runtime.root, path)))
      return readFileSync(join(runtime.root, path), 'utf8');
    throw new Fatal(`open ${String(path)}: no such file or directory`);
  };
  const config = parseConfig(read(flags.config));
  const unknown = [...Object.keys(flags), ...Object.keys(config)].filter((key) => !KNOWN[program]?.includes(key));
  if (unknown.length > 0) throw new Fatal(`${program} was given unknown configuration options: ${unknown.join(', ')}`);
  if (typeof config['rpc-rate-limit'] === 'bigint') throw new Fatal('toml: cannot load an integer into a Go float');

  const { metadata, spec } = runtime.pod;
  const host = `${spec?.hostname}.${spec?.subdomain}`;
  if (!flags.name || flags['advertise-addr']?.split(':')[0] !== host)
    throw new Fatal(`it needs a name, and an address that resolves to this pod; not ${flags['advertise-addr']}`);
  const allowed = config['cert-allowed-cn'];
  const tls = config['ssl-ca']
    ? {
        ca: read(config['ssl-ca']),
        cert: read(config['ssl-cert']),
        key: read(config['ssl-key']),
        allowedName: Array.isArray(allowed) && typeof allowed[0] === 'string' ? allowed[0] : undefined,
      }
    : undefined;
  return {
    runtime,
    namespace: metadata.namespace ?? 'default',
    name: flags.name,
    flags,
    host,
    tls,
    openapi: config.openapi === true,
  };
}

function parseConfig(text: string): Record<string, unknown> {
  try {
    return parse(text, { integersAsBigInt: true });
  } catch (error) {
    throw new Fatal(messageOf(error));
  }
}
