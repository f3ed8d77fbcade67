// The table's items. The engine writes them and the SDK reads them; docs/contract.md says which parts are public.
import { isCluster, type Manifest, type ResourceRef } from '../api/resource.ts';

/** Format 2 keeps a kind's bookkeeping apart from its status. A resource moves to it with its next status. */
export const FORMAT = 2;
export const DUE_INDEX = 'due';
export const LIST_INDEX = 'list';
export const DUE_SHARDS = 4;
/** A resource is stale, and the alarm fires, once a step is this late. */
export const STALE_AFTER_SECONDS = 300;

export interface ItemKey {
  pk: string;
  sk: string;
}

export const answerPrefix = (sender: string): string => `#answer/${sender}/`;

export const itemKeys = {
  resource: (key: string): ItemKey => ({ pk: key, sk: 'resource' }),
  schedule: (key: string): ItemKey => ({ pk: key, sk: 'schedule' }),
  /** The last command that found nothing to change: it is newer than any that it passed, all the same. */
  unchanged: (key: string): ItemKey => ({ pk: key, sk: 'unchanged' }),
  history: (key: string, uid: string, sequence: number): ItemKey => ({
    pk: key,
    sk: `history#${uid}#${String(sequence).padStart(10, '0')}`,
  }),
  detail: (key: string, uid: string, name: string): ItemKey => ({ pk: key, sk: `detail#${uid}#${name}` }),
  /** The outcome of a change that the next one overtook before a step had seen it. */
  change: (key: string, uid: string, generation: number): ItemKey => ({ pk: key, sk: `change#${uid}#${generation}` }),
  revision: (key: string, uid: string, generation: number): ItemKey => ({
    pk: key,
    sk: `revision#${uid}#${generation}`,
  }),
  /** Without a child, the start of all. */
  child: (parent: Parent, key = '', uid = ''): ItemKey => ({
    pk: parent.key,
    sk: `child#${parent.uid}#${key && `${key}#${uid}`}`,
  }),
  news: (parent: Parent, name: string): ItemKey => ({ pk: parent.key, sk: `news#${parent.uid}#${name}` }),
  catalog: (): ItemKey => ({ pk: '#catalog', sk: 'kinds' }),
  schemas: (kind: string): ItemKey => ({ pk: '#catalog', sk: `schemas#${kind}` }),
  outcome: (id: string): ItemKey => ({ pk: `#command/${id}`, sk: 'outcome' }),
  /** Apart from the outcome, and under the sender's id, so that IAM can keep other producers from reading it. */
  answer: (sender: string, id: string): ItemKey => ({ pk: `${answerPrefix(sender)}${id}`, sk: 'answer' }),
  /** Marks a Cluster that was deleted while it had resources. */
  orphaned: (key: string): ItemKey => ({ pk: key, sk: 'orphaned' }),
  /** Lists a resource for readers who are confined to its namespace, and so may not ask the index. */
  member: (cluster: string, namespace: string, entry: string): ItemKey => ({
    pk: `#members/${cluster}/${namespace}`,
    sk: entry,
  }),
  /** Holds the id of a command whose outcome `run-action` has yet to store. */
  claim: (id: string): ItemKey => ({ pk: `#command/${id}`, sk: 'claim' }),
  pin: (id: string): ItemKey => ({ pk: `#command/${id}`, sk: 'pin' }),
  locksOf: (cluster: string): string => `#lock/${cluster}/`,
  lock: (cluster: string, kind: string, name: string): ItemKey => ({
    pk: `#lock/${cluster}/${kind}/${name}`,
    sk: 'lock',
  }),
};

export const CLUSTERS_LIST_KEY = '#clusters';
/** On schedule items, so that the listing index counts the resources that someone should look at. */
export const TROUBLE = { stalled: '#stalled', failed: '#failed' } as const;
export type Trouble = (typeof TROUBLE)[keyof typeof TROUBLE];
export const listKeyOf = (ref: ResourceRef): string => (isCluster(ref) ? CLUSTERS_LIST_KEY : ref.cluster);

/** DynamoDB's TTL is in epoch seconds. */
export const expiryAfter = (days: number): number => Math.floor(Date.now() / 1000) + days * 86_400;

