// The console's server, and the command behind its tree. Its page is tested in test/release/console.
import { get } from 'node:http';
import { expect, onTestFinished } from 'vitest';
import { keyOf } from '../../../lib/api/resource.ts';
import { startConsole } from '../../../lib/console/server.ts';
import { defineKind, defineStack, Deployments, ready, z } from '../../../lib/kit/index.ts';
import { Pods } from '../../../lib/kube/builtin.ts';
import { harnessOf, scenario } from '../../harness/scenario.ts';
import { pullJob } from '../image-list-pull-job/fixtures.ts';
import { group, service } from '../service-group/fixtures.ts';

const HEADER = 'x-lullplane-console';

scenario('the console takes changes only if allowed, from its own page, with its token', async (world) => {
  const target = await world.apply(pullJob());
  await world.untilReady(target);
  const [reading, changing] = await Promise.all(
    [{}, { allowChanges: true }].map((it) => startConsole(world.client, it)),
  );
  onTestFinished(() => (reading.close(), changing.close()));
  const { origin, hash, port } = new URL(changing.url);
  const token = hash.replace('#token=', '');
  const pause = (to, headers, body = '{"change":"pause","generation":1}') =>
    fetch(`${to}/api/change?key=${keyOf(target)}`, { method: 'POST', headers, body });

  const refused = await Promise.all([
    pause(new URL(reading.url).origin, { [HEADER]: token }),
    pause(origin, {}),
    pause(origin, { [HEADER]: 'another' }),
    pause(origin, { [HEADER]: token, origin: 'http://127.0.0.1:1' }),
    fetch(`${origin}/api/objects?key=${keyOf(target)}`),
    fetch(`${origin}/api/change`, { method: 'OPTIONS', headers: { origin: 'http://127.0.0.1:1' } }),
    pause(origin, { [HEADER]: token }, '{"change":"delete","generation":1}'),
    pause(origin, { [HEADER]: token }, '{'),
  ]);
  expect(refused.map(({ status }) => status)).toEqual([403, 403, 403, 403, 403, 403, 400, 400]);
  const statusFor = (host) =>
    new Promise((resolve) => get(origin, { headers: { host } }, (response) => resolve(response.resume().statusCode)));
  expect([await statusFor(`localhost:${port}`), await statusFor(`other.example:${port}`)]).toEqual([200, 403]);
  expect((await fetch(origin)).headers.get('content-security-policy')).toMatch(
    /default-src 'none'.*frame-ancestors 'none'/,
  );
  await world.drain();
  expect((await world.get(target))?.metadata.generation).toBe(1);

  const accepted = pause(origin, { [HEADER]: token, origin });
  await expect.poll(async () => (await world.drain(), (await world.get(target))?.metadata.paused)).toBe(true);
  expect((await accepted).status).toBe(200);
  await expect(startConsole(world.client, { port: Number(port) })).rejects.toThrow('choose another with --port');
});

scenario('"objects" tells names and states, and neither shows content nor writes', async (world) => {
  const shop = await world.apply(group([service('api', { image: 'api:missing', env: { WORD: 'private' } })]));
  await world.untilReason(shop, 'ImagePullFailed');
  await world.drain();
  world.lambdas.calls.length = 0;
  const { answer }: any = await world.command({ action: 'objects', ...shop });
  const [pod, deployment] = ['Pod', 'Deployment'].map((name) => answer.objects.find(({ kind }) => kind === name));
  expect(deployment).toMatchObject({ name: 'api', state: 'waiting', note: '0 of 1 ready' });
  expect(pod).toMatchObject({ parent: deployment.uid, state: 'failing', note: expect.stringMatching(/ImagePull/) });
  expect([JSON.stringify(answer).includes('private'), answer.omitted, world.kubeWrites()]).toEqual([false, 0, []]);
});

const site = defineKind({
  kind: 'Site',
  apiVersions: ['example.com/v1'],
  spec: z.strictObject({}),
  owns: { servers: Deployments },
  render({ resource: { metadata } }) {
    const labels = { site: metadata.name };
    const template = { metadata: { labels }, spec: { containers: [{ name: 'web', image: `${metadata.name}:1` }] } };
    return { servers: [{ metadata: { name: metadata.name }, spec: { selector: { matchLabels: labels }, template } }] };
  },
  assess: () => ({ phase: 'Applied', health: ready('Applied', ''), status: {} }),
});

harnessOf(defineStack({ kinds: [site] })).scenario(
  "a kind that declares no pods has those of its own workloads, with their logs, and no neighbour's",
  async (world) => {
    const ours = await world.apply({ kind: 'Site', metadata: { name: 'docs' }, spec: {} });
    await world.apply({ kind: 'Site', metadata: { name: 'docs-old' }, spec: {} });
    const running = async () => (await world.kube.list(Pods)).filter(({ status }) => status?.phase === 'Running');
    await world.until(async () => (await running()).length === 2);
    const { answer }: any = await world.command({ action: 'objects', ...ours });
    expect(answer.objects.map(({ kind }) => kind).toSorted()).toEqual(['Deployment', 'Pod']);
    expect((await world.command({ action: 'logs', ...ours })).answer.log).toContain('from docs:1');
    const theirs = (await running()).find(({ metadata }) => metadata.name.startsWith('docs-old'))!.metadata.name;
    expect((await world.command({ action: 'logs', ...ours, pod: theirs })).problems[0].message).toContain('has no pod');
  },
);
