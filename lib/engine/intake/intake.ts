import { randomUUID } from 'node:crypto';
import pRetry from 'p-retry';
import { checkCommand, CommandId } from '../../api/command.ts';
import { openEnvelope } from '../../api/envelope.ts';
import type { Outcome } from '../../api/events.ts';
import { retentionDays } from '../../api/limits.ts';
import type { Checked } from '../../api/problems.ts';
import { clusterRef, keyOf } from '../../api/resource.ts';
import { ACTION_FUNCTION } from '../../api/stack.ts';
import { isRecord, timestamp, truncate } from '../../api/values.ts';
import { principalOf, privateId } from '../../cluster/access.ts';
import type { KindDefinition } from '../../kit/kind.ts';
import { checkRequest, type Request } from '../../kit/request.ts';
import { decodeResource, lastCommandOf } from '../../store/decode.ts';
import { FORMAT, isLive, itemKeys, type ResourceItem, type ValueItem } from '../../store/items.ts';
import { setManifestAside } from '../../store/revisions.ts';
import type { ActionMessage } from '../actions/message.ts';
import { sendTo, table } from '../backend.ts';
import { setLastChangeAside } from '../changes.ts';
import { claimId, type Receipt, rejected, rememberUnchanged, storeOutcome } from '../outcomes.ts';
import { wake } from '../schedule.ts';
import { decideFully, orProblem } from './decide-fully.ts';
import { type Claim, listChild } from './ownership.ts';
import { restore } from './restore.ts';

export interface Delivery {
  body: string;
  messageId: string;
  sender: string;
  fromAdminQueue: boolean;
  claim?: Claim;
}

/** Each round of a race has a winner, so this outlasts some fifty rivals, well within the function's time. */
const RACE_BACKOFF = { retries: 50, minTimeout: 5, maxTimeout: 150, randomize: true };
const UNFINISHED_AT_MOST_MS = (retentionDays.outcome - 1) * 86_400_000;

let lastTime = 0;

/** Never the same twice, so that it gives an order. A clock that was set back is believed. */
function distinctNow(): string {
  const now = Date.now();
  lastTime = lastTime >= now && lastTime - now < 1000 ? lastTime + 1 : now;
  return timestamp(lastTime);
}

/** Gives one command its outcome, under `ownId` if a step sends it.
 * Throws only for the engine's own faults: a bad command is never retried. */
export async function intake(kinds: readonly KindDefinition[], delivery: Delivery, ownId?: string): Promise<void> {
  const opened = openEnvelope(delivery.body);
  const id = ownId ?? CommandId.safeParse(isRecord(opened.value) && opened.value.id).data ?? delivery.messageId;
  const receipt: Receipt = {
    id,
    time: timestamp(Date.now()),
    sender: delivery.sender,
    digest: opened.digest,
  };

  const command = opened.problems ? opened : checkCommand(opened.value);
  if (command.value) receipt.action = command.value.action;
  if (command.value?.action === 'request') receipt.request = truncate(command.value.request, 60);
  const request = command.problems
    ? command
    : orProblem<Checked<Request>>(
        () => checkRequest(kinds, command.value, delivery.fromAdminQueue),
        (problem) => ({ problems: [problem] }),
      );
  if (request.problems) {
    const taken = (await table().getAll<ValueItem[]>([itemKeys.outcome(id), itemKeys.claim(id)])).find(Boolean);
    await (taken
      ? answerRepeat(JSON.parse(taken.value) as Receipt, receipt, delivery)
      : storeOutcome(rejected(receipt, request.problems), { isQuiet: receipt.action === 'validate' }));
    return;
  }

  const { kind, manifest } = request.value;
  if (kind.ordered && manifest) receipt.time = distinctNow();
  if (manifest && receipt.action === 'validate') {
    const problems = orProblem(
      () => kind.validate?.(manifest, { kinds }) ?? [],
      (problem) => [problem],
    );
    await storeOutcome(problems.length > 0 ? rejected(receipt, problems) : { ...receipt, result: 'Unchanged' }, {
      isQuiet: true,
    });
    return;
  }

  const overtaken = new Error(`${keyOf(request.value.ref)} kept changing under command ${id}`);
  const attempt = async () => {
    if (!(await carryOut(request.value, { ...receipt, resource: request.value.ref }, delivery))) throw overtaken;
  };
  await pRetry(attempt, { ...RACE_BACKOFF, shouldRetry: ({ error }) => error === overtaken });
}

