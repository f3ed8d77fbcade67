// The command line as a user meets it: a real process, against a sandbox that it starts itself.
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { emulatorSettings } from '../../infra/sandbox/aws/moto.ts';
import { startSimulatedControlPlane } from '../../infra/sandbox/cluster/start.ts';
import { Processes } from '../../infra/sandbox/processes.ts';
import { pullJob } from '../scenario/image-list-pull-job/fixtures.ts';
import { BIN, run, scratchDirectory, start, succeed } from '../harness/shell.ts';

const SLOW = { timeout: 60_000, interval: 100 };
const scratch = scratchDirectory();
let env = {};
const lullplane = (line: string | string[], input = '') =>
  run(process.execPath, [BIN, ...(Array.isArray(line) ? line : line.split(' '))], { env, input });
const processesUsing = (directory) =>
  readdirSync('/proc').filter((pid) => /^\d+$/.test(pid) && commandLineOf(pid).includes(directory));
function commandLineOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
  } catch {
    return '';
  }
}

describe('without a stack', () => {
  test('validate reads a directory, prints defaults as an array, and names file, line and path', async () => {
    const valid = await lullplane('validate -f examples/manifests -o json');
    expect(JSON.parse(valid.stdout).find(({ kind }) => kind === 'ImageListPullJob').spec.pullPolicy).toEqual({
      timeoutSeconds: 600,
      backoffLimit: 3,
    });
    expect(await lullplane('validate -f -', stringify(pullJob({ paralelism: 2 })))).toEqual({
      status: 1,
      stdout: '',
      stderr: '<stdin>:9: spec.paralelism: unknown field "paralelism"; did you mean "parallelism"?\n',
    });
  });

  test.each([
    ['apply', 2, "required option '-f"],
    ['wait import orders --for ready', 2, '--for takes condition=TYPE'],
    ['describe import/a import/b', 2, 'unexpected "import/b"'],
    ['diff -f absent.yaml', 2, 'absent.yaml: no such file'],
    ['diff -f examples/manifests/import.yaml', 2, 'pass --stack'],
    ['delete imports -l !team=shop', 2, 'Give a label selector'],
    ['delete import a -l team=shop', 2, 'name either'],
    ['get imports -o jsonpath={.items[}', 2, 'is not JSONPath'],
    ['delete import/shop/orders', 2, 'give a namespace with -n'],
    ['get import orders --all-clusters', 2, 'are for lists'],
    ['cluster add a --kubeconfig a --region eu-west-1', 2, '--region needs --provider'],
    ['get imports', 1, 'pass --stack or set LULLPLANE_STACK'],
    ['validate -f absent.yaml', 1, 'absent.yaml: no such file'],
  ])('"%s" exits %i and says what to do', async (line, status, advice) => {
    expect(await lullplane(line)).toMatchObject({ status, stderr: expect.stringContaining(advice) });
  });

  test('a namespace that YAML would take for a boolean is quoted, and an error cannot steer the terminal', async () => {
    expect((await lullplane('cluster rbac --namespaces no')).stdout).toContain('namespace: "no"');
    const { stderr } = await lullplane('validate -f -', 'a: *\u001Bcb');
    expect([stderr.includes('cb'), stderr.includes('\u001B')]).toEqual([true, false]);
  });

  test('a missing prerequisite gets one line', async () => {
    const { status, stderr } = await run(process.execPath, [BIN, 'demo'], {
      env: { PATH: scratch, LULLPLANE_CACHE: join(scratch, 'cache') },
    });
    expect([status, stderr]).toEqual([1, expect.stringMatching(/^lullplane: .*install micromamba.*\n$/)]);
  });
});

