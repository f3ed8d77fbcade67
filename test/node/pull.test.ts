import { beforeEach, expect, test } from 'vitest';
import { Namespaces, Pods, Secrets } from '../../lib/kube/builtin.ts';
import { pullJob } from '../scenario/image-list-pull-job/fixtures.ts';
import { NODE, storedImages } from './kubelet.ts';
import { client, kube, printLogs, privateRegistry, registry, SLOW } from './stack.ts';

beforeEach(({ onTestFailed }) => onTestFailed(printLogs));

const withoutShell = (content: string) => ({ files: { '/data': content } });

/** Runs a job to its end in a namespace of its own, which holds the Secret "login", and which it must leave without pods. */
async function pull(namespace: string, spec): Promise<any> {
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  await kube.create(Namespaces, { metadata: { name: namespace, labels } });
  await kube.create(Secrets, {
    metadata: { name: 'login', namespace },
    type: 'kubernetes.io/dockerconfigjson',
    stringData: { '.dockerconfigjson': privateRegistry.dockerConfig },
  });
  const manifest: any = pullJob({ pullPolicy: { backoffLimit: 0 }, ...spec }, { namespace });
  await client.apply(manifest);
  const job = (): Promise<any> => client.get({ kind: 'ImageListPullJob', name: manifest.metadata.name, namespace });
  await expect.poll(job, SLOW).toMatchObject({ status: { completionTime: expect.any(String) } });
  expect(await kube.list(Pods, { namespace })).toEqual([]);
  return (await job()).status;
}

const failure = (name: string, message: string) => ({
  name,
  reason: 'ErrImagePull',
  failedNodes: [NODE],
  message: expect.stringMatching(`${NODE}: .*${message}`),
});

test("an image with no shell ends up in containerd's store", async () => {
  const image = await registry.push('no-shell', withoutShell('public'));
  expect(await storedImages()).not.toContain(image);

  const status = await pull('no-shell', { images: [image] });

  expect(status).toMatchObject({ phase: 'Succeeded', backend: 'pods', succeeded: 1, failedImageStatuses: [] });
  expect(await storedImages()).toContain(image);
});

test("a missing image fails with the node and the registry's message, and the next is pulled", async () => {
  const missing = `${registry.host}/missing:1`;
  const present = await registry.push('present', withoutShell('present'));

  const status = await pull('missing', { images: [missing, present] });

  expect(status).toMatchObject({ phase: 'Failed', succeeded: 1, failedImageStatuses: [failure(missing, 'not found')] });
  expect(await storedImages()).toContain(present);
});

test('a private image fails without its pull secret, and is pulled with it', async () => {
  const image = await privateRegistry.push('private', withoutShell('private'));

  expect(await pull('anonymous', { images: [image] })).toMatchObject({
    phase: 'Failed',
    failedImageStatuses: [failure(image, '(no basic auth credentials|401 Unauthorized)')],
  });
  expect(await storedImages()).not.toContain(image);

  expect(await pull('signed-in', { images: [image], pullSecrets: ['login'] })).toMatchObject({ phase: 'Succeeded' });
  expect(await storedImages()).toContain(image);
});
