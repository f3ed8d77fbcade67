// What the pages share.
import type { ComponentChildren } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { plural } from '../../api/values.ts';
import type { Section } from '../../kit/kind.ts';
import type { Paged, Row, Standing } from '../shapes.ts';
import { address, href, searchHref } from './address.ts';
import type { Answer } from './data.ts';

const ROWS_AT_FIRST = 25;
const LONG_TEXT = 40;
const ACRONYMS = /\b(ip|id|uid|url|cpu|dm|gtid|api)\b/gi;

export const sentenceCase = (text: string): string =>
  (text.charAt(0).toUpperCase() + text.slice(1).toLowerCase()).replaceAll(ACRONYMS, (word) => word.toUpperCase());
export const numberText = (count: number): string => count.toLocaleString('en');

export function useTitle(title: string): void {
  useEffect(() => void (document.title = `${title} · Lullplane`), [title]);
}

export const Badge = ({ tone, children }: { tone: Standing | 'idle'; children: ComponentChildren }) => (
  <span class={`badge ${tone}`}>{children}</span>
);

export const PhaseBadge = ({ row }: { row: Pick<Row, 'standing' | 'phase' | 'paused'> }) => (
  <Badge tone={row.standing}>
    {row.phase}
    {row.standing === 'stale' && ' · stale'}
    {row.paused && row.phase !== 'Paused' && ' · paused'}
  </Badge>
);

/** The reason and the message always show, with the bar below them. */
export function Verdict({ row: { standing, reason, message, phase, progress } }: { row: Row }) {
  return (
    <div class={`verdict ${standing}`}>
      <p>
        {standing !== 'ready' && reason !== phase && <strong>{reason} </strong>}
        {message}
      </p>
      {progress && standing !== 'ready' && (
        <p class="progress">
          <progress max={100} value={Math.floor(progress.percent) || 0} aria-label="Progress" />
          <span class="quiet">
            {message.includes(progress.text) ? `${Math.floor(progress.percent)}%` : progress.text}
          </span>
        </p>
      )}
    </div>
  );
}

export function Labels({ labels }: { labels: Record<string, string> }) {
  const pairs = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  if (pairs.length === 0) return null;
  return (
    <ul class="labels" aria-label="Labels">
      {pairs.map((pair) => (
        <li key={pair}>
          <a href={searchHref(`label:${pair}`)}>{pair}</a>
        </li>
      ))}
    </ul>
  );
}

export function Card(props: { title: string; aside?: ComponentChildren; children: ComponentChildren }) {
  return (
    <section class="card">
      <div class="card-head">
        <h2>{props.title}</h2>
        {props.aside}
      </div>
      {props.children}
    </section>
  );
}

/** Stands where an answer will be. */
export const Pending = ({ answer: { error } }: { answer: Answer<unknown> }) => (
  <p class={error ? 'empty problem' : 'empty'}>{error ? `This cannot be shown: ${error.message}` : 'Reading…'}</p>
);

/** The first of many items, and a button for the rest. */
export function useFirst<T>(items: T[], count: number, noun: string): [T[], ComponentChildren] {
  const [showsAll, setShowsAll] = useState(false);
  if (showsAll || items.length <= count) return [items, null];
  return [
    items.slice(0, count),
    <p class="more">
      <button onClick={() => setShowsAll(true)}>Show all {plural(items.length, noun)}</button>
    </p>,
  ];
}

/** On a phone, a table with sentences in it becomes a list, so that none of them is off screen. */
export function SectionTable({ section: { title, headers, rows } }: { section: Section }) {
  const [shown, more] = useFirst(rows, ROWS_AT_FIRST, 'row');
  const names = headers.map(sentenceCase);
  const isLong = (cell: unknown) => typeof cell === 'string' && cell.length > LONG_TEXT;
  const hasProse = rows.some((row) => row.some(isLong));
  return (
    <Card title={title}>
      <div class="scrolls" tabIndex={0} role="group" aria-label={title}>
        <table class={hasProse ? 'facts stacks' : 'facts'}>
          <thead>
            <tr>
              {names.map((name) => (
                <th scope="col">{name}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((row) => (
              <tr>
                {row.map((cell, index) => (
                  <td data-label={names[index]} class={isLong(cell) ? 'prose' : undefined}>
                    {cell}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {more}
    </Card>
  );
}

export function Loading({ paged: { loading } }: { paged: Paged }) {
  if (!loading) return null;
  return (
    <p class="notice">
      Still reading: {numberText(loading.read)} of {numberText(loading.total)} resources so far. Stalled ones are read
      first.
    </p>
  );
}

export function Pager({ paged: { total, page, pageSize } }: { paged: Paged }) {
  const { pathname, searchParams } = address.use();
  if (total <= pageSize) return null;
  const to = (number: number) => href(pathname, { q: searchParams.get('q') ?? '', page: number });
  return (
    <nav class="more" aria-label="Pages">
      {page > 1 && (
        <a class="button" href={to(page - 1)}>
          Previous
        </a>
      )}
      <span class="quiet">
        {numberText((page - 1) * pageSize + 1)} to {numberText(Math.min(total, page * pageSize))} of {numberText(total)}
      </span>
      {page * pageSize < total && (
        <a class="button" href={to(page + 1)}>
          Next
        </a>
      )}
    </nav>
  );
}
