import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { schemalessCrd } from '../../../infra/sandbox/cluster/crds.ts';
import { createProgram } from '../../../lib/cli/program.ts';
import { readDocuments } from '../../../lib/client/documents.ts';
import { scratchDirectory } from '../../harness/shell.ts';
import { CRD, map, objectOf } from '../../scenario/bundle/fixtures.ts';

const file = join(scratchDirectory(), 'in.yaml');

async function lullplane(content, ...args) {
  writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content));
  const [out, errors] = ['log', 'error'].map((name: any) =>
    vi
      .spyOn(console, name)
      .mockClear()
      .mockImplementation(() => {}),
  );
  // A scenario in the same worker leaves its stack's name behind.
  vi.stubEnv('LULLPLANE_STACK', undefined);
  onTestFinished(() => {
    vi.restoreAllMocks();
    vi.unstubAllEnvs();
  });
  const failure = await createProgram('0')
    .parseAsync([...args, '-f', file], { from: 'user' })
    .then(() => undefined, String);
  const printed: any[] = readDocuments(out.mock.calls.join('\n'), 'out').map(({ value }) => value);
  return { printed, said: [...errors.mock.calls, failure].join('\n') };
}

const CHART = `---
# Source: chart/templates/empty.yaml
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, creationTimestamp: null, annotations: }
data: {enabled: "on", mode: "0755", day: 2026-01-01}
---
apiVersion: v1
kind: Secret
metadata: {name: key}
stringData: {password: hunter2}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {helm.sh/hook: pre-upgrade}}
---
apiVersion: v1
kind: Pod
metadata: {name: check, annotations: {helm.sh/hook: test}}
`;

test("a chart's Secrets and hooks are refused by name and line, or left out and listed", async () => {
  const refused = await lullplane(CHART, 'bundle', 'app');
  expect(refused.printed).toEqual([]);
  expect(refused.said).toMatch(/in\.yaml:9: Secret default\/key has data.*--omit-secrets[^]*:14: Job default\/migrate/);

  const { printed, said } = await lullplane(CHART, 'bundle', 'app', '-n', 'shop', '--omit-secrets', '--omit-hooks');
  expect(said.match(/left out \w+ \w+/g)).toEqual([
    'left out Secret key',
    'left out Job migrate',
    'left out Pod check',
  ]);
  const settings = objectOf('v1', 'ConfigMap', 'settings', {
    data: { enabled: 'on', mode: '0755', day: '2026-01-01' },
  });
  expect(printed).toEqual([
    {
      apiVersion: 'lullplane.io/v1',
      kind: 'Bundle',
      metadata: { name: 'app', namespace: 'shop' },
      spec: { objects: [settings] },
    },
  ]);
  expect(refused.said + said).not.toContain('hunter2');
});

test.each([
  ['nothing, as from a renderer that has failed', '', 'holds no object'],
  ['text that is no object', 'Error: chart not found', 'in.yaml:1: apiVersion'],
  ['too much for a manifest, without a store', [map('large', 'x'.repeat(130_000))], 'give --store'],
])('%s gives no Bundle', async (_what, content, cause) => {
  expect(await lullplane(content, 'bundle', 'app')).toEqual({ printed: [], said: expect.stringContaining(cause) });
});

test('--types prints what a Cluster must allow', async () => {
  const crd = schemalessCrd('example.com', ['v1'], 'Cactus', { plural: 'cacti', scope: 'Cluster' });
  const objects = [crd, objectOf('example.com/v1', 'Cactus', 'tall'), map('a'), map('b')];
  expect((await lullplane(objects, 'bundle', 'app', '--types')).printed).toEqual([
    {
      allow: [{ type: 'Cactus.example.com', plural: 'cacti', clusterWide: true }, 'ConfigMap', CRD],
      objectTypes: ['Cactus.example.com', CRD],
    },
  ]);
});

test("cluster rbac grants what a Cluster's settings allow", async () => {
  const spec = { connection: { kubeconfigSecret: 'prod' }, settings: { Bundle: { allow: ['ConfigMap'] } } };
  const { printed } = await lullplane(
    { kind: 'Cluster', metadata: { name: 'prod' }, spec },
    'cluster',
    'rbac',
    '--kinds',
    'Bundle',
  );
  expect(printed.find(({ metadata }) => metadata.name === 'lullplane-bundle').rules).toEqual([
    { apiGroups: [''], resources: ['configmaps'], verbs: ['create', 'delete', 'get', 'list', 'patch', 'watch'] },
  ]);
});
