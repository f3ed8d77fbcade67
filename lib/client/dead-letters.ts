import {
  ChangeMessageVisibilityCommand,
  DeleteMessageCommand,
  type Message,
  ReceiveMessageCommand,
  SQSClient,
} from '@aws-sdk/client-sqs';
import { checkCommand, type Command } from '../api/command.ts';
import { openEnvelope } from '../api/envelope.ts';
import { formatProblem, type Problem } from '../api/problems.ts';
import { CLUSTER_KIND, type ResourceRef } from '../api/resource.ts';
import { timestamp } from '../api/values.ts';
import { sqsDefaults } from '../cloud/aws.ts';
import { accessProblems, admissionProblems, privateId } from '../cluster/access.ts';
import { subjectOf } from '../cluster/subject.ts';
import { clusterView, type KindDefinition } from '../kit/kind.ts';
import { patchManifest } from '../kit/manifest.ts';
import { checkRequest } from '../kit/request.ts';
import type { Lullplane } from './client.ts';

export interface DeadLetter {
  queue: 'commands' | 'admin' | 'work' | 'stream';
  messageId: string;
  sentAt: string;
  sender: string;
  body: string;
  /** Absent if the message is not a valid command. */
  command?: Command;
  resource?: ResourceRef;
}

export interface Redriven {
  letter: DeadLetter;
  /** `held` letters stay in their queue. */
  result: 'resent' | 'dropped' | 'held';
  reason: string;
}

export interface RedriveOptions {
  /** Only these commands or messages. */
  ids?: string[];
  /** Also resend commands that a newer one has passed. */
  force?: boolean;
}

const MAX_LETTERS_PER_QUEUE = 1_000;
const HIDE_SECONDS = 300;
const REDRIVEN = '-redriven';

/** A FIFO queue shows at most ten letters of one resource at a time. */
export async function listDeadLetters(client: Lullplane): Promise<DeadLetter[]> {
  const letters: DeadLetter[] = [];
  await visitLetters(client, async (letter) => (letters.push(letter), 'keep'));
  return letters;
}

/** Sends dead commands again, as the caller and under a new id, unless a newer command has passed them. */
export async function redriveDeadLetters(
  client: Lullplane,
  { ids, force = false }: RedriveOptions = {},
): Promise<Redriven[]> {
  const results: Redriven[] = [];
  const resent = new Set<string>();
  await visitLetters(client, async (letter) => {
    if (ids && !ids.includes(letter.command?.id ?? letter.messageId)) return 'keep';
    const [result, reason] = await redrive(client, letter, { force, isNamed: ids !== undefined, resent });
    results.push({ letter, result, reason });
    return result === 'held' ? 'keep' : 'delete';
  });
  return results;
}

async function redrive(
  client: Lullplane,
  letter: DeadLetter,
  { force, isNamed, resent }: { force: boolean; isNamed: boolean; resent: Set<string> },
): Promise<[Redriven['result'], string]> {
  const { queue, command, resource, sentAt } = letter;
  if (queue === 'work') return ['dropped', 'only a wake-up or a query; the sweep runs whatever is due'];
  if (queue === 'stream')
    return isNamed ? ['dropped', 'acknowledged'] : ['held', 'it records a gap in history; name it to drop it'];
  // A newer release may have sent it, with a kind or a field that this one does not know.
  if (!command || !resource)
    return force && isNamed
      ? ['dropped', 'it cannot be read, and you forced it']
      : [
          'held',
          "this release cannot read it; use the stack's own release and config, or name it with --force to drop it",
        ];

  const id = command.id.slice(0, 256 - REDRIVEN.length) + REDRIVEN;
  const [first, aside, redriven] = await Promise.all(
    [command.id, privateId(command.id, letter.sender), id].map((each) => client.outcome(each)),
  );
  // Ids are shared by all senders, so an outcome under one may be that of another command.
  const digest = openEnvelope(letter.body).digest;
  const isHere = redriven?.resource?.cluster === resource.cluster && redriven.resource.namespace === resource.namespace;
  const earlier = [first, aside].find((outcome) => outcome?.digest === digest) ?? (isHere ? redriven : undefined);
  if (earlier && earlier.result !== 'Rejected') return ['dropped', `it was ${earlier.result} already`];

  const { outcome: last, generation } = await client.lastChange(resource);
  if (last?.id === command.id) {
    // It was stored, and only its wake-up and outcome are missing: any later command supplies those.
    await client.execute([{ action: 'reconcile', ...resource }]);
    return ['dropped', 'it had taken effect'];
  }
  // Letters leave their queue in order, so one that this run has resent is older than this one.
  const isPassed = last !== undefined && last.time > sentAt && !resent.has(last.id);
  if (isPassed && !force) return ['held', `the newer command ${last.id} has passed it; --force sends it anyway`];

  // Its sender's rights would be replaced by the caller's, for every command that it goes on to send.
  if (
    client.kinds.codeOf(resource.kind)?.sendsCommands &&
    (command.action === 'apply' || command.action === 'patch') &&
    !(force && isNamed)
  )
    return [
      'held',
      `a ${resource.kind} acts as whoever last changed it; ask ${letter.sender} to send it again, or name it with --force to make it yours`,
    ];

  const refusals = queue === 'commands' ? await problemsForSender(client, command, resource, letter.sender) : [];
  if (refusals.length > 0 && !(force && isNamed))
    return ['held', `its sender may not send it: ${refusals.map(formatProblem).join('; ')}`];

  const [outcome] = await client.execute([
    { ...command, id: (earlier ?? redriven) ? undefined : id, ifGeneration: command.ifGeneration ?? generation },
  ]);
  if (outcome) resent.add(outcome.id);
  return outcome?.result === 'Rejected'
    ? ['held', `rejected: ${outcome.problems?.map(formatProblem).join('; ')}`]
    : ['resent', `${outcome?.result} as ${outcome?.id}`];
}

