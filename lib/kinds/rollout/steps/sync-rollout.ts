import { canonicalJson, defineStep, type Report, type StepContext, type StepResult } from '../../../kit/index.ts';
import { rollout, STEP } from '../definition.ts';
import { failures, isUnderWay, type Plan, plan, removalOf } from '../plan.ts';
import { NOTHING } from '../release.ts';
import { holdingUp, holdupOf, reportOf } from '../report.ts';
import { marked, type Member, pack, ROSTER, type Roster, siteName, unpack } from '../roster.ts';
import { courseOf } from '../run.ts';
import { precheck } from './precheck.ts';
import { isRemovalApproved, withRequests } from './requests.ts';
import { BATCH, KEPT_DAYS, releaseName, Sites } from './sites.ts';
import { LEDGER, type Ledger, survey } from './survey.ts';

type Context = StepContext<typeof rollout>;

const NEWS_PER_STEP = 500;
/** After so many batches the step starts again, so that news of a failure can stop the rest. */
const BATCHES_PER_STEP = 6;
const RESERVE_MS = 30_000;
const SURVEY_SECONDS = { busy: 60, idle: 300 };
const CONFIRM_SECONDS = 2;

export const syncRollout = defineStep(rollout, STEP, async (context) => {
  const course = courseOf(context.resource, context.now);
  const sites = new Sites(context, { ...course, run: await withRequests(context, course.run) });
  return new Pass(context, sites).run();
});

class Pass {
  readonly #context: Context;
  readonly #sites: Sites;
  readonly #isPaused: boolean;
  #ledger: Ledger | undefined;
  #hasSurveyed = false;
  #storedRoster: string | undefined;

  constructor(context: Context, sites: Sites) {
    this.#context = context;
    this.#sites = sites;
    this.#isPaused = context.resource.metadata.paused === true;
  }

  #hasTime = () => this.#context.remainingMs() > RESERVE_MS;

