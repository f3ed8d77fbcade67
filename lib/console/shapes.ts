// What the console's server tells its page.
import type { Display } from '../api/catalog.ts';
import type { Revision, Transition } from '../api/events.ts';
import type { Condition, FLEET, ResourceRef } from '../api/resource.ts';
import type { Section, Stage } from '../kit/kind.ts';
import type { Samples } from '../kit/samples.ts';

/** The most urgent first. */
export const STANDINGS = ['stalled', 'unknown', 'stale', 'reconciling', 'ready'] as const;
export type Standing = (typeof STANDINGS)[number];
export type Tally = Partial<Record<Standing, number>>;

export const CHANGES = ['approve', 'retry', 'pause', 'resume', 'rollback'] as const;
export type ChangeName = (typeof CHANGES)[number];

/** Carries the token. No other site's page may send a header of its own here. */
export const TOKEN_HEADER = 'x-lullplane-console';

export interface StackView {
  stack: string;
  allowsChanges: boolean;
  kinds: string[];
}

export interface Row extends ResourceRef, Display {
  key: string;
  standing: Standing;
  phase: string;
  reason: string;
  message: string;
  paused?: boolean;
  labels: Record<string, string>;
  /** When it last became ready, or stopped being so. */
  since: string;
  /** Of a resource that starts runs: the latest, oldest first. */
  runs?: Pick<Row, 'key' | 'name' | 'standing' | 'phase'>[];
}

export interface ClusterCard {
  name: string;
  row?: Row;
  kinds: [kind: string, Tally][];
}

export interface Paged {
  total: number;
  page: number;
  pageSize: number;
  /** While the fleet is still being read. */
  loading?: { read: number; total: number };
}

export interface ListView extends Paged {
  rows: Row[];
  /** Of all that match, whatever `is:` says. */
  tally: Tally;
  hints: string[];
}

export interface ClustersView extends Paged {
  clusters: ClusterCard[];
}

export interface ResourceView {
  row: Row;
  uid: string;
  generation: number;
  sequence: number;
  created: string;
  reconciled?: string;
  conditions: Condition[];
  sections: Section[];
  stages?: Stage[];
  samples?: Samples;
  /** The search that finds the resources that this one made. */
  offspring?: { title: string; search: string };
  hasObjects: boolean;
  changes: ChangeName[];
  yaml: string;
}

export interface HistoryView {
  /** Newest first. `missing` transitions before it have expired or were lost. */
  entries: (Transition & { missing: number })[];
  hasMore: boolean;
}

export type RevisionView = Omit<Revision, 'manifest'> & { yaml: string };

export interface ActivityView {
  /** Newest first. */
  entries: Transition[];
  /** The newest page of the feed that was read. */
  head: number;
  /** Where to go on into the past, and the time that was reached; absent at the feed's start. */
  rest?: { page: number; time?: string };
  hints: string[];
}

/** Repeated here, as the page would otherwise bundle the whole contract. */
export const FLEET_NAME: typeof FLEET = '_fleet';