describe('with a sandbox', () => {
  const directory = join(scratch, 'first');
  beforeAll(async () => {
    await succeed(process.execPath, [BIN, 'sandbox', 'up', '--detach', '--dir', directory]);
    const exports = await succeed(process.execPath, [BIN, 'sandbox', 'env', '--dir', directory]);
    env = JSON.parse(await succeed('sh', ['-c', `${exports}\nnode -p 'JSON.stringify(process.env)'`]));
  });
  afterAll(async () => {
    await lullplane(`sandbox down --dir ${directory}`);
    expect([processesUsing(directory), readdirSync(directory)]).toEqual([[], []]);
  });

  test('apply, get, diff, patch, wait, history and delete work as kubectl users expect', async () => {
    const manifest = pullJob({ parallelism: 3, completionPolicy: { type: 'Never' } }, { labels: { team: 'shop' } });
    const watch = start(['get', 'pulls', '-w'], env);
    onTestFinished(() => void watch.child.kill());
    await expect.poll(() => watch.output, SLOW).toContain('No resources found');

    const applied = await lullplane('apply -f - --wait --id first', stringify(manifest));
    expect(applied.stdout).toMatch(
      /^imagelistpulljob\/warm created\n(imagelistpulljob\/warm {2}.*\n)+imagelistpulljob\/warm is ready\n$/,
    );
    expect((await lullplane('get pulls -l team=shop')).stdout).toMatch(
      /^NAME +PHASE +READY +REASON +PULLED +ACTIVE +AGE\nwarm +Running +True +Pulled +2\/2 +0 +\d+s\n$/,
    );
    expect((await lullplane('get pulls -l team!=shop')).stdout).toBe('');
    const printed = (await lullplane('get imagelistpulljob/warm -o yaml')).stdout;
    expect(await lullplane('diff -f -', printed)).toEqual({ status: 0, stdout: '', stderr: '' });
    const elsewhere = printed.replace('cluster: sandbox', 'cluster: staging');
    expect((await lullplane('delete -f -', elsewhere)).stderr).toContain('staging');
    expect((await lullplane('delete -f - --cluster sandbox', elsewhere)).stderr).toContain(
      'metadata.cluster: is "staging", but --cluster says "sandbox"',
    );

    const edited = await lullplane('diff -f -', printed.replace('parallelism: 3', 'parallelism: 4'));
    expect(edited.status).toBe(1);
    expect(
      edited.stdout
        .replaceAll(/-[0-9a-f]{16}/g, '-…')
        .trim()
        .split('\n    spec.parallelism: 3 → 4'),
    ).toEqual([
      '~ ImageListPullJob default/warm',
      '\n~ ImagePullJob default/warm-…',
      '\n~ ImagePullJob default/warm-…',
      '',
    ]);

    await lullplane(['patch', 'pull', 'warm', '-p', '{"spec":{"images":["gone:missing"]}}']);
    expect((await lullplane('wait pull warm --for condition=Stalled')).status).toBe(0);
    expect(await lullplane('wait pull warm --for condition=Ready --timeout 0')).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/timed out.*gone:missing/),
    });
    expect((await lullplane('describe pull warm')).stdout).toMatch(
      /Failed images:\n.*\n {2}gone:missing +PullFailed +worker-a/,
    );
    expect(await lullplane('delete cluster sandbox')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('still has 1 resource'),
    });

    const names = (await lullplane('get pulls -o name')).stdout.trim();
    expect(await lullplane(`delete import/absent ${names} --wait`)).toMatchObject({
      stdout: expect.stringMatching(/^import\/absent not found\n[^]*warm is gone/),
      stderr: expect.stringMatching(/^destroys ImagePullJob default\/warm-/),
    });
    await expect.poll(() => watch.output, SLOW).toMatch(/warm +Running[^]*warm +Deleted/);
    await expect
      .poll(async () => JSON.parse((await lullplane('history pull warm -o json')).stdout).at(-1).to, SLOW)
      .toBe('Deleted');
    expect((await lullplane('outcome first')).stdout).toBe(
      'Accepted  apply  ImageListPullJob default/warm  generation 1\n',
    );
  });

  test('kinds and explain show what the stack has', async () => {
    expect((await lullplane('kinds')).stdout).toMatch(
      /^KIND +ALIASES[^]*\nSchedule +lullplane.io\/v1 +true +commands\n/,
    );
    expect((await lullplane('explain schedule.spec')).stdout).toMatch(/spec.onOverlap +.*Skip.* +"Wait" +What becomes/);
    const status = JSON.parse((await lullplane('explain import.status -o json')).stdout).map(({ path }) => path);
    expect([status.includes('status.queuePosition'), status.includes('status.submission')]).toEqual([true, false]);
    expect(await lullplane('explain schedule.spec.maxKep')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('did you mean "maxKept"?'),
    });
  });

  test('a paused schedule holds a run until it is resumed, and events tells of it all, after its deletion too', async () => {
    const cursor = /--cursor (\d+)/.exec((await lullplane('events')).stderr)![1];
    const follower = start(['events', '-f', '-o', 'json', '--kind', 'schedule'], env);
    onTestFinished(() => void follower.child.kill());
    await lullplane('apply -f examples/manifests/schedule.yaml --wait');
    await lullplane(['patch', 'schedule', 'warm-up', '-p', '{"spec":{"maxKept":3}}']);
    expect((await lullplane('pause schedule warm-up')).stdout).toBe('schedule/warm-up paused\n');
    expect((await lullplane('run schedule warm-up')).status).toBe(0);
    const row = async () => (await lullplane('get schedules -o wide')).stdout;
    await expect.poll(row, SLOW).toMatch(/warm-up +Paused .* 0 +1\b/);
    const runs = async () => (await lullplane('get pulls -l lullplane.io/schedule=warm-up -o name')).stdout.trim();
    expect(await runs()).toBe('');
    await lullplane('resume schedule warm-up');
    await expect.poll(() => follower.output, SLOW).toContain('"reason":"RunCompleted"');
    await lullplane(`delete schedule/warm-up ${await runs()} --wait`);
    await expect.poll(() => follower.output, SLOW).toContain('"to":"Deleted"');

    const events = async (flags) => JSON.parse((await lullplane(`events -o json ${flags}`)).stdout);
    const all = await events(`--cursor ${cursor} --kind schedules`);
    expect(all).toEqual(
      follower.output
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line)),
    );
    expect(all.map(({ sequence }) => sequence)).toEqual(all.map((_, index) => index + 1));
    expect((await lullplane('events --since 10m --kind schedule')).stdout).toMatch(
      /^TIME +CLUSTER[^]*schedule\/warm-up .* Updated .* changed spec.maxKept\n/,
    );
    const ofRuns = await events('-l lullplane.io/schedule=warm-up');
    expect(new Set(ofRuns.map(({ resource }) => resource.kind))).toEqual(new Set(['ImageListPullJob']));
    expect(await Promise.all(['--sender AROANOBODY', '-n other'].map(events))).toEqual([[], []]);
  });

  test.each([
    ['get imprts', 2, 'did you mean "Import"?'],
    ['events --cursor 999999', 1, 'past the end of the feed'],
    ['events --since 2027-02-31', 2, 'Give a time'],
    ['events --kind shedule', 2, 'did you mean "Schedule"?'],
    ['pause schedule absent', 1, 'absent'],
    ['run schedule absent', 1, 'absent'],
    ...[
      'get pulls',
      'get pulls -o json',
      'describe pull a',
      'wait pull a --for delete',
      'events',
      'delete pulls -l a=b',
    ].map((line) => [`${line} --cluster sandbx`, 1, 'did you mean "sandbox"?'] as [string, number, string]),
    ['wait pull warm --for phase=Succeded', 1, 'did you mean "Succeeded"?'],
    ['diff -f examples/manifests/import.yaml -n kube-system', 2, 'kube-system'],
  ])('"%s" exits %i and says why', async (line, status, cause) => {
    expect(await lullplane(line)).toMatchObject({ status, stderr: expect.stringContaining(cause) });
  });

  test('cluster add stores one context and keeps access rules; doctor finds what is missing, and its fixes mend it', async () => {
    const kubectl = (line, input = '') => succeed('kubectl', line.split(' '), { env, input });
    await kubectl('create serviceaccount visitor');
    const config = JSON.parse(readFileSync(env['KUBECONFIG'], 'utf8'));
    config.users[0].user.token = (await kubectl('create token visitor')).trim();
    writeFileSync(join(scratch, 'visitor'), JSON.stringify(config));

    const add = `cluster add second --kubeconfig ${join(scratch, 'visitor')}`;
    expect((await lullplane(add)).stdout).toContain('cluster/second is ready');
    const access = [{ kinds: ['Import', 'ImageListPullJob'], namespaces: ['default'] }];
    await lullplane(['patch', 'cluster', 'second', '-p', JSON.stringify({ spec: { access } })]);
    expect((await lullplane(add)).stdout).toContain('cluster/second unchanged');
    const { status, stdout } = await lullplane('doctor second');
    const fixes = [...stdout.matchAll(/FAIL {2}permissions for .*\n +fix: (.*)/g)].map(([, fix]) => fix);
    expect([status, fixes.length]).toEqual([1, 2]);

    await succeed('sh', ['-ec', fixes.join('\n')], { env });
    const mayReadSecrets = async (namespace) =>
      (
        await run(
          'kubectl',
          `auth can-i get secrets -n ${namespace} --as system:serviceaccount:default:visitor`.split(' '),
          { env },
        )
      ).stdout;
    expect([await mayReadSecrets('default'), await mayReadSecrets('kube-system')]).toEqual(['yes\n', 'no\n']);
    expect(await lullplane('doctor second')).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('An uninstall would strand nothing'),
    });
  });

  test("cluster add with another cluster's kubeconfig keeps the stored one, and stalls until it is undone", async () => {
    const processes = new Processes(scratchDirectory());
    onTestFinished(() => processes.stopAll());
    const other = await startSimulatedControlPlane(processes, []);
    const onThird = (line, input = '') => lullplane(`${line} --cluster third`, input);
    const secret = (SecretId) =>
      new SecretsManagerClient(emulatorSettings(env['AWS_ENDPOINT_URL'])).send(new GetSecretValueCommand({ SecretId }));
    await lullplane(`cluster add third --kubeconfig ${env['KUBECONFIG']}`);
    await onThird('apply -f - --wait', stringify(pullJob({ parallelism: 3 }, { name: 'resident' })));
    const { SecretString } = await secret('lullplane-sandbox/clusters/third');

    expect(await lullplane(`cluster add third --kubeconfig ${other.kubeconfigFile}`)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('leads to another Kubernetes cluster'),
    });
    expect(await secret('lullplane-sandbox/clusters/third')).toMatchObject({ SecretString });
    expect((await lullplane(`cluster add third --kubeconfig ${env['KUBECONFIG']}`)).status).toBe(0);
    expect((await onThird('delete pull resident --wait')).status).toBe(0);
  });

  test("a second sandbox runs beside it, on the first one's cluster, and Ctrl-C leaves nothing of it", async () => {
    const other = join(scratch, 'second');
    const sandbox = start(['sandbox', 'up', '--dir', other, '--kubeconfig', env['KUBECONFIG']]);
    onTestFinished(() => void sandbox.child.kill());
    await expect.poll(() => sandbox.output, SLOW).toContain('Ctrl-C stops it');
    const exports = await succeed(process.execPath, [BIN, 'sandbox', 'env', '--dir', other]);
    expect(
      await succeed('sh', ['-c', `${exports}\nlullplane apply -f examples/manifests/image-list-pull-job.yaml --wait`]),
    ).toContain('is ready');
    expect((await lullplane('get pulls -o name')).stdout).toBe('');
    expect(processesUsing(other).length).toBeGreaterThan(1);

    sandbox.child.kill('SIGINT');
    expect(await sandbox.exited).toBe(0);
    expect([processesUsing(other), existsSync(join(other, 'lullplane-sandbox'))]).toEqual([[], false]);
  });
});
