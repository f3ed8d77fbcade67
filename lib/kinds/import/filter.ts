// TiDB's table filter: `db.table` rules with wildcards, quotes and /regular expressions/.

export const DEFAULT_FILTER = [
  '*.*',
  ...['mysql', 'sys', 'INFORMATION_SCHEMA', 'PERFORMANCE_SCHEMA', 'METRICS_SCHEMA', 'INSPECTION_SCHEMA'].map(
    (database) => `!${database}.*`,
  ),
];

interface Rule {
  includes: boolean;
  database: RegExp;
  table: RegExp;
}

const QUOTED = /^(?:"((?:""|[^"])+)"|`((?:``|[^`])+)`)/;
const REGULAR = /^\/((?:\\.|[^/])+)\//;
const WILDCARD_PART = /^(?:\\[^0-9a-zA-Z]|\[!?(?:\\[^0-9a-zA-Z]|[^\\\]])+\]|[\w$*?]|\P{ASCII})/u;
/** Lightning's regular expressions have no look-around and no back-references. */
const NOT_IN_RE2 = /^(?:\\.|[^\\])*?(?:\(\?<?[=!]|\\[1-9])/s;

const literal = (text: string) => text.replaceAll(/[^\w]/gu, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`);

/** Nothing for a blank line or a comment. Throws what is wrong with a rule. */
export function parseRule(line: string, caseSensitive = false): Rule | undefined {
  const rule = line.replaceAll(/^[ \t]+|[ \t]+$/g, '');
  if (rule === '' || rule.startsWith('#')) return undefined;
  if (rule.startsWith('@')) throw new Error('rules cannot be read from a file');
  const includes = !rule.startsWith('!');
  const flags = caseSensitive ? '' : 'i';
  const [database, rest] = parsePattern(rule.slice(includes ? 0 : 1), flags);
  if (!rest.startsWith('.')) throw new Error('must be <database>.<table>, such as shop.*');
  const [table, stray] = parsePattern(rest.slice(1), flags);
  if (stray) throw new Error('has more after the table; quote a name that contains a dot');
  return { includes, database, table };
}

/** Without a table, tells whether any of the database may pass. */
export function compileFilter(
  lines: readonly string[] = DEFAULT_FILTER,
  caseSensitive = false,
): (database: string, table?: string) => boolean {
  const rules = lines.flatMap((line) => parseRule(line, caseSensitive) ?? []);
  return (database, table) =>
    rules.findLast(
      (rule) =>
        rule.database.test(database) &&
        (table === undefined ? rule.includes || rule.table.source === '^.*$' : rule.table.test(table)),
    )?.includes ?? false;
}

function parsePattern(text: string, flags: string): [pattern: RegExp, rest: string] {
  const [quoted, inQuotes, inBackticks] = QUOTED.exec(text) ?? [];
  if (quoted) {
    const name = inQuotes?.replaceAll('""', '"') ?? inBackticks?.replaceAll('``', '`') ?? '';
    return [new RegExp(`^${literal(name)}$`, `${flags}u`), text.slice(quoted.length)];
  }
  const [slashed, expression = ''] = REGULAR.exec(text) ?? [];
  if (slashed) return [regularExpression(expression, flags), text.slice(slashed.length)];

  let [source, rest] = ['', text];
  while (rest && !rest.startsWith('.')) {
    const [part] = WILDCARD_PART.exec(rest) ?? [];
    if (!part) throw new Error(`has a stray ${JSON.stringify(rest[0])}; escape it with \\ or quote the name`);
    source += wildcardSource(part);
    rest = rest.slice(part.length);
  }
  if (!source) throw new Error('must be <database>.<table>, such as shop.*');
  return [new RegExp(`^${source}$`, `${flags}su`), rest];
}

function wildcardSource(part: string): string {
  if (part === '*') return '.*';
  if (part === '?') return '.';
  if (!part.startsWith('[')) return literal(part.replace(/^\\/, ''));
  const members = part
    .replaceAll(/^\[!?|\]$/g, '')
    .replaceAll(/\\?(.)/gsu, (whole, char: string) => (whole === '-' ? '-' : literal(char)));
  return `[${part[1] === '!' ? '^' : ''}${members}]`;
}

function regularExpression(expression: string, flags: string): RegExp {
  if (NOT_IN_RE2.test(expression)) throw new Error('has a look-around or back-reference, which Lightning rejects');
  if (/\[\[:|\\[AzQ]/.test(expression))
    throw new Error('has [[:class:]], \\A, \\z or \\Q, which the precheck cannot follow');
  const source = expression.replace(/^\(\?i\)/, '');
  return new RegExp(source, (source === expression ? flags : 'i') + (/\\p\{/i.test(source) ? 'u' : ''));
}
