// kubectl's JSONPath templates: text, with expressions, quoted strings and ranges in braces.
import { InvalidArgumentError } from 'commander';
import { type JsonValue, query } from 'jsonpath-rfc9535';

export const JSONPATH = 'jsonpath=';

type Part = string | { path: string; isFromRoot: boolean; body?: Part[] };

const QUOTED = String.raw`"(?:[^"\\]|\\.)*"|'[^']*'`;
const TOKEN = new RegExp(String.raw`[^{]+|\{((?:${QUOTED}|[^}"'])*)\}|\{`, 'g');
/** Strings and compared numbers are passed over. */
const NAME = new RegExp(String.raw`${QUOTED}|[<>=]\s*-?[\d.]+|(\.\.?)((?:\\.|[\w/-])+)`, 'g');

/** kubectl leaves out the `$`, and allows `-`, `/` and `\.` in a dotted name. */
function standardPath(expression: string): string {
  const rest = expression
    .replace(/^[$@]/, '')
    .replace(/^\.$/, '')
    .replace(/^(?=\w)/, '.');
  const bracketed = rest.replaceAll(NAME, (all, dots?: string, name?: string) =>
    name ? `${dots === '..' ? dots : ''}[${JSON.stringify(name.replaceAll(/\\(.)/g, '$1'))}]` : all,
  );
  return `$${bracketed}`;
}

function partOf(expression: string): Part {
  try {
    if (expression.startsWith('"')) return String(JSON.parse(expression));
    if (/^'.*'$/.test(expression)) return String(JSON.parse(`"${expression.slice(1, -1).replaceAll('"', '\\"')}"`));
    const path = standardPath(expression);
    query({}, path);
    return { path, isFromRoot: expression.startsWith('$') };
  } catch {
    throw new InvalidArgumentError(`{${expression}} is not JSONPath, such as {.status.phase}.`);
  }
}

export function parseTemplate(template: string): Part[] {
  const open: Part[][] = [[]];
  for (const [text, inner] of template.matchAll(TOKEN)) {
    if (text === '{') throw new InvalidArgumentError('A { or a quote is not closed.');
    const expression = inner?.trim();
    if (expression === 'end') {
      open.pop();
      if (open.length === 0) throw new InvalidArgumentError('An {end} has no {range}.');
      continue;
    }
    const part = expression === undefined ? text : partOf(expression.replace(/^range\s+/, ''));
    open.at(-1)?.push(part);
    if (typeof part !== 'string' && /^range\s/.test(expression ?? '')) open.push((part.body = []));
  }
  if (open.length > 1) throw new InvalidArgumentError('A {range} has no {end}.');
  if (!template.includes('{'))
    throw new InvalidArgumentError('Put the path in braces, as in jsonpath={.status.phase}.');
  return open[0] ?? [];
}

export function fillTemplate(template: string, value: unknown): string {
  const root = JSON.parse(JSON.stringify(value ?? null)) as JsonValue;
  const fill = (parts: Part[], current: JsonValue): string =>
    parts
      .map((part) => {
        if (typeof part === 'string') return part;
        const { path, isFromRoot, body } = part;
        const found = query(isFromRoot ? root : current, path);
        if (body) return found.map((each) => fill(body, each)).join('');
        return found.map((each) => (typeof each === 'string' ? each : JSON.stringify(each))).join(' ');
      })
      .join('');
  return fill(parseTemplate(template), root);
}
