// What a kubectl user expects of the command line, against a sandbox.
import { spawnSync } from 'node:child_process';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { BIN, run, scratchDirectory, start, succeed } from '../harness/shell.ts';
import { pullJob } from '../scenario/image-list-pull-job/fixtures.ts';

const SLOW = { timeout: 60_000, interval: 100 };
const directory = scratchDirectory();
let env = {};
const lullplane = (line, ...manifests) =>
  run(process.execPath, [BIN, ...line.split(' ')], {
    env,
    input: manifests.map((each) => stringify(each)).join('---\n'),
  });
const group = (name, image) => ({
  kind: 'ServiceGroup',
  metadata: { name },
  spec: { services: [{ name: 'web', image, resources: { cpu: 0.1, mem: 64 } }] },
});

beforeAll(async () => {
  await succeed(process.execPath, [BIN, 'sandbox', 'up', '--detach', '--dir', directory]);
  const exports = await succeed(process.execPath, [BIN, 'sandbox', 'env', '--dir', directory]);
  env = JSON.parse(await succeed('sh', ['-c', `${exports}\nnode -p 'JSON.stringify(process.env)'`]));
});
afterAll(() => lullplane(`sandbox down --dir ${directory}`));

test.concurrent('two different manifests of one resource are refused with both places, and two alike are not', async () => {
  const [one, other] = [pullJob({}, { name: 'twice' }), pullJob({ parallelism: 2 }, { name: 'twice' })];
  expect(await lullplane('apply -f -', one, other)).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^<stdin>:13: metadata.name: .*twice is also at <stdin>:4, and differs/),
  });
  expect((await lullplane('get pull twice')).status).toBe(1);
  expect((await lullplane('validate -f -', one, pullJob({ parallelism: 1 }, { name: 'twice' }))).status).toBe(0);
});

test.concurrent('a plain Kubernetes object points to Bundle, also where its kind has the name of one of ours', async () => {
  const objects = [
    { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'web' } },
    { apiVersion: 'argoproj.io/v1alpha1', kind: 'Rollout', metadata: { name: 'web' } },
    { ...pullJob(), kind: 'ImageListPulJob' },
  ];
  const { stderr } = await lullplane('apply -f -', ...objects);
  expect(stderr.match(/\w+(?= is not a kind of Lullplane.*lullplane bundle NAME)/g)).toEqual(['Deployment', 'Rollout']);
  expect(stderr).toContain('did you mean "ImageListPullJob"?');
});

test.concurrent('a dry run changes nothing and uses up no id; wait takes files, and delete takes labels', async () => {
  const jobs = ['a', 'b', 'c'].map((name) => pullJob({}, { name, labels: { batch: name === 'c' ? 'two' : 'one' } }));
  const names = async () => (await lullplane('get pulls -l batch -o jsonpath={.items[*].metadata.name}')).stdout;
  expect((await lullplane('apply -f - --dry-run --id batch', ...jobs)).stdout).toContain(
    'imagelistpulljob/a created (dry run)\n',
  );
  expect(await names()).toBe('');
  expect((await lullplane('apply -f - --id batch', ...jobs)).status).toBe(0);
  expect((await lullplane('wait -f -', ...jobs)).stdout.match(/condition met/g)).toHaveLength(3);
  expect(await lullplane('delete pulls -l batch=one --dry-run')).toMatchObject({
    stdout: 'imagelistpulljob/a deleted (dry run)\nimagelistpulljob/b deleted (dry run)\n',
    stderr: expect.stringContaining('destroys ImagePullJob'),
  });
  expect(await names()).toBe('a b c');
  await lullplane('delete pulls -l batch=one --wait');
  expect(await names()).toBe('c');
  expect((await lullplane('retry pull c')).stderr).toContain('none is left to retry');
});

test.concurrent('a dry run and a diff fail on what the cluster would refuse', async () => {
  await succeed('kubectl', ['create', 'namespace', 'services--taken'], { env });
  await succeed('kubectl', ['create', 'deployment', 'web', '--image=theirs:1', '-n', 'services--taken'], { env });
  expect(await lullplane('apply -f - --dry-run', group('taken', 'shop:1'))).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('! Deployment services--taken/web'),
  });
  expect((await lullplane('diff -f -', group('taken', 'shop:1'))).status).toBe(2);
});

test.concurrent('an empty namespace is refused, and a second selector narrows the first', async () => {
  const labelled = (name, team) => pullJob({}, { name, labels: { team, env: 'dev' } });
  await lullplane('apply -f -', labelled('ours', 'shop'), labelled('theirs', 'crm'));
  expect(await lullplane('delete all -l env=dev -n ')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('Give a name'),
  });
  expect((await lullplane('delete pulls -l team=shop -l env=dev')).stdout).toBe('imagelistpulljob/ours deleted\n');
});

