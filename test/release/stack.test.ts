// The built bundles, in the packaged template, on the emulator.
import { readFileSync } from 'node:fs';
import { CreateQueueCommand, ReceiveMessageCommand, SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { EventBridgeClient, PutRuleCommand, PutTargetsCommand } from '@aws-sdk/client-eventbridge';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { matchesFilter } from '../../infra/sandbox/aws/lambda-runtime.ts';
import { followStream } from '../../infra/sandbox/aws/stream.ts';
import { type Sandbox, startSandbox } from '../../infra/sandbox/sandbox.ts';
import {
  listDeadLetters,
  parseBusEvent,
  readDocuments,
  redriveDeadLetters,
  TRANSITION_FILTER,
} from '../../lib/client/index.ts';
import { pullJob } from '../scenario/image-list-pull-job/fixtures.ts';
import { BIN, run, scratchDirectory, succeed } from '../harness/shell.ts';

const SLOW = { timeout: 60_000, interval: 200 };
let sandbox: Sandbox;
let sqs: SQSClient;

beforeAll(async () => {
  sandbox = await startSandbox({ directory: scratchDirectory(), schedules: 'examples/schedules.yaml' });
  sqs = new SQSClient({ ...sandbox.aws, useQueueUrlAsEndpoint: false });
});
afterAll(() => sandbox.stop());

const example = (name): any => readDocuments(readFileSync(`examples/manifests/${name}.yaml`), name)[0].value;

test.concurrent('a command from the plain AWS SDK works; the stream, through the documented filter, and the bus show each transition', async ({
  expect,
}) => {
  const { outputs } = sandbox.client;
  const events = new EventBridgeClient(sandbox.aws);
  const { QueueUrl } = await sqs.send(new CreateQueueCommand({ QueueName: 'follower' }));
  const rule = {
    EventBusName: outputs.EventBusName,
    EventPattern: JSON.stringify({ detail: { resource: { name: ['plain'] } } }),
  };
  await events.send(new PutRuleCommand({ Name: 'follow', ...rule }));
  await events.send(
    new PutTargetsCommand({
      Rule: 'follow',
      EventBusName: outputs.EventBusName,
      Targets: [{ Id: 'queue', Arn: 'arn:aws:sqs:us-east-1:123456789012:follower' }],
    }),
  );

  const MessageBody = JSON.stringify({
    id: 'plain',
    action: 'apply',
    cluster: 'sandbox',
    manifest: pullJob({ parallelism: 3 }, { name: 'plain' }),
  });
  await sqs.send(new SendMessageCommand({ QueueUrl: outputs.CommandQueueUrl, MessageBody, MessageGroupId: 'plain' }));

  expect(readFileSync('docs/contract.md', 'utf8')).toContain(JSON.stringify(TRANSITION_FILTER));
  const Records: any[] = [];
  for await (const page of followStream(outputs.TableStreamArn, sandbox.aws)) {
    Records.push(
      ...page.filter(
        (record) => matchesFilter(TRANSITION_FILTER, record) && record.dynamodb?.Keys?.pk.S?.endsWith('/plain'),
      ),
    );
    if (JSON.stringify(Records).includes('Succeeded')) break;
  }
  const wanted = ['#1 ChildrenCreated', '#2 Running', '#3 Succeeded']
    .map((line) => `ImageListPullJob/plain ${line}\n`)
    .join('');
  expect(await succeed('python3', ['examples/stream_consumer.py'], { input: JSON.stringify({ Records }) })).toBe(
    wanted,
  );
  expect(
    await succeed('node', ['--conditions=lullplane-source', 'examples/stream-consumer.ts'], {
      input: JSON.stringify({ Records }),
    }),
  ).toBe(wanted);

  const published: any[] = [];
  const receive = async () => {
    const { Messages = [] } = await sqs.send(new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10 }));
    published.push(...Messages.map(({ Body }) => parseBusEvent(JSON.parse(Body!)).detail));
    return published.map((detail) => detail.sequence ?? detail.result).toSorted();
  };
  await expect.poll(receive, SLOW).toEqual([1, 2, 3, 'Accepted']);
});

test.concurrent('the example schedule fires, and names its run by the date', async ({ expect }) => {
  const runs = () => sandbox.client.list({ selector: { matchLabels: { 'lullplane.io/schedule': 'pre-pull' } } });
  await expect.poll(runs, SLOW).toMatchObject([
    {
      metadata: { name: expect.stringMatching(/^pre-pull-\d{4}-\d\d-\d\d-[0-9a-f]{8}$/) },
      status: { phase: 'Succeeded' },
    },
  ]);
});

test.concurrent('the command line shows and runs a schedule, and sends nothing of a file with a cycle', async ({
  expect,
}) => {
  const lullplane = (line, input?) =>
    run(process.execPath, [BIN, ...line.split(' ')], { env: sandbox.environment, input });
  const output = async (line) => (await lullplane(line)).stdout;
  expect(await output('validate -f examples/schedules.yaml')).toBe(
    'schedule/pre-pull is valid\nschedule/nightly-import is valid\n',
  );
  await output('apply -f examples/manifests/schedule.yaml --wait');
  expect(await lullplane('run schedule warm-up --time 2026-03-02')).toMatchObject({ status: 0 });
  await expect
    .poll(() => output('get schedules warm-up'), SLOW)
    .toMatch(/NEXT RUN +LAST RUN +LAST SUCCESS.*\n.* 06:00 +2026-03-02 06:00 +2026-03-02 06:00/);
  expect((await lullplane('run schedule warm-up --time 2026-03-02')).stderr).toContain('has completed');
  expect(await lullplane('run import orders')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('Schedule'),
  });

  const waiting = (name, other) =>
    JSON.stringify({ ...example('import'), metadata: { name }, spec: { ...example('import').spec, after: [other] } });
  const refused = await lullplane('apply -f -', `${waiting('hen', 'egg')}\n---\n${waiting('egg', 'hen')}`);
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining('hen → egg → hen') });
  expect(await sandbox.client.get({ kind: 'Import', name: 'hen' })).toBeUndefined();
});

