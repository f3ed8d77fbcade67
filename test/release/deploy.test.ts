import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { CloudFormationClient, DescribeStacksCommand, ListStackResourcesCommand } from '@aws-sdk/client-cloudformation';
import { expect, onTestFinished, test } from 'vitest';
import { emulatorEnvironment, emulatorSettings, startMoto } from '../../infra/sandbox/aws/moto.ts';
import { Processes } from '../../infra/sandbox/processes.ts';
import { readDeployed } from '../../infra/stack/deployed.ts';
import { CLUSTERS_LIST_KEY, FORMAT, itemKeys } from '../../lib/store/items.ts';
import { Table } from '../../lib/store/table.ts';
import { BIN, run, scratchDirectory, succeed } from '../harness/shell.ts';

const ALL_OPTIONS = JSON.parse(readFileSync('test/fixtures/all-stack-options.json', 'utf8'));
const RELEASE = '4410861';
const STACK = 'lullplane-prod';

const IN_A_CLONE = ['npm', 'run', 'deploy', '--'];

const flagsOf = (options) => Object.entries(options).map(([name, value]) => `--param=${name}=${String(value)}`);

async function account(command = IN_A_CLONE) {
  const processes = new Processes(scratchDirectory());
  onTestFinished(() => processes.stopAll());
  const endpoint = await startMoto(processes);
  const [aws, env] = [emulatorSettings(endpoint), emulatorEnvironment(endpoint)];
  const deploy = (options = {}) => {
    const [program, ...args] = command;
    return run(program, [...args, '--stage', 'prod', ...flagsOf(options)], { env });
  };
  return { aws, env, deploy };
}

test.each([
  ['npm run deploy', 'default', IN_A_CLONE, {}],
  ['lullplane deploy', 'all', [process.execPath, BIN, 'deploy'], ALL_OPTIONS],
])('"%s" deploys the stack to the emulator with %s options', async (_how, _which, command, options) => {
  const { aws, deploy } = await account(command);
  const deployed = await deploy(options);
  expect(deployed.status, deployed.stdout + deployed.stderr).toBe(0);

  const cloudFormation = new CloudFormationClient(aws);
  const stack = { StackName: STACK };
  expect((await cloudFormation.send(new DescribeStacksCommand(stack))).Stacks?.[0].StackStatus).toBe('UPDATE_COMPLETE');
  const { StackResourceSummaries = [] } = await cloudFormation.send(new ListStackResourcesCommand(stack));
  expect(StackResourceSummaries.map(({ LogicalResourceId }) => LogicalResourceId)).toEqual(
    expect.arrayContaining(['Table', 'IntakeLambdaFunction', 'PrecheckImportQueue']),
  );
  expect((await readDeployed(STACK, aws))?.Metadata?.LullplaneParameters).toEqual(options);

  const table = new Table(STACK, aws);
  const item = (key, listKey) => ({ ...itemKeys.resource(key), listKey, format: FORMAT, uid: 'uid', manifest: '{}' });
  await table.put(item('prod/Cluster//prod', CLUSTERS_LIST_KEY));
  await table.put(item('prod/Import/shop/orders', 'prod'));
  const { status, stdout, stderr } = await deploy({ kinds: 'ImageListPullJob', schedules: '' });
  expect([status, stdout + stderr]).toEqual([1, expect.stringContaining('kinds leave out 1 resource')]);
});

test.skipIf(spawnSync('git', ['cat-file', '-e', RELEASE]).status !== 0)(
  "an upgrade that names one parameter keeps the last release's others, its schedules, its table and its queues",
  async () => {
    const { aws, env, deploy } = await account();
    const cwd = scratchDirectory();
    await succeed('sh', ['-ec', `git archive ${RELEASE} | tar -x -C "$0"`, cwd]);
    symlinkSync(resolve('node_modules'), join(cwd, 'node_modules'));
    // Not its npm script, which would install its own packages over ours.
    await succeed('node', ['-e', "import('./infra/toolchain/build.mjs').then((it) => it.buildStack())"], { cwd });
    const { memoryMb: _memory, commandTopicArn: _topic, permissionsBoundary: _boundary, ...options } = ALL_OPTIONS;
    await succeed('node', ['node_modules/osls/bin/serverless.js', 'deploy', '--stage=prod', ...flagsOf(options)], {
      cwd,
      env,
    });
    const before = (await readDeployed(STACK, aws))!;

    const { status, stdout, stderr } = await deploy({ logLevel: 'WARN' });
    expect(status, stdout + stderr).toBe(0);
    expect(stderr).toContain('~ logLevel: DEBUG → WARN');
    expect(stderr).toContain(`= kmsKeyArn: ${options.kmsKeyArn} (kept)`);

    const after = (await readDeployed(STACK, aws))!;
    const { schedules: _file, ...kept } = options;
    expect(after.Metadata?.LullplaneParameters).toMatchObject({ ...kept, logLevel: 'WARN' });
    expect(Object.keys(after.Resources)).toEqual(expect.arrayContaining(Object.keys(before.Resources)));
    expect(JSON.parse((after.Resources.NightlyImportSchedule.Properties as any).Target.Input).schedule).toMatchObject({
      timezone: 'Europe/Berlin',
    });
    const stores = ({ Resources }) =>
      Object.entries<any>(Resources).filter(
        ([id]) => id === 'Table' || id === 'AccessRole' || id.endsWith('FifoQueue'),
      );
    expect(stores(after)).toEqual(stores(before));
  },
);

test("the manual's CDK app includes the template, with its own bucket and boundary", async () => {
  const cwd = scratchDirectory();
  writeFileSync(join(cwd, 'package.json'), '{"type": "module"}');
  writeFileSync(join(cwd, 'app.js'), /```js\n(.*?)```/s.exec(readFileSync('docs/deploying.md', 'utf8'))![1]);
  await Promise.all([
    succeed('npm', ['install', '--prefer-offline', 'aws-cdk-lib@2', 'constructs@10'], { cwd }),
    succeed(process.execPath, [BIN, 'build', `--param=schedules=${resolve('examples/schedules.yaml')}`], { cwd }),
  ]);
  await succeed(process.execPath, ['app.js'], { cwd, env: { CDK_OUTDIR: 'cdk.out' } });

  const text = readFileSync(join(cwd, `cdk.out/${STACK}.template.json`), 'utf8');
  expect(text, 'the name under which it was built').not.toContain('lullplane-dev');
  const { Resources, Conditions } = JSON.parse(text);
  const chosen = ({ 'Fn::If': [condition, ifSo, ifNot] }) =>
    new Set(Conditions[condition]['Fn::Equals']).size === 1 ? ifSo : ifNot;
  const all = (type) => Object.values<any>(Resources).flatMap((each) => (each.Type === type ? each.Properties : []));
  const [roles, code] = [all('AWS::IAM::Role'), all('AWS::Lambda::Function').map(({ Code }) => Code)];
  expect(new Set(roles.map(({ PermissionsBoundary }) => chosen(PermissionsBoundary)))).toEqual(
    new Set(['arn:aws:iam::111122223333:policy/platform-boundary']),
  );
  expect(new Set(code.map(({ S3Bucket }) => chosen(S3Bucket)))).toEqual(new Set(['platform-artifacts']));
  expect(code.filter(({ S3Key }) => !existsSync(join(cwd, '.lullplane/upload', S3Key)))).toEqual([]);
});