test.concurrent('two manifests with one generateName are two resources', async () => {
  const jobs = [1, 2].map((parallelism) => ({ ...pullJob({ parallelism }), metadata: { generateName: 'warm-' } }));
  const { stdout } = await lullplane('apply -f -', ...jobs);
  expect(new Set(stdout.match(/warm-\w+ created/g)).size).toBe(2);
});

test.concurrent('wait gives up at once on a resource that has failed for good', async () => {
  await lullplane('apply -f - --wait', pullJob({ images: ['gone:missing'] }, { name: 'lost' }));
  expect(await lullplane('wait pull lost --timeout 1h')).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/lost is Failed, PullFailed/),
  });
});

test.concurrent('apply --wait shows nothing of the last generation, and names an image that cannot be pulled', async () => {
  await lullplane('apply -f - --wait', group('shop', 'shop:1'));
  const applying = start(['apply', '-f', '-', '--wait'], env);
  onTestFinished(() => void applying.child.kill());
  applying.child.stdin.end(stringify(group('shop', 'shop:missing')));
  await expect.poll(() => applying.output, SLOW).toMatch(/shop {2}Progressing.*ImagePullFailed/);
  expect(applying.output).not.toContain('Healthy');
});

test.concurrent('reconcile --wait returns once a step has repaired the drift, which no watcher reports', async () => {
  await lullplane(`cluster add unwatched --kubeconfig ${env['KUBECONFIG']}`);
  await lullplane('apply -f - --wait --cluster unwatched', group('drifting', 'shop:1'));
  const namespace = (await lullplane('get group drifting --cluster unwatched -o jsonpath={.status.namespace}')).stdout;
  const kubectl = (line) => succeed('kubectl', [...line.split(' '), '-n', namespace], { env });
  await kubectl('delete deployment web');
  expect((await lullplane('reconcile group drifting --wait --cluster unwatched')).stdout).toContain('is ready');
  expect(await kubectl('get deployment web -o jsonpath={.status.readyReplicas}')).toBe('1');
});

test.concurrent('a corrected command under a rejected id is told to take a new one', async () => {
  await lullplane('apply -f - --id once', pullJob({}, { name: 'corrected', namespace: 'kube-system' }));
  expect((await lullplane('apply -f - --id once', pullJob({}, { name: 'corrected' }))).stderr).toContain(
    'which was rejected; send this one under a new id',
  );
  expect((await lullplane('outcome once')).stdout).toContain('An id keeps its first outcome');
});

test.concurrent('logs -f prints each line of an import once, and ends with its pod', async () => {
  await lullplane('apply -f examples/manifests/import.yaml');
  await expect.poll(async () => (await lullplane('logs import orders')).status, SLOW).toBe(0);
  const followed = await lullplane('logs import orders -f');
  await lullplane('wait import orders');
  const { stdout: whole } = await lullplane('logs import orders');
  expect([followed.status, followed.stdout.length > 0, whole.startsWith(followed.stdout)]).toEqual([0, true, true]);
});

test.concurrent('scale changes one component of a DMCluster', async () => {
  await lullplane('apply -f examples/manifests/dm-cluster.yaml');
  const name = (await lullplane('get dmclusters -o name')).stdout.trim();
  expect((await lullplane(`scale ${name} --replicas 4`)).stderr).toContain('one of master, worker');
  await lullplane(`scale ${name} worker --replicas 4`);
  expect((await lullplane(`get ${name} -o jsonpath={.spec.worker.replicas}`)).stdout).toBe('4');
});

const COMPLETE = {
  bash: (line) =>
    `source <(lullplane completion bash); read -ra COMP_WORDS <<<"${line}"; [[ "${line}" == *" " ]] && COMP_WORDS+=("")
     COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _lullplane; printf '%s\\n' "\${COMPREPLY[@]}"`,
  // zsh completes only at a terminal, so its compadd is replaced.
  zsh: (line) =>
    `compdef() { :; }; compadd() { print -l -- \${(P)2}; }; source <(lullplane completion zsh)
     line="${line}"; words=("\${(@s: :)line}"); CURRENT=\${#words}; _lullplane`,
  fish: (line) => `lullplane completion fish | source; complete -C "${line}"`,
};

const COMPLETIONS = [
  ['lullplane apply --dr', '--dry-run'],
  ['lullplane completion ', 'bash fish zsh'],
  ['lullplane get cluster s', 'sandbox'],
  ['lullplane rollb', 'rollback'],
  ['lullplane -n default get dmc', 'dmcluster'],
];

for (const [shell, script] of Object.entries(COMPLETE))
  test.skipIf(spawnSync(shell, ['--version']).error)(`${shell} completes a line`, async () => {
    // The shells differ only in how they split a line.
    for (const [line, words] of COMPLETIONS.slice(0, shell === 'bash' ? undefined : 2))
      expect((await succeed(shell, ['-c', script(line)], { env })).trim().split('\n').toSorted().join(' ')).toBe(words);
  });