/** False if another command changed the resource first. */
async function carryOut(request: Request, receipt: Receipt, delivery: Delivery): Promise<boolean> {
  const { ref, kind } = request;
  const key = keyOf(ref);
  const [earlier, claim, stored, clusterItem] = await table().getAll<
    [ValueItem, ValueItem, ResourceItem, ResourceItem]
  >([
    itemKeys.outcome(receipt.id),
    itemKeys.claim(receipt.id),
    itemKeys.resource(key),
    itemKeys.resource(keyOf(clusterRef(ref.cluster))),
  ]);
  const done = async (work: Promise<unknown>) => work.then(() => true);
  const taken = earlier ?? claim;
  if (taken && isScheduled(request) && isStrangers(JSON.parse(taken.value) as Receipt, receipt))
    return carryOutAside(request, receipt, delivery);
  if (earlier) return done(answerRepeat(JSON.parse(earlier.value) as Outcome, receipt, delivery));

  const claimed = claim && (JSON.parse(claim.value) as Receipt);
  if (claimed && claimed.digest !== receipt.digest) return done(answerRepeat(claimed, receipt, delivery));

  const unfinished = stored && (await finishLastCommand(kind, stored, receipt.id));
  if (unfinished?.id === receipt.id) return done(answerRepeat(unfinished, receipt, delivery));

  const item = isLive(stored) ? stored : undefined;
  const { command } = request;
  const decision = await (command.action === 'restore'
    ? restore(request, command, stored, clusterItem)
    : decideFully(request, { ...delivery, ...receipt }, stored, clusterItem));
  if (decision.do === 'reject') return done(storeOutcome(rejected(receipt, decision.problems)));
  if (decision.do === 'ask' || ('preview' in command && command.preview)) {
    await claimId(receipt);
    const manifest = decision.do === 'write' ? decision.manifest : undefined;
    return done(
      sendTo(ACTION_FUNCTION, ref.cluster, {
        receipt,
        command: withoutPayload(request),
        manifest,
      } satisfies ActionMessage),
    );
  }

  const { uid, generation } = decision;
  const outcome: Outcome = {
    ...receipt,
    result: decision.do === 'nothing' ? 'Unchanged' : 'Accepted',
    uid,
    generation,
    ...(decision.do === 'write' && decision.fields && { fields: decision.fields }),
  };
  if (decision.do === 'write' && command.action !== 'restore') {
    if (item && decision.changes.manifest) await setManifestAside(table(), item);
    if (delivery.claim && decision.manifest) await listChild(request, decision.uid, delivery.claim, clusterItem);
  }
  const after = decision.do === 'write' ? await writeSpec(key, stored, decision.changes, outcome) : item;
  if (decision.do === 'write' && !after) return false;
  if (decision.do === 'nothing') await rememberUnchanged(key, outcome);
  else if (after && !(command.action === 'restore' && command.stage === 'store'))
    await wake(key, dueStepOf(kind, after));
  if (await storeOutcome(outcome)) return true;
  // Another message group used this id at the same moment. This command has taken effect too, and must say so.
  const winner = await table().get<ValueItem>(itemKeys.outcome(receipt.id));
  const isOther = winner && (JSON.parse(winner.value) as Outcome).digest !== receipt.digest;
  return isOther ? done(storeOutcome({ ...outcome, id: delivery.messageId })) : true;
}

const isScheduled = ({ command }: Request) => command.action === 'apply' && command.schedule !== undefined;

/** A schedule's ids can be foreseen, so another sender's use of one stands only if it did this very run. */
function isStrangers(earlier: Receipt & Partial<Outcome>, receipt: Receipt): boolean {
  const didThisRun = earlier.digest === receipt.digest && earlier.result !== 'Rejected';
  return !didThisRun && principalOf(earlier.sender) !== principalOf(receipt.sender);
}

/** The outcome is copied to the message id, where a sender looks for that of any reused id. */
async function carryOutAside(request: Request, receipt: Receipt, delivery: Delivery): Promise<boolean> {
  const id = privateId(receipt.id, receipt.sender);
  if (!(await carryOut(request, { ...receipt, id }, delivery))) return false;
  const stored = await table().get<ValueItem>(itemKeys.outcome(id));
  if (stored) await storeOutcome({ ...(JSON.parse(stored.value) as Outcome), id: delivery.messageId });
  return true;
}

/** An intake that died after writing the spec left a wake-up and an outcome undone. Returns that outcome. */
async function finishLastCommand(kind: KindDefinition, stored: ResourceItem, id: string): Promise<Outcome | undefined> {
  const last = lastCommandOf(stored);
  if (!last || (last.id !== id && (await table().get(itemKeys.outcome(last.id))))) return undefined;
  // An outcome that has merely expired must not be published again, nor bar its id.
  if (Date.now() - Date.parse(last.time) > UNFINISHED_AT_MOST_MS) return undefined;
  await wake(stored.pk, dueStepOf(kind, stored));
  await storeOutcome(last);
  return last;
}

async function writeSpec(
  key: string,
  stored: ResourceItem | undefined,
  changes: Partial<ResourceItem>,
  outcome: Outcome,
): Promise<ResourceItem | undefined> {
  await setLastChangeAside(stored);
  const set = {
    ttl: undefined,
    ...changes,
    // Format 1 knows no pause and no owner. A rolled-back release must not relabel what a newer one wrote.
    ...((!isLive(stored) || ((changes.paused ?? changes.owner) && stored.format < FORMAT)) && { format: FORMAT }),
    specRev: randomUUID(),
    lastCommand: JSON.stringify(outcome),
    transitions: undefined,
  };
  const written = await table().update<ResourceItem>(itemKeys.resource(key), {
    set,
    when: stored ? '#specRev = :specRev' : 'attribute_not_exists(#pk)',
    values: { specRev: stored?.specRev },
    quiet: true,
  });
  return written && { ...stored, ...written, ...set };
}

/** A true repeat needs nothing. Another use of the id is rejected under its message id, as the id has its outcome. */
async function answerRepeat(
  earlier: Receipt & Partial<Outcome>,
  receipt: Receipt,
  { messageId }: Delivery,
): Promise<void> {
  if (earlier.digest === receipt.digest) return;
  const fate = earlier.result === 'Rejected' ? ', which was rejected' : '';
  const message = `"${receipt.id}" was already used for a different command${fate}; send this one under a new id`;
  await storeOutcome(rejected({ ...receipt, id: messageId }, [{ path: 'id', message }]));
}

/** Any of the kind's steps will do when the item says nothing: the runner works out the due one again. */
function dueStepOf(kind: KindDefinition, item: ResourceItem): string {
  try {
    return kind.dueStep(decodeResource(item, kind));
  } catch {
    return Object.keys(kind.steps)[0] ?? '';
  }
}

/** The checked manifest travels beside the command. */
function withoutPayload({ command }: Request): ActionMessage['command'] {
  if (command.action === 'apply') return { ...command, manifest: {} };
  return command.action === 'patch' ? { ...command, patch: {} } : command;
}
