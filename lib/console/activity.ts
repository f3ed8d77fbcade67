// The feed of transitions, newest first.
import type { Transition } from '../api/events.ts';
import type { Mirror } from '../client/mirror.ts';
import type { Search } from './search.ts';
import type { ActivityView } from './shapes.ts';

export const TRANSITION_STATES = ['deleted', 'stalled', 'changed'];

const ENTRIES_PER_ANSWER = 100;
/** A search that finds little answers with how far it got. */
const SEARCH_MS = 1_500;
const NEWEST = 999_999_999_999;

/** Reads down from the page `from`, and stops before the page `after`. */
export async function readActivity(
  { feed }: Mirror,
  search: Search,
  { from = NEWEST, after }: { from?: number; after?: number },
): Promise<ActivityView> {
  const view: ActivityView = { entries: [], head: after ?? 0, hints: search.hints };
  const deadline = performance.now() + SEARCH_MS;
  // Most refreshes find nothing, and a forward read then costs nothing more.
  if (after !== undefined && (await feed.pagesFrom(after + 1).next()).done) return view;
  for await (const { number, transitions } of feed.pagesDownFrom(from)) {
    if (number <= (after ?? 0)) break;
    view.head = Math.max(view.head, number);
    view.entries.push(...transitions.filter((each) => search.matches(searchableOf(each))).toReversed());
    if (view.entries.length < ENTRIES_PER_ANSWER && performance.now() < deadline) continue;
    if (number > (after ?? 0) + 1) view.rest = { page: number - 1, time: transitions[0]?.time };
    break;
  }
  return view;
}

function searchableOf({ resource, labels, to, reason, message, command, conditions = [], fields }: Transition) {
  const isStall = conditions.some(({ type, status }) => type === 'Stalled' && status === 'True');
  const states = Object.entries({ deleted: to === 'Deleted', stalled: isStall, changed: fields !== undefined });
  return {
    ...resource,
    labels,
    phase: to,
    states: states.flatMap(([state, holds]) => (holds ? [state] : [])),
    text: `${reason} ${message} ${command.id} ${command.sender}`,
  };
}