  async run(): Promise<StepResult<typeof rollout>> {
    const sites = this.#sites;
    const hasMoreNews = await this.#observe();
    const { run } = sites.course;
    if (run.checked !== true && (this.#hasSurveyed || !run.invalid))
      sites.course = { ...sites.course, run: { ...run, ...(await precheck(this.#context, sites, this.#hasTime)) } };

    let planned = await this.#plan();
    for (let batches = 0; batches < BATCHES_PER_STEP && this.#hasTime() && (await this.#act(planned)); batches += 1)
      planned = await this.#plan();
    if (planned.phase === 'Deleting' && planned.state === 'ready') return this.#forget();

    const report = await this.#report(planned);
    if (this.#hasSurveyed) await this.#context.details.put([[LEDGER, this.#ledger]], KEPT_DAYS);
    const hasMore = hasMoreNews || planned.reason === 'Checking' || this.#turns(planned).length > 0;
    const handled = this.#context.requests.at(-1)?.number;
    return { ...report, handled, next: hasMore ? 0 : this.#wait(planned) };
  }

  /** Looks at the clusters with news, or makes a survey. Returns whether there may be more news. */
  async #observe(): Promise<boolean> {
    const { resource, details, children, wasAsked, now } = this.#context;
    const { metadata, status } = resource;
    const sites = this.#sites;
    const [[roster, ledger], news] = await Promise.all([
      details.getAll<unknown>([ROSTER, LEDGER]) as Promise<[Roster?, Ledger?]>,
      children.news(NEWS_PER_STEP),
    ]);
    [this.#ledger, this.#storedRoster] = [ledger, roster?.id];
    const isCurrent = roster && roster.id === status.roster && status.rosterAt === metadata.generation;
    if (isCurrent) sites.members = unpack(roster, status.marks ?? '');
    const isDue = !isCurrent || wasAsked || now - (ledger?.surveyedAt ?? 0) >= this.#surveySeconds() * 1000;
    const due = isDue ? await this.#survey() : marked(sites.members, 'unconfirmed');

    const named = new Set([...news, ...due].map(({ cluster }) => cluster));
    const wasSkipped = sites.members.filter(
      ({ cluster, mark }) => mark !== 'skipped' && status.skipped?.includes(cluster),
    );
    await this.#restart(wasSkipped);
    const back = await sites.look(
      sites.members.filter((member) => named.has(member.cluster) || wasSkipped.includes(member)),
      news,
    );

    const { run } = sites.course;
    const recovered = back.filter(({ cluster }) => run.skips.some((skip) => skip.cluster === cluster && skip.wasDown));
    const skips = run.skips.filter((skip) => !recovered.some(({ cluster }) => cluster === skip.cluster));
    sites.course = { ...sites.course, run: { ...run, skips } };
    for (const { cluster } of recovered)
      this.#context.record('CatchingUp', `cluster ${cluster} is reachable again, and no longer skipped`);
    await this.#restart(recovered);
    await sites.look(recovered);
    return news.length === NEWS_PER_STEP;
  }

  /** A cluster that was skipped gets a new deadline, and its failure no longer stands. */
  async #restart(members: Member[]): Promise<void> {
    await this.#sites.loadSites(members.map(({ cluster }) => cluster));
    for (const member of members) {
      if (this.#sites.siteOf(member.cluster)) this.#sites.change(member, { round: 0 });
      member.mark = this.#sites.mark(member);
    }
  }

  async #survey(): Promise<Member[]> {
    const sites = this.#sites;
    const { spec, status } = this.#context.resource;
    const { due, ledger } = await survey(this.#context, sites, this.#ledger);
    [this.#ledger, this.#hasSurveyed] = [ledger, true];
    const { run } = sites.course;
    if (run.back === 'going' && (status.run?.back !== 'going' || status.run.target !== run.target))
      await sites.spareUntouched(run.target === run.release ? status.run?.target : run.release);
    // A cluster that was not selected before has not been checked.
    else if (isUnderWay(spec, sites.course) && pack(sites.members).roster.id !== status.roster)
      sites.course = { ...sites.course, run: { ...run, checked: '', invalid: undefined } };
    return due;
  }

  #surveySeconds(): number {
    const isBusy = marked(this.#sites.members, 'updating', 'due', 'unconfirmed').length > 0;
    return isBusy
      ? Math.min(SURVEY_SECONDS.busy, this.#context.resource.spec.progressDeadlineSeconds)
      : SURVEY_SECONDS.idle;
  }

  /** Plans until the course stands still. */
  async #plan(): Promise<Plan> {
    const { resource, now } = this.#context;
    const sites = this.#sites;
    for (;;) {
      const { course, members } = sites;
      const planned = plan({ spec: resource.spec, course, members, isPaused: this.#isPaused, now });
      if (canonicalJson(planned.course) === canonicalJson(course)) return planned;
      const { run } = (sites.course = planned.course);
      if (run.round !== course.run.round) {
        await this.#blame(planned);
        await sites.look(await this.#survey());
      } else if (run.bake?.endedAt !== course.run.bake?.endedAt) {
        const baked = marked(members, 'ready', 'unconfirmed').filter(({ stage }) => stage === planned.stage);
        for (const member of baked) member.mark = 'ready';
        if (run.bake?.endedAt !== undefined) await sites.look(baked);
      }
    }
  }

  /** The rollback will wipe out what the clusters now show. */
  async #blame(planned: Plan): Promise<void> {
    const sites = this.#sites;
    const [member] = holdingUp(failures(sites.members), planned);
    if (!member) return;
    await sites.loadSites([member.cluster]);
    const { cluster, resource, reason, message } = holdupOf(member, sites.siteOf(member.cluster));
    const { run } = sites.course;
    const cause = `${run.cause} (${[cluster, resource, reason, message].filter(Boolean).join(': ')})`;
    sites.course = { ...sites.course, run: { ...run, cause } };
  }

  /** The clusters to act on next, each with the release that now reaches it, if one does. */
  #turns({ open, admit, phase, reason }: Plan): [Member, string?][] {
    if (this.#isPaused) return [];
    const sites = this.#sites;
    const { members, course } = sites;
    const { spec } = this.#context.resource;
    const { clusters, approval } = removalOf(spec, members);
    const mayEmpty = spec.onDeselect === 'Delete' && phase !== 'Halted' && phase !== 'Deleting';
    const emptied = mayEmpty && (!approval || isRemovalApproved(this.#context, course.run, approval)) ? clusters : [];
    const admitted = new Set(admit);
    const joining = reason === 'Checking' ? [] : marked(members, 'joining').filter((member) => !admitted.has(member));
    const isNew = (member: Member) => {
      const site = sites.siteOf(member.cluster);
      const release = sites.completedBy(member);
      return (
        this.#hasSurveyed &&
        release !== course.run.target &&
        site?.release !== release &&
        site?.unfit?.release !== release
      );
    };
    return [
      ...emptied.map((member): [Member, string] => [member, NOTHING]),
      ...marked(members, 'due')
        .filter(({ stage }) => open.includes(stage) || (stage === undefined && mayEmpty))
        .map((member): [Member] => [member]),
      ...admit.map((member): [Member, string] => [member, course.run.target]),
      ...joining.flatMap((member): [Member, string?][] =>
        isNew(member) ? [[member, sites.completedBy(member)]] : sites.moves.has(member.cluster) ? [[member]] : [],
      ),
    ];
  }

  /** Acts on one batch of clusters. False if there is none. */
  async #act(planned: Plan): Promise<boolean> {
    const sites = this.#sites;
    // An approval to empty clusters is spent with this step, so it must reach them all.
    const turns = this.#turns(planned).filter(
      ([{ stage }, release], index) => index < BATCH || (stage === undefined && release),
    );
    if (turns.length === 0) return false;
    // Refused if a newer release, a pause or a deletion has arrived meanwhile.
    await this.#context.save(await this.#report(planned));
    await sites.load(turns.map(([{ cluster }]) => cluster));
    for (const [member, release] of turns) if (release) await sites.admit(member, release);
    await sites.look(turns.flatMap(([member, release]) => (release || !sites.moves.has(member.cluster) ? member : [])));
    await sites.send(turns.flatMap(([member]) => (sites.moves.has(member.cluster) ? member : [])).slice(0, BATCH));
    return true;
  }

  /** Stores all that the report's marks stand for. */
  async #report(planned: Plan): Promise<Report<typeof rollout>> {
    const { resource, details } = this.#context;
    const sites = this.#sites;
    const { roster, marks } = pack(sites.members);
    const holdups = holdingUp(sites.members, planned);
    const isStored = roster.id === this.#storedRoster && this.#ledger?.renewedAt !== this.#context.now;
    await Promise.all([
      sites.store(),
      sites.loadSites(holdups.map(({ cluster }) => cluster)),
      isStored || details.put([[ROSTER, roster]], KEPT_DAYS),
    ]);
    this.#storedRoster = roster.id;
    const heldUpBy = holdups.map((member) => holdupOf(member, sites.siteOf(member.cluster)));
    const report = reportOf(resource.spec, planned, sites.members, heldUpBy, this.#isPaused);
    return {
      ...report,
      status: { ...report.status, roster: roster.id, marks, rosterAt: resource.metadata.generation },
    };
  }

  #wait({ until = Infinity }: Plan): number {
    if (marked(this.#sites.members, 'unconfirmed').length > 0) return CONFIRM_SECONDS;
    const surveyAt = (this.#ledger?.surveyedAt ?? 0) + this.#surveySeconds() * 1000;
    return (Math.min(surveyAt, until) - this.#context.now) / 1000;
  }

  async #forget(): Promise<StepResult<typeof rollout>> {
    const { details } = this.#context;
    // A cluster that the last survey missed would keep its resources for ever.
    if (!this.#hasSurveyed) {
      await this.#sites.look(await this.#survey());
      const planned = await this.#plan();
      if (planned.state !== 'ready') return { ...(await this.#report(planned)), next: 0 };
    }
    const sites = await details.list(siteName(''));
    await details.delete([...sites.keys(), ...(this.#ledger?.releases.map(releaseName) ?? []), ROSTER, LEDGER]);
    return { forget: true };
  }
}
