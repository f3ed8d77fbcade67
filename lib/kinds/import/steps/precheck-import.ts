import { createContext, Script } from 'node:vm';
import { formatProblem } from '../../../api/problems.ts';
import { plural } from '../../../api/values.ts';
import { environment } from '../../../cloud/environment.ts';
import { listGcsPage } from '../../../cloud/gcs.ts';
import { ListingRefused, type ObjectPage } from '../../../cloud/listing.ts';
import { listS3Page } from '../../../cloud/s3.ts';
import { defineStep } from '../../../engine/step.ts';
import type { Credentials } from '../credentials.ts';
import { dataImport } from '../definition.ts';
import { precheckText } from '../display.ts';
import { DETAILS, reopened } from '../ledger.ts';
import { redactor } from '../redact.ts';
import { completed, ending, underWay } from '../reports.ts';
import { locationOf, type Source, sourceOf } from '../source.ts';
import type { Status } from '../status.ts';
import { type Entry, type Refusal, Survey } from '../survey.ts';
import { clusterProblems } from '../validate.ts';
import { lightningOf } from '../version.ts';
import { type Context, fail, type Result } from './context.ts';
import { readLedger, readRows, writeLedger, writeRows } from './rows.ts';
import { readCredentials, secretsIn, waitForSecret } from './secrets.ts';

const PAGES_PER_ROUND = 25;
/** Enough for one more page at its slowest, and for storing the tally. */
const RESERVE_MS = 70_000;
const PAGE_TIMEOUT_MS = 5_000;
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

async function listOneRound(context: Context, credentials: Credentials): Promise<Result> {
  const {
    resource: { spec, status: stored },
    cluster,
    details,
  } = context;
  const status: Status = { ...stored, waiting: undefined };
  const source = sourceOf(spec, cluster.settings);
  const { round = 0, sofar } = status.listing ?? {};
  const { version } = status.checkpoint ?? lightningOf(spec, cluster.settings);
  const survey = new Survey(spec, version, sofar, sofar && (await readRows<Entry>(details, DETAILS.listing(round))));

  let token = status.listing?.token;
  let pages = 0;
  do {
    const page = await listPage(
      context,
      { ...source, region: survey.totals.region ?? source.region },
      credentials,
      token,
    );
    if ('reason' in page) return fail(context, status, page);
    const refusal = tally(survey, page, source.prefix);
    if (refusal) return fail(context, status, refusal);
    token = page.nextToken;
    survey.totals.region = page.region;
    pages += 1;
  } while (token && pages < PAGES_PER_ROUND && context.remainingMs() > RESERVE_MS);

  if (!token) return conclude(context, status, survey, locationOf(source));
  // Beside the tally that the stored token belongs to, so that a round which dies here counts nothing twice.
  await writeRows(details, DETAILS.listing(round + 1), survey.entries);
  const listing = { round: round + 1, token, sofar: survey.totals };
  return {
    ...underWay({ ...status, listing }, 'Prechecking', `listed ${plural(survey.totals.files, 'data file')} so far`),
    next: 0,
  };
}

async function conclude(context: Context, before: Status, survey: Survey, location: string): Promise<Result> {
  const { resource, details, now } = context;
  const precheck = survey.totals;
  const status = { ...before, precheck, listing: undefined };
  const refusal = survey.verdict(location);
  if (refusal) return fail(context, status, refusal);

  const ledger = reopened(
    await readLedger(details),
    survey.entries.filter(({ database }) => !database),
  );
  await writeLedger(details, ledger);
  const found = `found ${precheckText(precheck)}`;
  if (resource.spec.dryRun)
    return ending(resource, status, { phase: 'Completed', reason: 'PrecheckPassed', cause: `dry run: ${found}` }, now);
  if (ledger.every(({ state }) => state === 'done'))
    return ending(resource, { ...status, unfinished: undefined }, completed(ledger.length, precheck.bytes), now);
  return { ...underWay(status, 'PrecheckPassed', found), next: 0 };
}

async function listPage(
  { cloud, cluster }: Context,
  source: Source,
  credentials: Credentials,
  token?: string,
): Promise<ObjectPage | Refusal> {
  const { store, bucket, prefix, ...access } = source;
  const request = { bucket, prefix, token };
  const region =
    access.region ?? (/^(aws|eks)/.test(cluster.spec.provider?.type ?? '') ? cluster.spec.provider?.region : undefined);
  try {
    return store === 's3'
      ? await listS3Page(cloud, { ...access, region: region ?? environment.region, keys: credentials.aws }, request)
      : await listGcsPage(cloud, { key: credentials.google, endpoint: access.endpoint }, request);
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

/** Under a time limit: a filter that is harmless to Lightning can make JavaScript's regular expressions run for ever. */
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
    return { reason: 'FilterTooSlow', cause: 'spec.filter takes too long to match; simplify its patterns' };
  } finally {
    guarded.work = undefined;
  }
}
