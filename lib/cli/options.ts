// Flags and arguments that several commands share.
import { type Command, InvalidArgumentError, Option } from 'commander';
import milliseconds from 'parse-duration';
import { LabelSelector } from '../api/kubernetes.ts';
import { unknownName } from '../api/problems.ts';
import { Lullplane } from '../client/client.ts';
import { LullplaneError } from '../client/errors.ts';
import type { Target } from '../client/types.ts';
import { kinds as builtInKinds } from '../kinds/index.ts';
import { findKind, type KindDefinition } from '../kit/kind.ts';
import { UsageError } from './errors.ts';
import { JSONPATH, parseTemplate } from './jsonpath.ts';

export interface Flags {
  stack?: string;
  cluster?: string;
  namespace?: string;
  output?: string;
  /** Milliseconds. */
  timeout?: number;
  id?: string;
}

export type LoadKinds = () => Promise<readonly KindDefinition[]>;

let loadKinds: LoadKinds = async () => builtInKinds;
let loaded: ReturnType<LoadKinds> | undefined;

export function useKinds(load: LoadKinds): void {
  [loadKinds, loaded] = [load, undefined];
}

/** The kinds whose code is at hand: the config's, or else the built-in ones. Cluster is the first. */
export const localKinds = (): ReturnType<LoadKinds> => (loaded ??= loadKinds());

export async function connect({ stack, cluster }: Flags): Promise<Lullplane> {
  const client = await Lullplane.connect({ stack, cluster, kinds: (await localKinds()) as never[] });
  if (!client.kinds.catalog)
    throw new LullplaneError(
      `stack ${client.stack} shows no catalog of its kinds. Upgrade it first, with "lullplane deploy"; one that was deployed from its template needs a minute. Reading the catalog takes the stack's producer, reader or admin policy`,
    );
  return client;
}

/** Calls `run` with the command's arguments, and its flags together with the global ones. */
export function onRun<F extends object = object>(
  command: Command,
  run: (args: string[], flags: Flags & F) => Promise<void>,
): void {
  command.action(() => run(command.args, command.optsWithGlobals()));
}

export function outputOption(...more: string[]): Option {
  const formats = ['json', 'yaml', ...more, `${JSONPATH}TEMPLATE`];
  return new Option('-o, --output <format>', 'output format').choices(formats).argParser((format) => {
    if (!format.startsWith(JSONPATH) && !formats.includes(format))
      throw new InvalidArgumentError(`Give one of ${formats.join(', ')}.`);
    // Before any command is sent.
    if (format.startsWith(JSONPATH)) parseTemplate(format.slice(JSONPATH.length));
    return format;
  });
}

export const dryRunOption = () =>
  new Option('--dry-run', 'make every check, say what would happen, and change nothing').conflicts('wait');

export const selectorOption = () => new Option('-l, --selector <labels>', 'such as team=shop').argParser(parseSelector);

export const fileOption = () =>
  new Option(
    '-f, --filename <path>',
    'a manifest file, a directory of them, or - for standard input; repeatable',
  ).argParser((path, earlier: string[] | undefined) => [...(earlier ?? []), path]);

export const recursiveOption = () => new Option('-R, --recursive', 'read directories recursively');

export const timeoutOption = (fallback: string) =>
  new Option('--timeout <duration>', 'how long to wait, such as 90s, 5m or 1h30m')
    .argParser(parseDuration)
    .default(parseDuration(fallback), fallback);

export const idOption = () => new Option('--id <id>', "the command's id, so that running this again changes nothing");

/** `--id` for one of several commands. */
export const idAmong = ({ id }: Flags, index: number, all: unknown[]): string | undefined =>
  id && all.length > 1 ? `${id}-${index + 1}` : id;

/** In milliseconds. The library would take "90" for 90 ms, and pass over words that it does not know. */
export function parseDuration(text: string): number {
  if (!/^(0|(\d+(\.\d+)?(ms|s|m|h|d))+)$/.test(text))
    throw new InvalidArgumentError('Give a duration with its unit, such as 90s, 5m or 1h30m.');
  return milliseconds(text) ?? 0;
}

/** A shell variable that is not set must not widen a command, or aim it elsewhere. */
export function parseName(text: string): string {
  if (text === '') throw new InvalidArgumentError('Give a name, or leave the flag out.');
  return text;
}

export function parseCount(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Give a whole number.');
  return Number(text);
}

export const parseList = (text: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...text.split(',').filter(Boolean),
];

export function kindNamed<K extends Pick<KindDefinition, 'kind' | 'aliases'>>(kinds: readonly K[], name: string): K {
  const kind = findKind(kinds, name);
  if (!kind)
    throw new UsageError(
      unknownName(
        'kind',
        name,
        kinds.map((known) => known.kind),
      ),
    );
  return kind;
}

/** Reads `KIND NAME` or `KIND/NAME` off the front of the arguments. At most `more` may follow. */
export function splitTarget(
  [first = '', ...others]: string[],
  more = 0,
): { kind: string; name?: string; rest: string[] } {
  const parts = first.split('/');
  if (parts.length > 2) throw new UsageError(`"${first}" is not KIND/NAME; give a namespace with -n`);
  const [kind = '', name, ...rest] = [...parts, ...others];
  if (rest.length > more) throw new UsageError(`unexpected "${rest[more]}": this command takes one resource`);
  return { kind, name, rest };
}

/** The kind stays as it was typed: only a client knows the stack's, and `client.resolve` gives its name. */
export function targetOf(args: string[], { namespace }: Flags, more = 0): Target & { rest: string[] } {
  const { kind, name, rest } = splitTarget(args, more);
  if (!name) throw new UsageError(`name the ${kind}; "lullplane get ${kind}" lists them`);
  return { kind, namespace, name, rest };
}

/** `KIND NAME...`, or `KIND/NAME...` as `get -o name` prints them. */
export function targetsOf(args: string[], flags: Flags): Target[] {
  if (args.every((arg) => arg.includes('/'))) return args.map((arg) => targetOf([arg], flags));
  if (args.some((arg) => arg.includes('/'))) throw new UsageError('give either KIND NAME... or KIND/NAME...');
  const first = targetOf(args, flags, Infinity);
  return [first.name, ...first.rest].map((name) => ({ ...first, name }));
}

/** kubectl's syntax: `a=b`, `a!=b`, `a`, `!a`, `a in (b,c)` and `a notin (b,c)`, separated by commas. Several must all hold. */
function parseSelector(text: string, earlier: LabelSelector | undefined): LabelSelector {
  const matchExpressions = text.split(/,(?![^(]{0,4000}\))/).map((term) => {
    const [, not, key, operator, values] =
      /^(!?)([^\s=!(]+)(?:\s*(==?|!=|\bin(?=\s*\()|\bnotin(?=\s*\())(?:\s*\()?([^()]*)\)?)?$/.exec(term.trim()) ?? [];
    if (!operator) return { key, operator: not ? 'DoesNotExist' : 'Exists' };
    // "!a=b" must not be taken for "a=b".
    if (not) return undefined;
    return {
      key,
      operator: operator === '!=' || operator === 'notin' ? 'NotIn' : 'In',
      values: values?.split(',').map((value) => value.trim()),
    };
  });
  const { data } = LabelSelector.safeParse({
    matchExpressions: [...(earlier?.matchExpressions ?? []), ...matchExpressions],
  });
  if (!data) throw new InvalidArgumentError('Give a label selector, such as team=shop,tier!=web.');
  return data;
}