test.concurrent('the example producers each run an import, in TypeScript and in Python', async () => {
  const env = sandbox.environment;
  const [typescript, python] = await Promise.all([
    succeed('node', ['--conditions=lullplane-source', 'examples/producer.ts'], { env }),
    succeed('python3', ['examples/producer.py'], { env }),
  ]);
  expect(typescript).toMatch(/^orders-\w{8}: Accepted\norders-\w{8}: Completed\n$/);
  expect(python).toBe('orders-from-python: Accepted\norders-from-python: Completed\n');
});

test.concurrent('redrive resends a dead command under a new id, and holds one that a newer command has passed', async () => {
  const { client } = sandbox;
  const bury = (id, manifest) =>
    sqs.send(
      new SendMessageCommand({
        QueueUrl: client.outputs.CommandDeadLetterQueueUrl,
        MessageGroupId: id,
        MessageBody: JSON.stringify({ id, action: 'apply', cluster: 'sandbox', manifest }),
      }),
    );
  const named = (name, image) => pullJob({ images: [image] }, { name });
  const imageOf = async (name) => (await client.get({ kind: 'ImageListPullJob', name }))?.spec.images[0];
  await Promise.all(['lone', 'passed', 'deleted'].map((name) => bury(name, named(name, 'old'))));
  await bury('admin', {
    kind: 'Cluster',
    metadata: { name: 'sandbox' },
    spec: { connection: { kubeconfigSecret: 'other' } },
  });
  await client.apply(named('passed', 'new') as any);
  // Another command under a letter's id says nothing about the letter.
  await client.apply(named('namesake', 'new') as any, { id: 'lone' });
  await client.delete({ kind: 'ImageListPullJob', name: 'deleted' });

  await bury('forbidden', pullJob({}, { namespace: 'kube-system' }));

  await bury('newer', pullJob({ fieldOfALaterRelease: true }));

  expect(await listDeadLetters(client)).toHaveLength(6);
  const results = await redriveDeadLetters(client);
  expect(Object.fromEntries(results.map(({ letter, result }) => [letter.command?.id, result]))).toEqual({
    lone: 'resent',
    passed: 'held',
    deleted: 'held',
    admin: 'held',
    newer: 'held',
    forbidden: 'held',
  });
  expect(await Promise.all(['lone', 'passed', 'deleted'].map(imageOf))).toEqual(['old', 'new', undefined]);
  expect((await client.outcome('lone-redriven'))?.result).toBe('Accepted');

  // A letter that was resent since is newer too.
  await bury('later', named('deleted', 'later'));
  await redriveDeadLetters(client, { ids: ['later'], force: true });
  expect(await redriveDeadLetters(client, { ids: ['deleted'] })).toMatchObject([
    { result: 'held', reason: expect.stringContaining('later-redriven') },
  ]);

  await redriveDeadLetters(client, { ids: ['passed', 'admin'], force: true });
  expect([
    await imageOf('passed'),
    (await listDeadLetters(client)).map(({ command }) => command?.id).toSorted(),
  ]).toEqual(['old', ['deleted', 'forbidden', 'newer']]);
});

test('redrive judges a command on a Schedule by what that runs', async () => {
  const { client } = sandbox;
  const spec = { connection: { kubeconfigSecret: 'sandbox' }, access: [{ kinds: ['ImageListPullJob'] }] };
  await client.wait((await client.apply({ kind: 'Cluster', metadata: { name: 'pulls' }, spec })).resource);
  const { resource } = await client.apply({ ...example('schedule'), metadata: { name: 'dawn', cluster: 'pulls' } });
  const redriven = async (id) => {
    const MessageBody = JSON.stringify({ id, action: id, ...resource });
    const QueueUrl = client.outputs.CommandDeadLetterQueueUrl;
    await sqs.send(new SendMessageCommand({ QueueUrl, MessageGroupId: id, MessageBody }));
    return redriveDeadLetters(client, { ids: [id] });
  };
  expect(await redriven('pause')).toMatchObject([{ result: 'resent' }]);
  await client.patch({ kind: 'Cluster', name: 'pulls' }, { spec: { access: [{ kinds: ['Schedule'] }] } });
  expect(await redriven('resume')).toMatchObject([
    { result: 'held', reason: expect.stringContaining('kind "ImageListPullJob" is not allowed') },
  ]);
});

test('replacing every function in the middle of an import finishes the import, once', async () => {
  const { client, simulated } = sandbox;
  const tasks = () => simulated!.standIns.lightning.unrepeatable.length;
  const before = tasks();
  const { resource } = await client.apply({ ...example('import'), metadata: { name: 'during-upgrade' } });
  await client.wait(resource, { for: { phase: 'Running' } });
  await sandbox.replaceFunctions();
  // A step that was cut short keeps its lease, and the sweep then resends it.
  expect((await client.wait(resource, { timeoutMs: 220_000 }))?.status.phase).toBe('Completed');
  expect(tasks()).toBe(before + 1);
});
