import { expect, test } from 'vitest';
import { compileFilter, parseRule } from '../../../lib/kinds/import/filter.ts';
import { narrowedFilter, reopened } from '../../../lib/kinds/import/ledger.ts';
import { routerFor, tableKey } from '../../../lib/kinds/import/routing.ts';
import { Survey } from '../../../lib/kinds/import/survey.ts';
import { hasSamples, sampleText } from '../../harness/samples.ts';

test.skipIf(!hasSamples)('files are routed as the old and the new Lightning route them', () => {
  for (const { path, old, new: current } of JSON.parse(sampleText('lightning/file-routing.json'))) {
    expect({ ...routerFor('5.3.0')(path), problem: undefined }, path).toEqual(old);
    expect({ ...routerFor('8.5.3')(path), problem: undefined }, path).toEqual(current);
  }
});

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
  ['quotes make a star a star', ['shop."*"'], 'shop', 'orders', false],
  ['an escape makes a dot a dot', ['shop.a\\.b'], 'shop', 'a.b', true],
  ['comments and blanks are skipped', ['shop.*', '# !shop.*', ' '], 'shop', 'orders', true],
  ['a database stays while only some of its tables are out', ['*.*', '!shop.a'], 'shop', undefined, true],
])('filter: %s', (_reason, rules, db, table, passes) => {
  expect(compileFilter(rules)(db, table)).toBe(passes);
});

test('a filter tells case apart only when asked to', () => {
  expect([false, true].map((caseSensitive) => compileFilter(['shop.*'], caseSensitive)('Shop', 'a'))).toEqual([
    true,
    false,
  ]);
});

test.each([
  ['shop', '<database>.<table>'],
  ['@/etc/rules', 'from a file'],
  ['a.b.c', 'more after the table'],
  ['my-db.*', 'stray "-"'],
  ['/(?=a)/.*', 'look-around'],
  ['/(/.*', 'Invalid regular expression'],
])('the rule %s is refused', (rule, message) => {
  expect(() => parseRule(rule)).toThrow(message);
});

test.each([1, 3])('with %i of four tables done, the narrowed filter passes exactly the others', (doneCount) => {
  const names = ['a`b', '*', 'c.d\n', '$(e)"'];
  const ledger = names.map(
    (name, index) =>
      ({ key: tableKey('shop', name), bytes: 1, state: index < doneCount ? 'done' : 'partial' }) as const,
  );
  const passes = compileFilter(narrowedFilter(['shop.*'], ledger));
  expect(names.filter((name) => passes('shop', name))).toEqual(names.slice(doneCount));
});

test('a new listing keeps what earlier attempts did to each table', () => {
  const earlier = [
    { key: 'a', bytes: 1, state: 'done' },
    { key: 'b', bytes: 1, state: 'partial' },
    { key: 'gone', bytes: 1, state: 'pending' },
  ] as const;
  expect(
    reopened(
      [...earlier],
      [
        { key: 'c', bytes: 3 },
        { key: 'b', bytes: 2 },
      ],
    ),
  ).toEqual([earlier[0], { key: 'b', bytes: 2, state: 'partial' }, { key: 'c', bytes: 3, state: 'pending' }]);
});

function refusalOf(paths: string[], { version = '8.5.3', filter = undefined as string[] | undefined } = {}) {
  const survey = new Survey({ filter }, version);
  return paths.map((path) => survey.add(path, 10)).find(Boolean) ?? survey.verdict('s3://d/');
}

test.each([
  ['only folders', ['', 'a/'], {}, 'holds no files'],
  [
    'definitions beside misnamed data',
    ['metadata', 'shop.orders-schema.sql', 'orders.sql'],
    {},
    'orders.sql is ignored: name it <db>.<table>.sql',
  ],
  [
    'compressed files and an old Lightning',
    ['shop.a.csv.gz'],
    { version: '5.3.0' },
    'compressed files need Lightning v6.5.0',
  ],
  ['a filter that matches nothing', ['shop.a.csv'], { filter: ['bank.*'] }, 'the filter excludes 1 file'],
  ['an unknown suffix', ['shop.a.csv', 'shop.a.csv.tmp'], {}, 'shop.a.csv.tmp ends in .tmp'],
  ['two dumps under one prefix', ['1/shop.a-schema.sql', '2/shop.a-schema.sql'], {}, 'defines shop.a a second time'],
  ['a view without its table', ['shop.a.csv', 'shop.v-schema-view.sql'], {}, 'the view shop.v has no'],
  ['a name that TiDB cannot hold', [`shop.${'x'.repeat(65)}.csv`], {}, 'over 64 characters'],
])('a source with %s is refused', (_what, paths, options, cause) => {
  expect(refusalOf(paths, options)?.cause).toContain(cause);
});

test('a dump of definitions alone is accepted', () => {
  expect(refusalOf(['metadata', 'shop.a-schema.sql', 'shop.a-schema-trigger.sql'])).toBeUndefined();
});

test('a survey that is stored and taken up again counts as one that is not', () => {
  const paths = ['shop.a.1.csv.gz', 'notes', 'shop.a.2.csv', 'b.csv', 'shop.b.parquet'];
  const first = new Survey({}, '8.5.3');
  for (const path of paths.slice(0, 2)) first.add(path, 10);
  const second = new Survey({}, '8.5.3', first.totals, JSON.parse(JSON.stringify(first.entries)));
  for (const path of paths.slice(2)) second.add(path, 10);
  expect(second.totals).toMatchObject({
    tables: 2,
    files: 3,
    bytes: 30,
    expandedBytes: 90,
    ignored: ['b.csv', 'notes'],
  });
});
