// Reads YAML and JSON files as people save them, and remembers where each field stands.
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import {
  type Document,
  isMap,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  parseAllDocuments,
  type ScalarTag,
  type Tags,
  visit,
} from 'yaml';
import { isRecord, messageOf } from '../api/values.ts';

export interface SourceDocument {
  value: unknown;
  /** `file:line` of a field path such as `spec.images[2]`, or of its nearest parent that is written down. */
  locate(path: string): string;
}

/** A file that cannot be read. The message starts with its name and line. */
export class FileError extends Error {
  override name = 'FileError';
}

export const MAX_FILE_BYTES = 8 * 1024 * 1024;
/** Aliases, weighted by what each expands to. */
const MAX_ALIAS_COUNT = 10_000;

const plain = (type: string, test: RegExp, resolve: (text: string) => unknown): ScalarTag => ({
  tag: `tag:yaml.org,2002:${type}`,
  default: true,
  test,
  resolve,
});
const signed = (text: string, read: (digits: string) => number) =>
  (text.startsWith('-') ? -1 : 1) * read(text.replaceAll(/^[-+]|_/g, ''));

/** What kubectl takes from YAML 1.1. It leaves dates and `1:30` as text, which the library's 1.1 would not. */
const AS_KUBECTL = [
  plain('bool', /^(?:[yY]|yes|Yes|YES|on|On|ON)$/, () => true),
  plain('bool', /^(?:[nN]|no|No|NO|off|Off|OFF)$/, () => false),
  plain('int', /^[-+]?0[0-7_]+$/, (text) => signed(text, (digits) => Number.parseInt(digits, 8))),
  plain('int', /^[-+]?0(?:b_*[01][01_]*|x_*[\da-fA-F][\da-fA-F_]*)$/, (text) => signed(text, Number)),
  plain('float', /^[-+]?\d[\d_]*(?:\.[\d_]*)?(?:[eE][-+]?\d+)?$/, (text) => signed(text, Number)),
];
const YAML = {
  merge: true,
  prettyErrors: false,
  logLevel: 'error',
  // The library compares each key with every earlier one.
  uniqueKeys: false,
  customTags: (tags: Tags) => [...AS_KUBECTL, ...tags],
} as const;

/** Every non-empty document. A `List`, or a bare array, stands for its items. */
export function readDocuments(content: Uint8Array | string, file: string): SourceDocument[] {
  if (content.length > MAX_FILE_BYTES) throw new FileError(`${file}: is over the limit of ${MAX_FILE_BYTES} bytes`);
  const lineCounter = new LineCounter();
  const at = (offset = 0) => `${file}:${lineCounter.linePos(offset).line}`;
  const text = (typeof content === 'string' ? content : decode(content, file))
    .replaceAll(/^\uFEFF/gm, '')
    .replaceAll(/\r\n?/g, '\n');
  // YAML forbids it, but the library lets it through.
  if (text.includes('\0')) throw new FileError(`${file}: not valid YAML or JSON: it holds NUL; save the file as UTF-8`);

  return [...parseAllDocuments(text, { ...YAML, lineCounter })].flatMap((document) => {
    const [error] = document.errors;
    if (error) throw new FileError(`${at(error.pos[0])}: not valid YAML or JSON: ${error.message}`);
    settleKeys(document, at);
    const sourceOf = (value: unknown, base: string[]): SourceDocument[] => {
      if (value === null || value === undefined) return [];
      if (Array.isArray(value)) return value.flatMap((item, index) => sourceOf(item, [...base, String(index)]));
      if (isRecord(value) && String(value.kind).endsWith('List') && Array.isArray(value.items))
        return sourceOf(value.items, [...base, 'items']);
      return [{ value, locate: (path) => at(offsetOf(document, [...base, ...segmentsOf(path)])) }];
    };
    return sourceOf(valueOf(document, at(document.contents?.range[0])), []);
  });
}

/** Refuses a key that is repeated. A key such as `on` stays its own name, where kubectl would make it "true". */
function settleKeys(document: Document, at: (offset?: number) => string): void {
  visit(document, {
    Map(_, { items }) {
      const seen = new Set<string>();
      for (const key of items.map((pair) => pair.key).filter((each) => isScalar(each))) {
        if (typeof key.value === 'symbol') continue;
        if (typeof key.value === 'boolean') key.value = key.source;
        if (seen.has(String(key.value)))
          throw new FileError(`${at(key.range?.[0])}: not valid YAML or JSON: Map keys must be unique`);
        seen.add(String(key.value));
      }
    },
  });
}

function valueOf(document: Document, where: string): unknown {
  try {
    // Through JSON, which refuses an alias to its own parent.
    return JSON.parse(JSON.stringify(document.toJS({ maxAliasCount: MAX_ALIAS_COUNT }) ?? null));
  } catch (error) {
    const cause = messageOf(error);
    throw new FileError(
      `${where}: ${/alias count|circular|string length/i.test(cause) ? 'its aliases expand to too much' : cause}`,
    );
  }
}

/** PowerShell's `>` writes UTF-16, with a byte-order mark. */
function decode(bytes: Uint8Array, file: string): string {
  const encoding = getBOMEncoding(bytes) ?? 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new FileError(`${file}: not valid ${encoding.toUpperCase()}; save the file as UTF-8`);
  }
}

const segmentsOf = (path: string): string[] =>
  [...path.matchAll(/\["((?:[^"\\]|\\.)*)"\]|([^.[\]]+)/g)].map(([, quoted, plain]) => quoted ?? plain ?? '');

function offsetOf(document: Document, path: string[]): number | undefined {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0];
  for (const segment of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === segment) : undefined;
    const item = isSeq(node) ? node.items[Number(segment)] : undefined;
    const found = (pair?.key ?? item) as Node | undefined;
    if (!found) break;
    offset = found.range?.[0] ?? offset;
    node = pair ? pair.value : item;
  }
  return offset;
}
