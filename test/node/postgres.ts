// An image of Debian's PostgreSQL, made from the installed package.
import { execFileSync } from 'node:child_process';
import { globSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { busyboxImage, type Image } from './registry.ts';

export const POSTGRES_USER = 999;

const root = dirname(dirname(globSync('/usr/lib/postgresql/*/bin/postgres').toSorted().at(-1) ?? ''));
export const POSTGRES_BIN = `${root}/bin`;

export function postgresImage(): Image {
  const programs = ['postgres', 'initdb', 'psql', 'pg_isready'].map((name) => `${POSTGRES_BIN}/${name}`);
  const libraries = execFileSync('ldd', programs, { encoding: 'utf8' }).match(/\/\S+(?= \(0x)/g) ?? [];
  const paths = [
    ...programs,
    ...libraries,
    ...['plpgsql', 'dict_snowball'].map((name) => `${root}/lib/${name}.so`),
    ...globSync(`/usr/share/postgresql/${basename(root)}/**`, { exclude: ['**/man'] }),
    '/usr/share/zoneinfo/UTC',
  ].filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile());
  return busyboxImage({
    ...Object.fromEntries(paths.map((path) => [path, readFileSync(path)])),
    '/etc/passwd': `postgres:x:${POSTGRES_USER}:${POSTGRES_USER}::/tmp:/bin/sh\n`,
  });
}
