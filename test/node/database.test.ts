import { chmodSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFailed, test } from 'vitest';
import { Namespaces, PersistentVolumes, Pods, Secrets } from '../../lib/kube/builtin.ts';
import { RESTRICTED } from '../scenario/service-group/fixtures.ts';
import { POSTGRES_BIN, POSTGRES_USER, postgresImage } from './postgres.ts';
import { client, kube, printLogs, registry, SLOW } from './stack.ts';

const namespace = 'ledger';
const target = { kind: 'ServiceGroup', namespace, name: 'books' };
const password = { secretKeyRef: { name: 'db', key: 'password' } };
const server = () => kube.get(Pods, { namespace, name: 'db-books-0' });

async function prepare() {
  await kube.create(Namespaces, { metadata: { name: namespace, labels: RESTRICTED } } as any);
  await kube.create(Secrets, {
    metadata: { namespace, name: 'db' },
    stringData: { password: crypto.randomUUID() },
  } as any);
  const path = mkdtempSync(join(tmpdir(), 'disk-'));
  chmodSync(path, 0o777);
  // It binds once, so a claim that was lost would find no other.
  const spec = { capacity: { storage: '1Gi' }, accessModes: ['ReadWriteOnce'], hostPath: { path } };
  await kube.create(PersistentVolumes, { metadata: { name: 'disk' }, spec } as any);
}

const START = `
  [ -e /data/pg/PG_VERSION ] || { echo "$PASSWORD" > /tmp/password; initdb -D /data/pg --no-sync -A scram-sha-256 --pwfile /tmp/password; }
  exec postgres -D /data/pg -k /data -c hba_file=/etc/hba.conf`;

const release = (image: string, row: string): any => ({
  kind: 'ServiceGroup',
  metadata: { namespace, name: target.name },
  spec: {
    projectNamespace: namespace,
    defaults: {
      podSecurityContext: { runAsNonRoot: true, runAsUser: POSTGRES_USER, seccompProfile: { type: 'RuntimeDefault' } },
      securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
      env: { PATH: `/bin:${POSTGRES_BIN}`, PASSWORD: password },
    },
    services: [
      {
        name: 'db',
        workload: 'Stateful',
        image,
        cmd: START,
        resources: { cpu: '500m', mem: '256Mi' },
        files: { '/etc/hba.conf': 'local all all scram-sha-256\n' },
        volumes: [
          { name: 'data', mountPath: '/data', size: '1Gi' },
          { name: 'scratch', mountPath: '/tmp', emptyDir: {} },
        ],
        readinessProbe: { exec: { command: ['pg_isready', '-h', '/data'] }, periodSeconds: 1 },
      },
      {
        name: 'migrate',
        workload: 'Job',
        image,
        command: ['psql', '$(DATABASE_URL)', '-qAt', '-v', 'ON_ERROR_STOP=1', '-f', '/migration.sql'],
        resources: { cpu: '100m', mem: '64Mi' },
        depends: ['db'],
        // There is no kube-proxy here, so it reaches the server by the socket on its volume.
        volumes: [{ name: 'socket', mountPath: '/db', persistentVolumeClaim: { claimName: 'data-db-books-0' } }],
        env: { DATABASE_URL: 'postgres://postgres:$(PASSWORD)@/postgres?host=/db' },
        files: {
          '/migration.sql': `set client_min_messages = warning;
            create table if not exists releases (id serial, name text);
            insert into releases (name) values ('${row}');
            select string_agg(name, ',' order by id) from releases;`,
        },
      },
    ],
  },
});

/** Returns the rows that the migration found. */
async function rollOut(image: string, row: string) {
  await client.apply(release(image, row));
  const migrated = () =>
    client.logs(target, { pod: 'migrate' }).then(({ log }) => log.trim().split('\n').at(-1), String);
  await client.wait(target, { timeoutMs: SLOW.timeout }).catch(async (cause) => {
    throw new Error(`${cause}; the migration said: ${await migrated()}`);
  });
  return migrated();
}

test('PostgreSQL keeps its rows through an update, a deletion and a new apply', { timeout: 240_000 }, async () => {
  onTestFailed(printLogs);
  await prepare();
  const content = postgresImage();
  const [first, second] = [await registry.push('postgres', content), await registry.push('postgres-next', content)];

  expect(await rollOut(first, 'created')).toBe('created');
  const before = (await server())?.metadata.uid;
  expect(await rollOut(second, 'updated')).toBe('created,updated');
  expect((await server())?.metadata.uid).not.toBe(before);

  await client.delete(target);
  await expect.poll(() => client.get(target), SLOW).toBeUndefined();
  expect(await server()).toBeUndefined();
  expect(await rollOut(second, 'applied again')).toBe('created,updated,applied again');
});