/** What intake would have held against the original sender, whom the caller is about to replace. */
async function problemsForSender(
  client: Lullplane,
  command: Command,
  ref: ResourceRef,
  sender: string,
): Promise<Problem[]> {
  const [cluster, current] = await Promise.all([
    client.get({ kind: CLUSTER_KIND, name: ref.cluster }),
    client.get(ref),
  ]);
  const request = checkRequest(client.kinds.code, command, false).value;
  if (!cluster || !request) return [];
  const view = clusterView(request.kind, ref.cluster, cluster.spec);
  const edited =
    command.action === 'patch' && current ? patchManifest(request.kind, current, command).value : undefined;
  const subjects = [current, request.manifest ?? edited].flatMap((manifest) =>
    manifest ? [subjectOf(request.kind, manifest, view, client.kinds.code)] : [],
  );
  return [
    ...accessProblems(view, sender, { ...ref, kind: subjects[0]?.kind.kind ?? ref.kind }),
    ...subjects.flatMap(({ kind, manifest, view: own, locate }) =>
      admissionProblems(kind, manifest, own, sender, kind === request.kind ? current : undefined).map(locate),
    ),
  ];
}

async function visitLetters(
  { aws, outputs, kinds }: Lullplane,
  visit: (letter: DeadLetter) => Promise<'keep' | 'delete'>,
): Promise<void> {
  const sqs = new SQSClient({ ...sqsDefaults, ...aws });
  const queues = {
    admin: outputs.AdminDeadLetterQueueUrl,
    commands: outputs.CommandDeadLetterQueueUrl,
    work: outputs.WorkDeadLetterQueueUrl,
    stream: outputs.StreamFailureQueueUrl,
  } satisfies Record<DeadLetter['queue'], string>;

  for (const [queue, QueueUrl] of Object.entries(queues)) {
    const kept: Message[] = [];
    try {
      for (let seen = 0; seen < MAX_LETTERS_PER_QUEUE;) {
        const receive = { QueueUrl, MaxNumberOfMessages: 10, VisibilityTimeout: HIDE_SECONDS, WaitTimeSeconds: 1 };
        const { Messages = [] } = await sqs.send(
          new ReceiveMessageCommand({ ...receive, MessageSystemAttributeNames: ['All'] }),
        );
        if (Messages.length === 0) break;
        seen += Messages.length;
        kept.push(...Messages);
        for (const message of Messages) {
          if ((await visit(letterOf(kinds.code, queue as DeadLetter['queue'], message))) === 'keep') continue;
          await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle: message.ReceiptHandle }));
          kept.splice(kept.indexOf(message), 1);
        }
      }
    } finally {
      for (const { ReceiptHandle } of kept)
        await sqs.send(new ChangeMessageVisibilityCommand({ QueueUrl, ReceiptHandle, VisibilityTimeout: 0 }));
    }
  }
}

function letterOf(
  kinds: readonly KindDefinition[],
  queue: DeadLetter['queue'],
  { MessageId = '', Body = '', Attributes = {} }: Message,
): DeadLetter {
  const command = queue === 'commands' || queue === 'admin' ? checkCommand(openEnvelope(Body).value).value : undefined;
  // Checked for the queue that it was sent to, or a redrive would let a tenant's Cluster command through.
  const request = command && checkRequest(kinds, command, queue === 'admin').value;
  const sentAt = Math.min(
    Number(Attributes.SentTimestamp),
    Number(Attributes.ApproximateFirstReceiveTimestamp ?? Infinity),
  );
  return {
    queue,
    messageId: MessageId,
    sentAt: timestamp(sentAt),
    sender: Attributes.SenderId ?? '',
    body: Body,
    command,
    resource: request?.ref,
  };
}
