// The transitions of one name, through every resource that has had it.
import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import type { Transition } from '../../api/events.ts';
import { groupBy, plural } from '../../api/values.ts';
import type { HistoryView, ResourceView } from '../shapes.ts';
import { href } from './address.ts';
import { useAnswer } from './data.ts';
import { Card, Pending } from './parts.tsx';
import { When } from './time.tsx';

const PAGE = 100;

export const idOf = ({ uid, sequence }: Transition): string => `${uid}#${sequence}`;

function toneOf({ to, conditions = [] }: Transition): string {
  const holds = (name: string) => conditions.some(({ type, status }) => type === name && status === 'True');
  if (holds('Stalled')) return 'stalled';
  if (holds('Ready')) return 'ready';
  return to !== 'Deleted' && holds('Reconciling') ? 'reconciling' : 'idle';
}

export function Entry({ transition, children }: { transition: Transition; children?: ComponentChildren }) {
  const { type, from, to, time, reason, message, command } = transition;
  return (
    <li class={`entry ${toneOf(transition)}`}>
      <When time={time} />
      <div>
        {children}
        <p>
          <strong>{type === 'Phase' ? `${from} → ${to}` : reason}</strong> {message}
        </p>
        <p class="quiet small">
          command {command.id} from {command.sender}
        </p>
      </div>
    </li>
  );
}

export function Timeline({ resourceKey: key, view }: { resourceKey: string; view: ResourceView | null }) {
  const [count, setCount] = useState(PAGE);
  const answer = useAnswer<HistoryView>(href('/history', { key, count }), {
    holdsOver: true,
    version: `${view?.uid} ${view?.sequence}`,
    // History follows the status by a moment.
    repeats: ({ entries: [last] }) =>
      view ? view.sequence > (last?.uid === view.uid ? last.sequence : 0) : last !== undefined && last.to !== 'Deleted',
  });
  if (!answer.data) return <Pending answer={answer} />;
  const { entries, hasMore } = answer.data;
  if (entries.length === 0) return <p class="empty">No transition is kept under this name.</p>;
  const lives = [...groupBy(entries, ({ uid }) => uid)];
  return (
    <>
      {lives.map(([uid, own]) => (
        <Card
          key={uid}
          title={uid === view?.uid ? 'This resource' : 'An earlier resource of this name, now deleted'}
          aside={<span class="quiet small">uid {uid}</span>}
        >
          <ol class="entries">
            {own.flatMap((entry) => [
              <Entry key={idOf(entry)} transition={entry} />,
              entry.missing > 0 && (
                <li key={`${idOf(entry)} gap`} class="empty">
                  {plural(entry.missing, 'transition')} expired or lost
                </li>
              ),
            ])}
          </ol>
        </Card>
      ))}
      {hasMore && (
        <p class="more">
          <span class="quiet">These are the latest {entries.length} transitions.</span>
          <button onClick={() => setCount(count * 2)}>Show earlier ones</button>
        </p>
      )}
    </>
  );
}
