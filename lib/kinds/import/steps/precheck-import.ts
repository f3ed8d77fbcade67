import { createContext, Script } from 'node:vm';
import {
  defineStep,
  formatProblem,
  jsonBytes,
  ListingRefused,
  type ObjectPage,
  plural,
  redactor,
} from '../../../kit/index.ts';
import type { Credentials } from '../credentials.ts';
import { dataImport } from '../definition.ts';
import { precheckText } from '../display.ts';
import { DETAILS, expiryOf, outdatedIn, reopened, unfinishedIn } from '../ledger.ts';
import { tableName } from '../names.ts';
import { completed, ending, underWay } from '../reports.ts';
import { selectionOf } from '../selection.ts';
import { locationOf, type Source, sourceOf } from '../source.ts';
import type { Status } from '../status.ts';
import { type Entry, type Refusal, Survey } from '../survey.ts';
import { clusterProblems } from '../validate.ts';
import { lightningOf } from '../version.ts';
import { awaitSource } from './await-source.ts';
import { type Context, fail, type Result } from './context.ts';
import { readLedger, readRows, writeLedger, writeRows, writeSelection } from './rows.ts';
import { readCredentials, secretsIn, waitForSecret } from './secrets.ts';

const PAGES_PER_ROUND = 25;
/** Enough for one more page at its slowest, and for storing the tally. */
const RESERVE_MS = 85_000;
const PAGE_TIMEOUT_MS = 20_000;
/** Lightning's configuration is in a Secret, which holds 1 MiB. */
const MAX_SELECTION_BYTES = 900_000;
const REFUSALS = { missing: 'SourceNotFound', denied: 'AccessDenied', invalid: 'SourceRefused' };

export const precheckImport = defineStep(dataImport, 'precheck-import', async (context) => {
  const { resource, cluster } = context;
  const [problem] = clusterProblems(resource, cluster);
  if (problem) return fail(context, resource.status, { reason: 'InvalidForCluster', cause: formatProblem(problem) });
  return readCredentials(context).then(
    (credentials) => listOneRound(context, credentials),
    (error: unknown) => waitForSecret(context, resource.status, error),
  );
});

/** A corrected spec starts nothing by itself. */
const refuse = (context: Context, status: Status, { reason, cause }: Refusal) =>
  fail(context, status, { reason, cause: `${cause}. Once that is put right, retry` });

async function listOneRound(context: Context, credentials: Credentials): Promise<Result> {
  const {
    resource: { spec, status: stored },
    cluster,
    details,
  } = context;
  const status: Status = { ...stored, waiting: undefined };
  const source = sourceOf(spec, cluster.settings);
  const { version } = status.checkpoint ?? lightningOf(spec, cluster.settings);
  const { round = 0, sofar, clues } = status.listing ?? {};
  const earlier = sofar && clues && { sofar, clues, entries: await readRows<Entry>(details, DETAILS.listing(round)) };
  const survey = new Survey(spec, version, earlier);

  let token = earlier && status.listing?.token;
  let pages = 0;
  do {
    const page = await listPage(
      context,
      { ...source, region: survey.totals.region ?? source.region },
      credentials,
      token,
    );
    if ('reason' in page) {
      const late = page.reason === REFUSALS.missing ? awaitSource(context, status, page) : undefined;
      return late && !('cause' in late) ? late : refuse(context, status, late ?? page);
    }
    const refusal = tally(survey, page, source.prefix);
    if (refusal) return refuse(context, status, refusal);
    token = page.nextToken;
    survey.totals.region = page.region;
    pages += 1;
  } while (token && pages < PAGES_PER_ROUND && context.remainingMs() > RESERVE_MS);

  if (!token) return conclude(context, status, survey, locationOf(source));
  // Beside the tally that the stored token belongs to, so that a round which dies here counts nothing twice.
  await writeRows(details, DETAILS.listing(round + 1), survey.entries);
  const listing = { round: round + 1, token, sofar: survey.totals, clues: survey.clues };
  const reason = status.sourceWait ? 'WaitingForSource' : 'Prechecking';
  return {
    ...underWay({ ...status, listing }, reason, `listed ${plural(survey.totals.files, 'data file')} so far`),
    next: 0,
  };
}