/** Nested values are JSON strings, which keep every number and cost less to write. */
export interface ResourceItem extends ItemKey {
  format: number;
  /** Absent on a tombstone, which has no manifest either. */
  listKey?: string;
  manifest?: string;
  uid: string;
  generation: number;
  createdAt: string;
  deletedAt?: string;
  orphan?: boolean;
  retries?: number;
  confirmed?: string;
  paused?: boolean;
  /** The sender who last changed the manifest. */
  author?: string;
  /** JSON: a `RevisionMark`. */
  revision?: string;
  /** The last revision under which it was ready. */
  readyRevision?: number;
  /** JSON: an `Owner`. A tombstone keeps it, so that the owner hears of the deletion. */
  owner?: string;
  /** JSON: `{ all: StoredRequest[] }`, of which those up to the number `handled` are done. */
  requests?: string;
  handled?: number;
  /** An apply that arrived during deletion: a `NextIncarnation`. */
  next?: string;
  specRev: string;
  /** The `Outcome` of the last command that wrote this item. */
  lastCommand: string;
  status?: string;
  bookkeeping?: string;
  /** JSON: a `Display`, for clients without the kind's code. */
  display?: string;
  /** The last generation whose command has a transition. */
  announcedChange?: number;
  applied?: string;
  statusRev?: string;
  sequence?: number;
  /** When a step last got through after an outage or a pause. */
  resumedAt?: string;
  transitions?: string;
  /** On a tombstone, which then stays: the `Resource` as it was when it expired, if it had run. */
  expired?: string;
  /** Of a Cluster: a `ClusterIdentity`. */
  identity?: string;
  /** Of a Cluster, from its last deletion: it left its resources, which were under access rules. */
  hadRules?: boolean;
  /** Of a Cluster: the attachment of a stack to this table under which it was created or resumed. */
  attachment?: string;
  ttl?: number;
}

export interface ClusterIdentity {
  /** Of the namespace kube-system, if it may be read. */
  uid?: string;
  /** A hash of the certificate authority, or without one of the server's address. */
  authority: string;
  since: string;
}

export interface Progress {
  /** When the resource last reached a state that it had not just been in. */
  at: number;
  states: string[];
}

/** A change to one of our objects that keeps coming back. */
export interface Fight {
  what: string;
  rounds: number;
  at: number;
}

export interface NextIncarnation {
  uid: string;
  manifest: Manifest;
  author?: string;
  owner?: string;
  revision?: string;
}

/** Which change the present manifest came with. */
export interface RevisionMark {
  generation: number;
  time: string;
  id: string;
  rolledBackTo?: number;
  /** The generations of the revisions that are kept beside it. */
  earlier: number[];
}

export interface Parent {
  key: string;
  uid: string;
}

export type Owner = Parent | { set: string };

/** What a Cluster's rules judge of one child. */
export interface ChildItem extends ItemKey {
  format: number;
  key: string;
  kind: string;
  /** Those that it reaches besides its own, separated by commas. */
  namespaces: string;
}

export interface StoredRequest {
  /** The generation at which it was accepted. */
  number: number;
  request: string;
  input: Record<string, unknown>;
  sender: string;
  time: string;
}

/** Times are epoch milliseconds. */
export interface ScheduleItem extends ItemKey {
  format: number;
  ticket: string;
  wakes: number;
  /** When the last step began, and whether a watcher has seen a change since. */
  startedAt?: number;
  stirred?: boolean;
  /** A hash of what it has asked to have watched. */
  needs?: string;
  fights?: Fight[];
  /** Until then, it is not woken by a watcher. */
  quietUntil?: number;
  /** Steps in a row that gave way as their cluster was slow to connect. */
  deferrals?: number;
  step: string;
  dueAt?: number;
  dueShard?: number;
  leaseOwner?: string;
  leaseUntil?: number;
  /** Steps started since the last one that succeeded. */
  attempts?: number;
  /** Steps started since the last one that ended. */
  unreleased?: number;
  /** Steps in a row that asked to run again at once. */
  burst?: number;
  sweeps?: number;
  /** The `dueAt` that the sweep first pushed back. */
  overdueSince?: number;
  reconciledAt?: number;
  /** While the resource is not ready. */
  progress?: Progress;
  /** A command has woken it since a step last got through. */
  asked?: boolean;
  /** The incarnation that is listed as a member of its namespace. */
  listedUid?: string;
  /** JSON: what steps that have not ended were about to do. */
  announced?: string;
  /** Why the resource item cannot be read. It is kept here, as writing there might destroy a recorded intent. */
  fault?: string;
  listKey?: Trouble;
  ttl?: number;
}

/** History, details and outcomes. */
export interface ValueItem extends ItemKey {
  format: number;
  value: string;
  ttl: number;
}

export type CatalogItem = Omit<ValueItem, 'ttl'>;

export const isLive = (item: ResourceItem | undefined): item is ResourceItem => item?.listKey !== undefined;
