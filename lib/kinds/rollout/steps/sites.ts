// One step's view of a Rollout's clusters. It reads a cluster only when asked to, and stores only what changed.
import pMap from 'p-map';
import {
  canonicalJson,
  type ChildFacts,
  type ChildNews,
  chunks,
  type ClusterFacts,
  formatProblem,
  hashOf,
  refOf,
  Stall,
  type Surroundings,
  truncate,
} from '../../../kit/index.ts';
import type { rollout } from '../definition.ts';
import { isUnderWay } from '../plan.ts';
import { EMPTY_RELEASE, NOTHING, type Release, releaseId, render, type Wanted } from '../release.ts';
import { markOf, type Member, siteName } from '../roster.ts';
import type { Course } from '../run.ts';
import type { Run } from '../schema.ts';
import { type Child, isHotFixed, lookAt, type Move, type Site, withEnds, workOf } from '../site.ts';
import { MAX_SKIPS } from '../validate.ts';

/** Details are written again long before, for as long as the Rollout exists. */
export const KEPT_DAYS = 730;
/** Clusters for each read, which bounds the memory that their resources take. */
export const BATCH = 25;
export const CONCURRENCY = 16;

export const releaseName = (id: string): string => `release#${id}`;

type Context = Surroundings<typeof rollout> & { resumedAt: number };
type Registered = Extract<ClusterFacts, { state: 'registered' }>;

/** What we create starts at generation 1. */
const isAdopted = (before: Child, { generation }: Partial<Child>) =>
  before.isAdopted ?? (generation === undefined ? undefined : before.uid === undefined && generation > 1);

export class Sites {
  course: Course;
  members: Member[] = [];
  /** What each cluster that was looked at has to send. */
  readonly moves = new Map<string, Move[]>();
  readonly #context: Context;
  readonly #sites = new Map<string, Site | undefined>();
  readonly #stored = new Map<string, string>();
  readonly #clusters = new Map<string, ClusterFacts>();
  readonly #releases = new Map<string, Release>();

  constructor(context: Context, course: Course) {
    this.#context = context;
    this.course = course;
    this.#releases.set(NOTHING, EMPTY_RELEASE).set(releaseId(context.resource.spec), context.resource.spec);
  }

  siteOf = (cluster: string): Site | undefined => this.#sites.get(cluster);
  clusterOf = (cluster: string): ClusterFacts | undefined => this.#clusters.get(cluster);

