// Two sandboxes on one cluster, and the command line between them.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startSandbox } from '../../infra/sandbox/sandbox.ts';
import { Pods } from '../../lib/kube/builtin.ts';
import { BIN, run, scratchDirectory, succeed } from '../harness/shell.ts';
import { importOf } from '../scenario/import/fixtures.ts';

const SLOW = { timeout: 60_000, interval: 200 };

async function sandboxOn(kubeconfig?: string) {
  const sandbox = await startSandbox({ directory: scratchDirectory(), kubeconfig });
  onTestFinished(() => sandbox.stop());
  const call = (line: string, input?: string): Parameters<typeof run> => [
    process.execPath,
    [BIN, ...line.split(' ')],
    { env: sandbox.environment, input },
  ];
  return {
    ...sandbox,
    lullplane: (line: string, input?: string) => succeed(...call(line, input)),
    attempt: (line: string, input?: string) => run(...call(line, input)),
    resources: async () => (await sandbox.client.list()).filter(({ kind }) => kind !== 'Cluster'),
  };
}

test('export and restore between two sandboxes on one cluster restart no pod, and submit no task', async () => {
  const from = await sandboxOn();
  const { plane, standIns } = from.simulated!;
  const only = (table) => importOf({ filter: [`shop.${table}`] }, { name: table });
  const files = ['service-group', 'dm-cluster', 'schedule'].map((name) => `-f examples/manifests/${name}.yaml`);
  const [to] = await Promise.all([
    sandboxOn(from.environment.KUBECONFIG),
    from.lullplane(`apply ${files.join(' ')} -f - --wait`, JSON.stringify(only('customers'))),
  ]);
  standIns.lightning.faults.hangAt = 0.5;
  const { resource: running } = await from.client.apply(only('orders') as any);
  await from.client.wait(running, { for: { phase: 'Running' } });

  const pods = async () =>
    (await plane.kube.list(Pods)).map(({ metadata: { name, uid, deletionTimestamp } }) => ({
      name,
      uid,
      deletionTimestamp,
    }));
  const summary = (resources) => resources.map(({ metadata, status }) => [metadata.name, metadata.uid, status.phase]);
  const before = { pods: await pods(), resources: summary(await from.resources()) };
  expect([before.pods.length > 6, before.resources.length, standIns.lightning.tasks.length]).toEqual([true, 6, 2]);

  expect((await from.attempt('export')).stderr).toContain('is not paused');
  const exported = await from.lullplane('export --pause');
  for (const [damaged, cause] of [
    [exported.slice(0, exported.length / 2), 'cut short'],
    [exported.replace('shop.customers', 'shop.costumers'), 'is damaged'],
  ])
    expect(await to.attempt('restore -f -', damaged)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(cause),
    });
  expect((await to.attempt('restore -f absent.json')).stderr).toContain('absent.json');
  expect(await to.resources()).toEqual([]);

  // As PowerShell's `>` saves it.
  const file = join(scratchDirectory(), 'export.json');
  writeFileSync(file, `\uFEFF${exported.replaceAll('\n', '\r\n')}`, 'utf16le');
  expect((await to.lullplane(`restore -f ${file}`)).match(/ restored\n/g)).toHaveLength(6);
  const hasLooked = async () =>
    (await to.resources()).every(({ metadata, status }) => status.observedGeneration === metadata.generation);
  await expect.poll(hasLooked, SLOW).toBe(true);
  const names = (await from.resources()).map(({ kind, metadata }) => `${kind}/${metadata.name}`);
  await from.lullplane(`delete ${names.join(' ')} --orphan --wait`);
  expect({ pods: await pods(), resources: summary(await to.resources()) }).toEqual(before);

  standIns.lightning.faults.hangAt = undefined;
  for (const name of names) await to.lullplane(`wait ${name} --for condition=Ready`);
  // The import's own pod goes once it has completed.
  const isKept = ({ name }) => !name.startsWith('orders-');
  expect([(await pods()).filter(isKept), standIns.lightning.tasks.length]).toEqual([before.pods.filter(isKept), 2]);
});
