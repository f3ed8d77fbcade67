import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { tableFilter } from '../../../infra/sandbox/stand-ins/import/matchers.ts';
import { parseCredentials } from '../../../lib/kinds/import/credentials.ts';
import { compileFilter, parseRule } from '../../../lib/kinds/import/filter.ts';
import { redactor } from '../../../lib/kit/redact.ts';
import { validate } from '../../../lib/kinds/import/validate.ts';
import { IS_SOAK, SEED } from '../../harness/soak.ts';
import { precheck } from './dumps.ts';
import { resourceWith } from './fixtures.ts';

test.each([
  ['the default leaves out system databases', undefined, 'MySQL', 'user', false],
  ['the default takes the rest', undefined, 'shop', 'orders', true],
  ['the last match wins', ['shop.*', '!shop.o*', 'shop.orders'], 'shop', 'orders', true],
  ['an exclusion excludes', ['shop.*', '!shop.o*'], 'shop', 'orders', false],
  ['what no rule matches is out', ['!bank.*'], 'shop', 'orders', false],
  ['? is one character', ['sho?.orde?'], 'shop', 'orders', false],
  ['ranges match', ['shop.t[0-9a]'], 'shop', 't7', true],
  ['ranges can be negated', ['shop.t[!0-9]'], 'shop', 't7', false],
  ['expressions are not anchored', ['/ho/./^ord/'], 'shop', 'orders', true],
  ['expressions are in the syntax of Go', ['/\\A[[:alpha:]]+\\z/.*'], 'shop', 'orders', true],
  ['quotes make a star a star', ['shop."*"'], 'shop', 'orders', false],
  ['an escape makes a dot a dot', ['shop.a\\.b'], 'shop', 'a.b', true],
  ['comments and blanks are skipped', ['shop.*', '# !shop.*', ' '], 'shop', 'orders', true],
  ['a database stays while only some of its tables are out', ['*.*', '!shop.a'], 'shop', undefined, true],
])('filter: %s', (_reason, rules, db, table, passes) => {
  expect(compileFilter(rules)({ db, table }).passes).toBe(passes);
});

test('a filter tells case apart only when asked to', () => {
  expect(
    [false, true].map((caseSensitive) => compileFilter(['shop.*'], caseSensitive)({ db: 'Shop', table: 'a' }).passes),
  ).toEqual([true, false]);
});

test.each([
  ['shop', '<database>.<table>'],
  ['@/etc/rules', 'from a file'],
  ['a.b.c', 'more after the table'],
  ['my-db.*', 'stray "-"'],
  ['/(?=a)/.*', 'unsupported Perl syntax'],
  ['/(/.*', 'missing closing )'],
])('the rule %s is refused', (rule, message) => {
  expect(() => parseRule(rule)).toThrow(message);
});

const many = (count: number, rule) => Array.from({ length: count }, () => rule);

test.each([
  ['an expression that is never closed', { filter: [`/${'\\d'.repeat(200)}`] }, 'between a pair of /'],
  ['a quote that is never closed', { filter: [`"${'""'.repeat(200)}`] }, 'between a pair of "'],
  ['long repetitions', { filter: many(200, `/${'\\pL{1000}'.repeat(50)}/.*`) }, 'too large'],
  ['ranges whose case must be folded', { filter: many(200, `/${'[B-𞤀]'.repeat(80)}/.*`) }, 'too large'],
  ['many large file rules', { source: { files: many(100, { pattern: 'a{1000}', type: 'ignore' }) } }, 'too large'],
])('%s is refused at once', (_what, spec, message) => {
  const resource = resourceWith(spec);
  const started = process.cpuUsage();
  expect(validate(resource, {})).toMatchObject([{ message: expect.stringContaining(message) }]);
  expect(process.cpuUsage(started).user).toBeLessThan(2_000_000);
});

test('a pattern that would backtrack for ever matches at once, and the longest plain filter is accepted', () => {
  expect(compileFilter(['/^(a+)+$/.*'])({ db: `${'a'.repeat(63)}!`, table: 't' }).passes).toBe(false);
  expect(validate(resourceWith({ filter: many(200, `${'d'.repeat(60)}*.${'t'.repeat(60)}*`) }), {})).toEqual([]);
});

