import { expect, test } from 'vitest';
import { fillPlaceholders } from '../../../lib/api/placeholders.ts';

const fill = (template) => fillPlaceholders(template, Date.parse('2030-03-31T22:30:05Z'), 'Europe/Berlin');

test.each([
  ['{{date}} {{yesterday}} {{time}}', '2030-04-01 2030-03-31 0030'],
  ['{{yesterday:yyyy/MM/dd}}', '2030/03/31'],
  ['dt={{ date:yyMMdd }}/{{date:M.d}}', 'dt=300401/4.1'],
  ['{{time:yyyy-MM-ddTHH:mm:ss}}', '2030-04-01T00:30:05'],
  ['{{ .Data.key }} {{- end }} \\{{ end }} $&', '{{ .Data.key }} {{- end }} {{ end }} $&'],
])('%s is filled in by the clock of the zone', (template, value) => {
  expect(fill(template)).toEqual({ value });
});

test('keys and lists are filled in too', () => {
  expect(fill({ 'on-{{date}}': [{ at: '{{time}}', count: 1 }] }).value).toEqual({
    'on-2030-04-01': [{ at: '0030', count: 1 }],
  });
});

test.each([
  ['{{yesteday}}', 'did you mean "yesterday"?'],
  ['{{constructor}}', 'unknown placeholder'],
  ['{{date:YYYY-MM-DD}}', 'a format is made of yyyy'],
  ['{{date:%Y}}', 'a format is made of'],
  ['{{date:}}', 'a format is made of'],
  ['{{date:yyyy-mm-dd}}', 'the month is MM'],
])('%s is refused at its field', (uri, cause) => {
  expect(fill({ spec: { uris: [uri] } }).problems).toEqual([
    { path: 'spec.uris[0]', message: expect.stringContaining(cause) },
  ]);
});
