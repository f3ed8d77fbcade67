// Keeps two imports into one database from loading the same table twice.
import { canonicalJson, displayName, stalled } from '../../../kit/index.ts';
import { type LedgerRow, MAX_LISTED, touched, unfinishedIn } from '../ledger.ts';
import { someOf, tableName } from '../names.ts';
import { backendOf } from '../plan.ts';
import { underWay } from '../reports.ts';
import { isConfirmed, retryAdvice, UNIQUE_KEYS } from '../retry.ts';
import { isRetryDue, type Status } from '../status.ts';
import type { Refusal } from '../survey.ts';
import { lightningOf, supports } from '../version.ts';
import { among, type Claim, Claims } from './claims.ts';
import type { Context, Result } from './context.ts';
import { lockOf } from './database.ts';
import { readLedger, writeLedger } from './rows.ts';

const HELD_SECONDS = 60;

const toLoad = (ledger: LedgerRow[]) =>
  ledger.flatMap(({ key, bytes, state }) => (state === 'done' || !bytes ? [] : key));

/** If someone else has written to this import's unfinished tables: its status without a checkpoint, and why. */
export async function hearNews(
  context: Context,
  status: Status,
  { news }: Claims,
): Promise<{ status: Status; refusal: Refusal } | undefined> {
  if (!news || news.id === status.changedBy?.notice) return undefined;
  const ledger = touched(await readLedger(context.details), among(news.tables));
  await writeLedger(context.details, ledger);
  const checkpoint = status.checkpoint && { ...status.checkpoint, resumable: false };
  const tables = someOf([...new Set(news.tables)].map(tableName));
  return {
    status: { ...status, checkpoint, unfinished: unfinishedIn(ledger), changedBy: { name: news.by, notice: news.id } },
    refusal: { reason: 'TablesChanged', cause: `another import has emptied or written to ${tables}` },
  };
}

/** Under the database's lock. Nothing once no other import's rows are in the way. */
export async function awaitOthers(context: Context, status: Status, claims: Claims): Promise<Result | undefined> {
  const { resource, cluster, details, locks } = context;
  const { spec, metadata } = resource;
  if (claims.others.length === 0) return undefined;
  const ledger = await readLedger(details);
  const isWanted = among(toLoad(ledger));
  const backend = status.checkpoint?.backend ?? backendOf(spec, cluster);
  const checksItself =
    backend === 'local' &&
    !status.checkpoint &&
    supports(lightningOf(spec, cluster.settings).version, 'emptyTableCheck');
  const inTheWay: Claim[] = [];
  for (const claim of claims.others.filter(({ halfFilled }) => halfFilled.some(isWanted)))
    if (!checksItself || (await context.neighbours.exists(claim.holder, claim.uid))) inTheWay.push(claim);
  const [first] = inTheWay;
  if (!first) return undefined;

  const keys = [...new Set(inTheWay.flatMap(({ halfFilled }) => halfFilled.filter(isWanted)))];
  const tables = keys.slice(0, MAX_LISTED).map(tableName);
  const held = { by: displayName(first.holder), count: keys.length, tables, backend };
  // A confirmation is for the tables that the user was told of.
  const isAnswered = isRetryDue(resource) && canonicalJson(held) === canonicalJson(resource.status.held);
  if (isAnswered && isConfirmed(spec, { held }, metadata.confirmed)) {
    await context.announce('Confirmed', `${metadata.confirmed}: ${someOf(tables, keys.length)}`);
    if (metadata.confirmed === UNIQUE_KEYS) {
      // They stay half filled, and are now this import's to answer for.
      const taken = touched(ledger, among(keys));
      await writeLedger(details, taken);
      await claims.claimUnfinished(taken);
    }
    await claims.tell(keys, 'confirmed');
    context.record('Confirmed', `${metadata.confirmed}: ${someOf(tables, keys.length)}`);
    return undefined;
  }
  // The other import needs the lock for its retry.
  await locks.release(lockOf(context));
  const message = retryAdvice(spec, { held }) ?? '';
  const report = underWay({ ...status, held }, 'TablesHalfFilled', message);
  return { ...report, health: stalled('TablesHalfFilled', message), next: HELD_SECONDS };
}

/** Before a task is sent, as nothing more is learnt of an Import that is then deleted with `orphan`. */
export async function claimForTask(context: Context): Promise<void> {
  const claims = await Claims.read(context);
  await claims.dropNotices();
  await claims.claim(toLoad(await readLedger(context.details)).map((key) => ({ key, state: 'running' })));
}

/** After an attempt, and before its lock is given up: says what it has written, and what it has left. */
export async function settleClaim(context: Context, { submission, outcome, precheck }: Status): Promise<void> {
  const claims = await Claims.read(context);
  const ledger = await readLedger(context.details);
  const wasRunning = among(claims.own?.tables.flatMap(({ key, state }) => (state === 'running' ? key : [])) ?? []);
  // A task that release 0.1.0 sent has claimed nothing.
  const isUnclaimed = !claims.own && precheck?.problems === undefined;
  const written = ledger.flatMap(({ key, state }) =>
    state !== 'pending' && (isUnclaimed || wasRunning(key)) ? key : [],
  );
  if (submission) await claims.tell(written, 'written');
  const hasBegun = ledger.some(({ state }) => state !== 'pending') || context.resource.status.checkpoint?.resumable;
  await claims.claimUnfinished(hasBegun && outcome?.phase !== 'Completed' ? ledger : []);
  await claims.tidy(false);
}
