// A resource's manifests, and any two of them side by side.
import { diffArrays } from 'diff';
import { useMemo, useState } from 'preact/hooks';
import type { ResourceView, RevisionView } from '../shapes.ts';
import { href } from './address.ts';
import type { Propose } from './changes.tsx';
import { useAnswer } from './data.ts';
import { Badge, Card, Pending } from './parts.tsx';
import { When } from './time.tsx';

const CONTEXT_LINES = 4;
/** Past this, two manifests are shown as wholly different. */
const DIFF_MS = 1000;

interface Pair {
  left?: string;
  right?: string;
}

function pairsOf(before: string, after: string): Pair[] {
  const [left = [], right = []] = [before, after].map((text) => (text ? text.trimEnd().split('\n') : []));
  const zip = (a: string[], b: string[]) =>
    Array.from({ length: Math.max(a.length, b.length) }, (_, index) => ({ left: a[index], right: b[index] }));
  const parts = diffArrays(left, right, { timeout: DIFF_MS });
  if (!parts) return zip(left, right);
  return parts.flatMap(({ value, added, removed }, index) => {
    const [previous, next] = [parts[index - 1], parts[index + 1]];
    if (removed) return zip(value, next?.added ? next.value : []);
    if (added) return previous?.removed ? [] : zip([], value);
    return zip(value, value);
  });
}

export function Diff({ from, to }: { from: RevisionView | undefined; to: RevisionView }) {
  const [showsAll, setShowsAll] = useState(false);
  const pairs = useMemo(() => pairsOf(from?.yaml ?? '', to.yaml), [from?.yaml, to.yaml]);
  const differs = ({ left, right }: Pair) => left !== right;
  const isShown = pairs.map(
    (_, index) => showsAll || pairs.slice(Math.max(0, index - CONTEXT_LINES), index + CONTEXT_LINES + 1).some(differs),
  );
  return (
    <table class="diff">
      <thead>
        <tr>
          <th scope="col">{from ? `Generation ${from.generation}` : 'Nothing earlier is kept'}</th>
          <th scope="col">Generation {to.generation}</th>
        </tr>
      </thead>
      <tbody>
        {pairs.map((pair, index) => {
          const { left, right } = pair;
          if (isShown[index])
            return (
              <tr>
                <td>{differs(pair) && left !== undefined ? <del>{left}</del> : left}</td>
                <td>{differs(pair) && right !== undefined ? <ins>{right}</ins> : right}</td>
              </tr>
            );
          return (
            isShown[index - 1] !== false && (
              <tr>
                <td colSpan={2} class="fold">
                  <button type="button" onClick={() => setShowsAll(true)}>
                    Show the lines that are the same
                  </button>
                </td>
              </tr>
            )
          );
        })}
      </tbody>
    </table>
  );
}

export function Revisions(props: { resourceKey: string; view: ResourceView | null; propose?: Propose }) {
  const { resourceKey: key, view, propose } = props;
  const answer = useAnswer<RevisionView[]>(href('/revisions', { key }), {
    version: `${view?.uid} ${view?.generation} ${view?.sequence}`,
    repeats: () => false,
  });
  const [chosen, choose] = useState<{ from?: number; to?: number }>({});
  const all = answer.data;
  if (!all) return <Pending answer={answer} />;
  const [present] = all;
  if (!present) return <p class="empty">No manifest is kept under this name.</p>;
  const to = all.find(({ generation }) => generation === chosen.to) ?? present;
  const from = all.find(({ generation }) => generation === chosen.from) ?? all[all.indexOf(to) + 1];
  const picker = (side: 'from' | 'to', label: string, value: RevisionView | undefined) => (
    <label>
      {label}{' '}
      <select
        value={value?.generation}
        onChange={({ currentTarget }) =>
          choose({ from: from?.generation, to: to.generation, [side]: Number(currentTarget.value) })
        }
      >
        {all.map(({ generation }) => (
          <option value={generation}>{generation}</option>
        ))}
      </select>
    </label>
  );
  const pickers = (
    <span class="controls">
      {picker('from', 'From', from)}
      {picker('to', 'To', to)}
    </span>
  );
  return (
    <>
      <Card title="What changed" aside={all.length > 1 && pickers}>
        <Diff from={from} to={to} />
      </Card>
      <Card title="Revisions">
        <ol class="revisions">
          {all.map((revision) => {
            const { generation, time, command, wasReady, rolledBackTo } = revision;
            return (
              <li key={generation}>
                <button aria-pressed={revision === to} onClick={() => choose({ to: generation })}>
                  Generation {generation}
                </button>
                <Badge tone={wasReady ? 'ready' : 'idle'}>{wasReady ? 'Was ready' : 'Never ready'}</Badge>
                <When time={time} />
                <span class="quiet grows">
                  {rolledBackTo && `back to ${rolledBackTo}, `}by {command.sender}
                </span>
                {propose && revision !== present && (
                  <button onClick={() => propose('rollback', { present, target: revision })}>
                    Roll back to {generation}
                  </button>
                )}
              </li>
            );
          })}
        </ol>
      </Card>
    </>
  );
}
