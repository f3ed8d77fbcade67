import Table from 'cli-table3';
import { stringify } from 'yaml';
import type { ResourceRef } from '../api/resource.ts';
import type { Section } from '../kit/kind.ts';
import { fillTemplate, JSONPATH } from './jsonpath.ts';

const BORDERS =
  'top top-mid top-left top-right bottom bottom-mid bottom-left bottom-right left left-mid mid mid-mid right right-mid';
const PLAIN = { ...Object.fromEntries(BORDERS.split(' ').map((part) => [part, ''])), middle: '   ' };

/** Text from pods and users must not steer the terminal. */
export const printable = (value: string | number | undefined): string =>
  String(value ?? '').replaceAll(/\p{Cc}+/gu, ' ');

export const printableLines = (text: string): string => text.split('\n').map(printable).join('\n');

/** Quoted as YAML 1.1 needs, since that is what kubectl and Lullplane read. */
export const formatYaml = (value: unknown): string =>
  stringify(value, { aliasDuplicateObjects: false, compat: 'yaml-1.1', lineWidth: 0 }).trimEnd();

export function formatTable(headers: string[], rows: Section['rows']): string {
  const table = new Table({
    head: headers,
    chars: PLAIN,
    style: { head: [], border: [], 'padding-left': 0, 'padding-right': 0 },
  });
  table.push(...rows.map((row) => row.map(printable)));
  return table.toString().replaceAll(/(?<! ) +$/gm, '');
}

/** Prints `value` if `-o json`, `yaml` or `jsonpath` asks for it, and says whether it did. */
export function printData(value: unknown, output: string | undefined): boolean {
  if (output?.startsWith(JSONPATH)) {
    process.stdout.write(fillTemplate(output.slice(JSONPATH.length), value));
    return true;
  }
  if (output === 'json') console.log(JSON.stringify(value, undefined, 2));
  if (output === 'yaml') console.log(formatYaml(value));
  return output === 'json' || output === 'yaml';
}

export const shortName = ({ kind, name }: Pick<ResourceRef, 'kind' | 'name'>): string =>
  `${kind.toLowerCase()}/${name}`;

export const indent = (text: string): string => text.replaceAll(/^(?=.)/gm, '  ');