  /** Reads every site and every Cluster, and returns their names. */
  async loadAll(): Promise<string[]> {
    const { details, children } = this.#context;
    for (const [name, site] of await details.list<Site>(siteName('')))
      this.#take(name.slice(siteName('').length), site);
    for (const [name, facts] of await children.allClusters([...this.#stored.keys()])) this.#clusters.set(name, facts);
    for (const name of this.#clusters.keys()) this.#take(name, undefined);
    return [...this.#clusters.keys()].toSorted();
  }

  async loadSites(names: string[]): Promise<void> {
    const missing = names.filter((name) => !this.#sites.has(name));
    const sites = await this.#context.details.getAll<Site>(missing.map(siteName));
    missing.forEach((name, index) => this.#take(name, sites[index]));
  }

  async load(names: string[]): Promise<void> {
    const unknown = names.filter((name) => !this.#clusters.has(name));
    const [clusters] = await Promise.all([this.#context.children.clusters(unknown), this.loadSites(names)]);
    for (const [name, facts] of clusters) this.#clusters.set(name, facts);
  }

  #take(cluster: string, site: Site | undefined): void {
    if (this.#sites.has(cluster)) return;
    this.#sites.set(cluster, site);
    if (site) this.#stored.set(cluster, canonicalJson(site));
  }

  mark(member: Omit<Member, 'mark'>): Member['mark'] {
    return markOf(member, this.siteOf(member.cluster), this.course.run, this.completedBy(member));
  }

  completedBy({ stage }: Pick<Member, 'stage'>): string | undefined {
    return stage !== undefined && Object.hasOwn(this.course.completed, stage)
      ? this.course.completed[stage]
      : undefined;
  }

  /** Changes a loaded site, or begins it. */
  change(member: Member, changes: Partial<Site>): void {
    const blank = { state: 'Ready' as const, round: 0, since: 0, labels: '', children: [], ran: [] };
    this.#sites.set(member.cluster, { ...blank, ...this.siteOf(member.cluster), stage: member.stage, ...changes });
    member.mark = this.mark(member);
  }

  /** The release reaches the cluster, if it can be rendered there. */
  async admit(member: Member, release: string): Promise<void> {
    if ((await this.wanted(member, release)) === 'unfit') return;
    const { round, target } = this.course.run;
    const isJoining = (release !== target && release !== NOTHING) || undefined;
    this.change(member, {
      release,
      state: 'Updating',
      round,
      since: this.#context.now,
      dueSince: undefined,
      isJoining,
    });
  }

  /** Nothing if the Cluster cannot be read. Whether the release fits the cluster is noted in its site. */
  async wanted(member: Member, id: string): Promise<Wanted[] | 'unfit' | undefined> {
    const { details, resource, kinds } = this.#context;
    const facts = this.clusterOf(member.cluster);
    if (facts?.state !== 'registered') return undefined;
    const release = this.#releases.get(id) ?? (await details.get<Release>(releaseName(id)));
    if (!release) throw new Stall('ReleaseLost', `release ${id} is no longer in the table; apply a new one`);
    this.#releases.set(id, release);
    const { value, problems } = render(release, { ...facts, name: member.cluster }, resource.metadata.namespace, kinds);
    const unfit = problems && { release: id, message: truncate(problems.map(formatProblem).join('; '), 400) };
    if (unfit ?? this.siteOf(member.cluster)?.unfit?.release === id) this.change(member, { unfit });
    return value ?? 'unfit';
  }

  async #read(members: Member[]): Promise<Map<string, ChildFacts>> {
    await this.load(members.map(({ cluster }) => cluster));
    const keys = members.flatMap(({ cluster }) => this.siteOf(cluster)?.children.map(({ key }) => key) ?? []);
    const read = await this.#context.children.read(keys.map(refOf));
    return new Map(read.map((found, index) => [keys[index] ?? '', found]));
  }

  /** As a rollback begins: where the abandoned release never came, a hot fix stays, and an outage holds nothing up. */
  async spareUntouched(abandoned: string | undefined): Promise<void> {
    const untouched = this.members.filter(({ cluster, stage, mark }) => {
      const site = this.siteOf(cluster);
      return stage !== undefined && mark !== 'skipped' && site?.release !== abandoned;
    });
    const spared: Run['skips'] = [];
    for (const members of chunks(untouched, BATCH)) {
      const facts = await this.#read(members);
      for (const { cluster } of members) {
        const [site, place] = [this.siteOf(cluster), this.clusterOf(cluster)];
        if (site && isHotFixed(site, facts)) spared.unshift({ cluster, wasDown: false });
        else if (place?.state === 'registered' && !place.isReachable) spared.push({ cluster, wasDown: true });
      }
    }
    const { run } = this.course;
    this.course = { ...this.course, run: { ...run, skips: [...run.skips, ...spared.slice(0, MAX_SKIPS)] } };
    for (const member of untouched) member.mark = this.mark(member);
  }

  /** Reads these clusters' resources. It sends nothing, and returns the skipped clusters that are back and untouched. */
  async look(all: Member[], news: ChildNews[] = []): Promise<Member[]> {
    const back: Member[] = [];
    for (const members of chunks(all, BATCH)) {
      const facts = await this.#read(members);
      const wakes: string[] = [];
      for (const member of members) {
        const [cluster, site] = [this.clusterOf(member.cluster), this.siteOf(member.cluster)];
        this.moves.delete(member.cluster);
        if (cluster?.state === 'registered') {
          if (member.mark === 'skipped' && cluster.isReachable && !(site && isHotFixed(site, facts))) back.push(member);
          const stalls = news.flatMap((each) => (each.cluster === member.cluster ? (each.stall ?? []) : []));
          if (site) wakes.push(...(await this.#lookAt(member, cluster, facts, stalls)));
        } else if (cluster?.state === 'gone') this.members = this.members.filter((other) => other !== member);
        else if (site?.state === 'Updating')
          this.change(member, {
            state: 'Unreachable',
            why: { reason: 'ClusterCorrupt', message: 'the Cluster cannot be read' },
          });
        member.mark = this.mark(member);
      }
      await pMap(wakes, (key) => this.#context.children.wake(refOf(key)), { concurrency: CONCURRENCY });
    }
    return back;
  }

  async #lookAt(
    member: Member,
    cluster: Registered,
    facts: Map<string, ChildFacts>,
    stalls: NonNullable<ChildNews['stall']>[],
  ): Promise<string[]> {
    const { resource, kinds, resumedAt, now } = this.#context;
    const { run } = this.course;
    const { release, isJoining, unfit } = this.siteOf(member.cluster) ?? {};
    if (unfit?.release === run.target) await this.wanted(member, run.target);
    // An abandoned release goes no further, and a skipped cluster is left alone.
    const isAtWork =
      member.mark !== 'skipped' &&
      (release === (member.stage === undefined ? NOTHING : run.target) ||
        (isJoining && release === this.completedBy(member)));
    const wanted = isAtWork && release ? await this.wanted(member, release) : undefined;
    const before = this.siteOf(member.cluster) as Site;
    const labels = hashOf(cluster.labels, 8);
    if (!Array.isArray(wanted))
      return (this.change(member, { ...withEnds(before, { facts, kinds }), stage: member.stage, labels }), []);
    const { site, moves, wakes } = lookAt(before, {
      wanted,
      facts,
      stalls,
      isReachable: cluster.isReachable,
      kinds,
      round: run.round,
      retriedAt: run.retriedAt,
      failuresStand: release === run.release && isUnderWay(resource.spec, this.course),
      isUrgent: run.back === 'going',
      freshSince: run.bake?.stage === member.stage ? run.bake?.endedAt : undefined,
      deadlineMs: resource.spec.progressDeadlineSeconds * 1000,
      resumedAt,
      now,
    });
    this.change(member, { ...site, stage: member.stage, labels });
    if (moves.length > 0) this.moves.set(member.cluster, moves);
    return wakes;
  }

  /** Sends what these clusters have to send, and looks at them again. */
  async send(members: Member[]): Promise<void> {
    await this.store();
    const sendAll = async (member: Member) => {
      for (const move of this.moves.get(member.cluster) ?? []) {
        const sent = await this.#send(move);
        const { children = [] } = this.siteOf(member.cluster) ?? {};
        const after = (child: Child): Child =>
          move.action === 'apply'
            ? { key: child.key, ...sent, isAdopted: isAdopted(child, sent) }
            : { ...child, ...sent };
        this.change(member, { children: children.map((child) => (child.key === move.key ? after(child) : child)) });
      }
    };
    await pMap(members, sendAll, { concurrency: CONCURRENCY });
    await this.look(members);
  }

  async #send(move: Move): Promise<Partial<Child>> {
    const { children, kinds, now: at } = this.#context;
    const { round } = this.course.run;
    const ref = refOf(move.key);
    const { uid, generation, problems } = await (move.action === 'apply'
      ? children.apply(ref.cluster, move.wanted.manifest)
      : children.send(move.action, ref));
    const rejection = problems && { round, at, message: problems.map(formatProblem).join('; ') };
    if (move.action === 'apply')
      return { hash: move.wanted.hash, work: workOf(move.wanted, kinds), uid, generation, rejection, sentIn: round };
    return { rejection, ...(move.action === 'retry' && { retried: { round, at } }) };
  }

  /** With `all`, also those that have not changed, so that they do not expire. */
  async store(all = false): Promise<void> {
    const changed = [...this.#sites].filter(
      ([cluster, site]) => site && (all || canonicalJson(site) !== this.#stored.get(cluster)),
    );
    await this.#context.details.put(
      changed.map(([cluster, site]) => [siteName(cluster), site]),
      KEPT_DAYS,
    );
    for (const [cluster, site] of changed) this.#stored.set(cluster, canonicalJson(site));
  }

  /** The releases that loaded sites name. */
  releasesInUse = (): string[] => [...this.#sites.values()].flatMap((site) => site?.release ?? []);
}
