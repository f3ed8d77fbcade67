import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { patched } from '../../../lib/api/merge-patch.ts';
import { dataImport } from '../../../lib/kinds/index.ts';
import { ConfigMaps, defineKind, defineStack, z } from '../../../lib/kit/index.ts';

const step = { rbac: [], load: async () => ({}) };
const kind = (name, more = {}) =>
  defineKind({
    kind: name,
    apiVersions: ['example.com/v1'],
    spec: z.object({}),
    steps: { [`run-${name.toLowerCase()}`]: step },
    ...more,
  });

test.each([
  [
    'a step name of another kind',
    () => [dataImport, kind('Mine', { steps: { 'precheck-import': step } })],
    'the step name "precheck-import" is taken by kind Import',
  ],
  [
    'a step named as a function of the engine',
    () => [kind('Mine', { steps: { intake: step } })],
    '"intake" is taken by Lullplane itself',
  ],
  ["Cluster's step", () => [kind('Mine', { steps: { 'sync-cluster': step } })], '"sync-cluster" is taken'],
  [
    'a step name that no function can have',
    () => [kind('Mine', { steps: { 'Sync Mine': step } })],
    'must be lower-case words',
  ],
  ['a kind twice', () => [dataImport, dataImport], 'the name "import" is taken'],
  [
    'an alias that is the plural of another kind',
    () => [dataImport, kind('Mine', { aliases: ['imports'] })],
    '"imports" is taken by kind Import',
  ],
  ['a second Cluster', () => [kind('Cluster')], '"cluster" is taken by Lullplane itself'],
  ['several steps without an order', () => [kind('Mine', { steps: { a: step, b: step } })], 'needs dueStep'],
  [
    'a kind that any tenant could use unchecked',
    () => [kind('Mine', { checksAccess: false })],
    'only an adminOnly kind',
  ],
  [
    "a status field of the engine's",
    () => [kind('Mine', { status: z.object({ phase: z.string() }) })],
    "status.phase is the engine's",
  ],
])('a stack refuses %s', (_what, kinds, message) => {
  expect(() => defineStack({ kinds: kinds() })).toThrow(message);
});

test('a kind that only renders gets its step and its RBAC from what it owns', () => {
  const { steps } = defineKind({
    kind: 'TeamNote',
    apiVersions: ['example.com/v1'],
    spec: z.object({}),
    owns: { maps: ConfigMaps },
    render: () => ({}),
  });
  expect(steps).toMatchObject({
    'sync-team-note': {
      rbac: [{ apiGroups: [''], resources: ['configmaps'], verbs: ['get', 'list', 'create', 'patch', 'delete'] }],
    },
  });
});

test('the kit loads no network client', async () => {
  const { metafile } = await build({
    entryPoints: ['lib/kit/index.ts'],
    bundle: true,
    platform: 'node',
    write: false,
    metafile: true,
  });
  const loaded = Object.entries(metafile.inputs).flatMap(([file, { imports }]) => [
    file,
    ...imports.map(({ path }) => path),
  ]);
  expect(loaded).toContain('lib/kit/rendering.ts');
  expect(
    loaded.filter((path) => /aws-sdk|kubernetes\/client|google-auth|^(node:)?(https?|net|tls)$/.test(path)),
  ).toEqual([]);
});

test('a strategic patch changes, adds and removes named items, and leaves the others', () => {
  const base = { services: [{ name: 'a', scale: 1, image: 'x' }, { name: 'b' }, { name: 'c' }] };
  const patch = { services: [{ name: 'a', scale: 2 }, { name: 'b', $patch: 'delete' }, { name: 'd' }] };
  expect(patched(base, patch, new Map([['services', 'name']]))).toEqual({
    services: [{ name: 'a', scale: 2, image: 'x' }, { name: 'c' }, { name: 'd' }],
  });
});
