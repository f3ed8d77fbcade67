import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { runScript } from '../../../infra/sandbox/stand-ins/dm-cluster/script.ts';
import { renderStartScript } from '../../../lib/kinds/dm-cluster/render/start-script.ts';
import { part } from './fixtures.ts';

const busybox = process.env
  .PATH!.split(delimiter)
  .map((directory) => join(directory, 'busybox'))
  .find((path) => existsSync(path));
const POD = 'dm8291-dm-master-0';
const FOUND = `--initial-cluster=${POD}=http://${POD}.dm8291-dm-master-peer:8291`;
const granted = (flag) => ({ 'etc/podinfo/annotations': `a="b"\nlullplane.io/start=${JSON.stringify(flag)}` });

for (const shell of [['/bin/sh'], [busybox, 'sh']]) {
  describe.skipIf(!shell[0])(`under ${shell.length > 1 ? 'busybox' : 'sh'}`, () => {
    function run(files, { component = 'dm-master', spec = {}, ...options }: any = {}): any {
      const root = mkdtempSync(join(tmpdir(), 'dm-script-'));
      onTestFinished(() => rmSync(root, { recursive: true }));
      const script = renderStartScript('dm8291', part(component, spec).spec, component);
      for (const [path, content] of Object.entries<string>({ ...files, 'start.sh': script })) {
        mkdirSync(dirname(join(root, path)), { recursive: true });
        writeFileSync(join(root, path), content);
      }
      return { root, ...runScript({ root, path: 'start.sh', env: { HOSTNAME: POD }, shell, ...options }) };
    }

    test.each([
      ['no annotations', {}],
      ['an empty grant', granted('--join=')],
      ["another pod's grant", granted('--initial-cluster=other=http://other:8291')],
      [
        'a grant inside another annotation',
        { 'etc/podinfo/annotations': `note=${JSON.stringify(`\nlullplane.io/start="${FOUND}"`)}` },
      ],
      ['runmode debug', { 'etc/podinfo/annotations': 'runmode="debug"', 'var/lib/dm-master/join': '' }],
    ])('a master waits with %s', (_what, files) => expect(run(files).state).toBe('waiting'));

    test('an empty master starts with the flag that it was granted', () => {
      expect(run(granted(FOUND)).flags).toEqual({
        name: POD,
        'data-dir': '/var/lib/dm-master',
        'peer-urls': 'http://0.0.0.0:8291',
        'advertise-peer-urls': `http://${POD}.dm8291-dm-master-peer:8291`,
        'master-addr': ':8261',
        'advertise-addr': `${POD}.dm8291-dm-master-peer:8261`,
        config: '/etc/dm-master/dm-master.toml',
        'initial-cluster': FOUND.slice('--initial-cluster='.length),
      });
      expect(run(granted('--join=http://a:8261,http://b:8261')).flags.join).toBe('http://a:8261,http://b:8261');
    });

    test.each(['member/wal/0.wal', 'join'])('a master with %s never founds, whatever its grant', (file) => {
      const spec = { tlsCluster: { enabled: true }, master: { replicas: 1, dataSubDir: 'data' } };
      const { flags } = run({ ...granted(FOUND), [`var/lib/dm-master/data/${file}`]: '' }, { spec });
      expect([flags.join, flags['initial-cluster']]).toEqual(['https://dm8291-dm-master:8261', undefined]);
    });

    test('annotations are read as data', () => {
      const { root, state } = run({ 'etc/podinfo/annotations': 'note="$(echo > ran)"\nrunmode="$(echo > ran)"' });
      expect([state, existsSync(join(root, 'ran'))]).toEqual(['waiting', false]);
    });

    test('a name that never resolves only delays the start', () => {
      const prelude = 'sleep() { :; }; getent() { return 127; }; nslookup() { return 1; }';
      expect(run(granted(FOUND), { prelude })).toMatchObject({
        state: 'started',
        log: expect.arrayContaining([expect.stringContaining('does not resolve')]),
      });
    });

    test('a worker on the host network goes by its pod name', () => {
      expect(run({}, { component: 'dm-worker', env: { HOSTNAME: 'node', POD_NAME: 'w-0' } })).toMatchObject({
        program: 'dm-worker',
        flags: { name: 'w-0', join: 'dm8291-dm-master:8261', 'advertise-addr': 'w-0.dm8291-dm-worker-peer:8262' },
      });
    });
  });
}