const FUZZ = { seed: SEED, numRuns: IS_SOAK ? 20_000 : 400 };
const madeOf = (units: string[], maxLength = 8) =>
  fc.string({ unit: fc.constantFrom(...units), minLength: 1, maxLength });
const SYNTAX = Array.from('aB1_$.*?[]!^-/\\"`~(){}|+#@ %&=\n\0é😀');

test('whatever the text, a parser gives a problem or a result, and never throws', async () => {
  const text = madeOf([...SYNTAX, '${1}', '$1', '(?P<a>', '\\d', '{2}', 'csv', 'endpoint=', 'region=']);
  await fc.assert(
    fc.property(text, text, (a, b) => {
      const specs = [
        { filter: [a, `${a}.${b}`] },
        { routes: [{ schemaPattern: a, tablePattern: b, targetSchema: 'x' }] },
        { source: { files: [{ pattern: a, schema: b, table: b, type: 'csv' }] } },
        { source: { exclude: [a] } },
        { source: { uri: `s3://dumps/${a}?${b}` } },
      ];
      for (const spec of specs) if (validate(resourceWith(spec), {}).length === 0) precheck([b, `${a}.${b}.csv`], spec);
      expect(parseCredentials('gs', { privateKey: a })).toBeUndefined();
      expect(redactor([`secret${a}`])(`${b}secret${a}`)).not.toContain('secret');
    }),
    { ...FUZZ, numRuns: FUZZ.numRuns / 4 },
  );
}, 600_000);

test("a filter that is accepted passes the same tables as the stand-in's", async () => {
  const pattern = madeOf(['a', 'B', '1', '*', '?', '[a-c]', '[!1]', '[^a]', '\\.', '\\-', '$', 'é'], 3);
  const name = fc.oneof(pattern, ...['/', '"', '`'].map((mark) => pattern.map((inner) => mark + inner + mark)));
  const rule = fc.tuple(fc.constantFrom('', '!'), name, name).map(([not, db, table]) => `${not}${db}.${table}`);
  const subject = madeOf(['a', 'b', 'B', '1', '.', '^', 'É'], 2);
  await fc.assert(
    fc.property(fc.array(rule, { maxLength: 3 }), subject, subject, fc.boolean(), (rules, db, table, caseSensitive) => {
      const filter = ['*.a*', ...rules];
      fc.pre(validate(resourceWith({ filter }), {}).length === 0);
      expect(compileFilter(filter, caseSensitive)({ db, table }).passes).toBe(
        tableFilter(filter, caseSensitive)(db, table),
      );
    }),
    FUZZ,
  );
}, 600_000);

test('of any listing that passes the precheck, the stand-in loads exactly the bytes that were counted', async () => {
  const path = fc
    .tuple(
      fc.constantFrom('', '', 'x/', 'v1.2/', 'old/'),
      fc.constantFrom('s1.', 's2.', 'S1.', 'mysql.'),
      fc.constantFrom('t', 'u', 't_1', 't%2E1', 't.00001'),
      fc.constantFrom(
        ...'.sql .1.CSV .00000.00001.sql .2.csv.gz .0.snappy.parquet /1/part-0-c.gz.parquet -schema.sql -schema.sql'.split(
          ' ',
        ),
        ...'-schema-triggers.sql .sql.md5 -schema-post.sql.gz .sql.bak'.split(' '),
      ),
    )
    .map((parts) => parts.join(''));
  const spec = fc.record({
    filter: fc.constantFrom(undefined, ['s1.*'], ['*.t', '*.u'], ['*.*', '!*.t']),
    routes: fc.constantFrom(
      undefined,
      [{ schemaPattern: 's[12]', tablePattern: 't*', targetSchema: 's1', targetTable: 'u' }],
      [{ schemaPattern: '~2$', targetSchema: 'all' }],
    ),
    source: fc.constantFrom({}, { exclude: ['old/'] }),
    caseSensitive: fc.boolean(),
  });
  await fc.assert(
    fc.property(fc.uniqueArray(path, { minLength: 1, maxLength: 6 }), spec, (paths, given) => {
      const checked = precheck(paths, given);
      fc.pre(!checked.refusal);
      expect(checked.loaded()).toEqual(checked.tables);
    }),
    FUZZ,
  );
}, 600_000);
