import { readFileSync } from 'node:fs';
import { CloudFormationClient, DescribeStacksCommand, ListStackResourcesCommand } from '@aws-sdk/client-cloudformation';
import { expect, onTestFinished, test } from 'vitest';
import { emulatorEnvironment, emulatorSettings, startMoto } from '../../infra/sandbox/aws/moto.ts';
import { Processes } from '../../infra/sandbox/processes.ts';
import { scratchDirectory, succeed } from '../harness/shell.ts';

const ALL_OPTIONS = JSON.parse(readFileSync('test/fixtures/all-stack-options.json', 'utf8'));

test.each([
  ['default', {}],
  ['all', ALL_OPTIONS],
])('osls deploys the stack to the emulator with %s options', async (_which, options) => {
  const processes = new Processes(scratchDirectory());
  onTestFinished(() => processes.stopAll());
  const endpoint = await startMoto(processes);
  const parameters = Object.entries(options).map(([name, value]) => `--param=${name}=${String(value)}`);
  await succeed('npm', ['run', 'deploy', '--', '--stage', 'prod', ...parameters], {
    env: emulatorEnvironment(endpoint),
  });

  const cloudFormation = new CloudFormationClient(emulatorSettings(endpoint));
  const stack = { StackName: 'lullplane-prod' };
  expect((await cloudFormation.send(new DescribeStacksCommand(stack))).Stacks?.[0].StackStatus).toBe('UPDATE_COMPLETE');
  const { StackResourceSummaries = [] } = await cloudFormation.send(new ListStackResourcesCommand(stack));
  expect(StackResourceSummaries.map(({ LogicalResourceId }) => LogicalResourceId)).toEqual(
    expect.arrayContaining(['Table', 'IntakeLambdaFunction', 'PrecheckImportQueue']),
  );
});
