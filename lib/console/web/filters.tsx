import { address, href } from './address.ts';

const FILTERS = [
  ['cluster:eu-1', 'On that cluster. Commas give a choice, as in cluster:eu-1,us-1.'],
  ['kind:import', 'Of that kind, by any name that the command line takes.'],
  ['namespace:shop', 'In that namespace.'],
  ['name:orders', 'With exactly that name.'],
  ['phase:failed', 'In that phase.'],
  ['label:team=shop', 'With that label. Without a value, any value will do.'],
  ['-is:ready', 'A minus turns any word into its opposite.'],
];

export const useSearch = (): string => address.use().searchParams.get('q') ?? '';

/** The present search, with this state in place of any other; or without it, if it has it. */
export function useStateLink(): (state: string) => { href: string; 'aria-current': boolean } {
  const { pathname } = address.use();
  const words = useSearch().split(/\s+/).filter(Boolean);
  return (state) => {
    const isOn = words.includes(`is:${state}`);
    const others = words.filter((word) => !word.startsWith('is:'));
    return {
      href: href(pathname, { q: [...others, ...(isOn ? [] : [`is:${state}`])].join(' ') }),
      'aria-current': isOn,
    };
  };
}

export function FilterHelp({ states }: { states: Record<string, string> }) {
  const entries = [...FILTERS, ...Object.entries(states).map(([state, meaning]) => [`is:${state}`, meaning])];
  return (
    <details class="help">
      <summary>How to filter</summary>
      <div class="card">
        <p>Every word must match. A plain word is looked for in names, labels, reasons and messages.</p>
        <dl>
          {entries.map(([example, meaning]) => (
            <div>
              <dt>
                <code>{example}</code>
              </dt>
              <dd>{meaning}</dd>
            </div>
          ))}
        </dl>
      </div>
    </details>
  );
}

export const NothingFound = ({ hints }: { hints: string[] }) => (
  <div class="empty">
    <p>Nothing matches.</p>
    {hints.map((hint) => (
      <p>{hint}</p>
    ))}
  </div>
);