async function conclude(context: Context, before: Status, survey: Survey, location: string): Promise<Result> {
  const { resource, details, now } = context;
  const precheck = survey.totals;
  const status = { ...before, precheck, listing: undefined, sourceWait: undefined };
  const objection = survey.conclude(location);
  const late = awaitSource(context, { ...before, precheck }, objection);
  if (late && !('cause' in late)) return late;
  const refusal = late ?? objection;
  if (refusal) return refuse(context, status, refusal);

  const { tables } = survey;
  const { checkpoint } = status;
  const earlier = await readLedger(details);
  const expiry = expiryOf(status, earlier);
  if (expiry) return fail(context, status, expiry);
  const outdated = outdatedIn(earlier, tables, checkpoint !== undefined);
  if (outdated) {
    const isDone = outdated.state === 'done';
    const cause = `the files of ${tableName(outdated.key)} have changed since it was ${isDone ? 'imported; put them back, or apply a new Import for what is missing' : 'begun'}`;
    const kept = checkpoint && { ...checkpoint, resumable: isDone };
    return fail(context, { ...status, checkpoint: kept }, { reason: 'SourceChanged', cause });
  }
  const ledger = reopened(earlier, tables);
  const selection = selectionOf(resource.spec, survey, ledger);
  if (jsonBytes(selection) > MAX_SELECTION_BYTES) {
    const cause = "the rules for so many tables do not fit Lightning's configuration; split them up with spec.filter";
    return fail(context, status, { reason: 'TooManyTables', cause });
  }
  await writeLedger(details, ledger);
  if (!resource.spec.dryRun) await writeSelection(details, selection);
  const found = `found ${precheckText(precheck)}`;
  if (resource.spec.dryRun)
    return ending(resource, status, { phase: 'Completed', reason: 'PrecheckPassed', cause: `dry run: ${found}` }, now);
  if (ledger.every(({ state }) => state === 'done'))
    return ending(resource, { ...status, unfinished: undefined }, completed(ledger, status), now);
  return {
    ...underWay({ ...status, unfinished: status.unfinished && unfinishedIn(ledger) }, 'PrecheckPassed', found),
    next: 0,
  };
}

async function listPage(
  { cloud, cluster }: Context,
  source: Source,
  credentials: Credentials,
  token?: string,
): Promise<ObjectPage | Refusal> {
  const { store, bucket, prefix, ...access } = source;
  const request = { bucket, prefix, token };
  const { provider } = cluster.spec;
  const nearby = (/^(aws|eks)/.test(provider?.type ?? '') ? provider?.region : undefined) ?? cloud.region;
  try {
    return store === 's3'
      ? await cloud.listS3({ ...access, likelyRegion: nearby, keys: credentials.aws }, request)
      : await cloud.listGcs({ key: credentials.google, endpoint: access.endpoint }, request);
  } catch (error) {
    const redact = redactor(secretsIn(credentials));
    if (error instanceof ListingRefused) {
      const as = access.roleArn ? ` as ${access.roleArn}` : '';
      const what = error.kind === 'denied' ? 'access denied to' : 'cannot list';
      return { reason: REFUSALS[error.kind], cause: `${what} ${locationOf(source)}${as}: ${redact(error.message)}` };
    }
    if (error instanceof Error) error.message = `cannot list ${locationOf(source)}: ${redact(error.message)}`;
    throw error;
  }
}

const guarded = createContext({ work: undefined });
const runWork = new Script('work()');

/** Under a time limit: matching takes linear time, but hundreds of patterns on long names can still outlast the step. */
function tally(survey: Survey, { objects }: ObjectPage, prefix: string): Refusal | undefined {
  guarded.work = () =>
    objects
      .values()
      .map(({ key, bytes }) => survey.add(key.slice(prefix.length), bytes))
      .find(Boolean);
  try {
    return runWork.runInContext(guarded, { timeout: PAGE_TIMEOUT_MS }) as Refusal | undefined;
  } catch (error) {
    if ((error as { code?: string }).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    return {
      reason: 'FilterTooSlow',
      cause: 'the filter, file rules and routes take too long to match; use fewer or simpler ones',
    };
  } finally {
    guarded.work = undefined;
  }
}
