// No input may make one of our own regular expressions, or parsers, run away.
import { globSync, readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { analyse } from 'scslre';
import { parseAst } from 'vite';
import { expect, test } from 'vitest';
import { toJSONSchema } from 'zod';
import { openEnvelope } from '../../lib/api/envelope.ts';
import { parseQuantity, Quantity } from '../../lib/api/kubernetes.ts';
import { selectorOption } from '../../lib/cli/options.ts';
import { FileError, readDocuments, validateManifest } from '../../lib/client/index.ts';
import { kinds } from '../../lib/kinds/index.ts';
import { manifestSchema } from '../../lib/kit/manifest.ts';
import { SEED } from '../harness/soak.ts';

const collect = (node, pick): any[] =>
  typeof node === 'object' && node
    ? [pick(node) ?? [], ...Object.values(node).map((inner) => collect(inner, pick))].flat()
    : [];

const backtracks = ({ pattern: source, flags = '' }) => analyse({ source, flags }, {}).reports.length > 0;

test('the check for backtracking finds both the exponential and the quadratic kind', () => {
  expect(['^(a+)+$', '^\\d+\\.?\\d*$', '^a+b+$'].map((pattern) => backtracks({ pattern }))).toEqual([
    true,
    true,
    false,
  ]);
});

test('no regular expression of ours backtracks without bound', () => {
  const literals = globSync('lib/**/*.ts').flatMap((file) =>
    collect(parseAst(readFileSync(file, 'utf8'), { lang: 'ts' }), ({ regex }) => regex && { file, ...regex }),
  );
  // These include the ones that are put together from parts.
  const inSchemas = kinds.flatMap((kind) =>
    collect(toJSONSchema(manifestSchema(kind), { io: 'input', unrepresentable: 'any' }), ({ pattern }) =>
      typeof pattern === 'string' ? { file: kind.kind, pattern } : undefined,
    ),
  );
  const all = [...new Map([...inSchemas, ...literals].map((found) => [found.pattern, found])).values()];
  expect(all.length).toBeGreaterThan(100);
  expect(all.filter(backtracks).map(({ file, pattern }) => `${file}: ${pattern}`)).toEqual([]);
});

const textOf = (...pieces: string[]) => fc.string({ unit: fc.constantFrom(...pieces), maxLength: 30 });
function holds(arbitrary: fc.Arbitrary<string>, check: (text: string) => void) {
  return fc.assert(fc.property(arbitrary, check), { seed: SEED, numRuns: 500 });
}

test('any text is a list of documents or a FileError, and any document is valid or has problems', async () => {
  const pieces = [
    'kind: Import\n',
    'spec:',
    'metadata: ',
    '\n',
    '  ',
    '- ',
    '&a ',
    '*a',
    '<<: ',
    '{',
    '}',
    '[',
    ']',
    ': ',
    ', ',
    '? ',
  ];
  await holds(textOf(...pieces, '"', '0_', 'on', '!!set ', '---\n', '__proto__', '\u001B'), (text) => {
    try {
      for (const { value } of readDocuments(text, 'fuzz')) expect(Object.keys(validateManifest(value))).toHaveLength(1);
    } catch (error) {
      if (!(error instanceof FileError)) throw error;
    }
  });
});

test('any message body gets a digest, and a value or problems', async () => {
  const wrapped = fc.json().map((Message) => JSON.stringify({ Type: 'Notification', Message }));
  await holds(fc.oneof(fc.string(), fc.json(), wrapped), (body) => {
    expect(Object.keys(openEnvelope(body)).join()).toMatch(/^(value|problems),digest$/);
  });
});

test('a quantity that is accepted is a number', async () => {
  await holds(
    textOf('1', '0', '.', 'e', 'E', '-', '+', 'Ki', 'm', 'i').map((text) => text.slice(0, 6)),
    (text) => {
      expect(Number.isNaN(parseQuantity(text))).toBe(!Quantity.safeParse(text).success);
    },
  );
});

test('any text is a label selector or a usage error', async () => {
  await holds(textOf('a', 'in', 'notin', ' ', ',', '(', ')', '=', '!', '/'), (text) => {
    try {
      expect(selectorOption().parseArg!(text, undefined).matchExpressions).not.toHaveLength(0);
    } catch (error) {
      if (!String(error).includes('Give a label selector')) throw error;
    }
  });
});
