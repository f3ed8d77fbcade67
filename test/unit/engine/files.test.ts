import { expect, test } from 'vitest';
import { readDocuments, validateManifest } from '../../../lib/client/index.ts';

const CLEAN = `apiVersion: apps.kruise.io/v1beta1
kind: ImageListPullJob
metadata:
  name: warm
  labels:
    team: shop
spec:
  images:
    - nginx
    - redis
  parallelism: 2
  selector:
    matchLabels:
      team: shop
`;
const { value: WANTED } = validateManifest(readDocuments(CLEAN, 'clean')[0].value);
const asJson = JSON.stringify(readDocuments(CLEAN, 'clean')[0].value, undefined, '\t');
const asItem = `- ${CLEAN.replaceAll('\n', '\n  ')}`;

const read = (content) => readDocuments(Buffer.from(content), 'job.yaml').map(({ value }) => validateManifest(value));

test.each([
  ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['a byte-order mark', `\uFEFF${CLEAN}`],
  ['UTF-16 from PowerShell', Buffer.from(`\uFEFF${CLEAN.replaceAll('\n', '\r\n')}`, 'utf16le')],
  ['big-endian UTF-16', Buffer.from(`\uFEFF${CLEAN}`, 'utf16le').swap16()],
  ['empty documents and comments', `---\n# nothing\n---\n${CLEAN.replace('redis', 'redis # cache')}---\n\n`],
  ['anchors and merges', CLEAN.replace('labels:', 'labels: &team').replace('      team: shop', '      <<: *team')],
  ['JSON with tabs', asJson],
  ['a JSON array', `[${asJson}]`],
  ['a List', `apiVersion: v1\nkind: List\nitems:\n${asItem}`],
  ['a quoted number', CLEAN.replace('parallelism: 2', 'parallelism: "2"')],
  ['empty fields', `${CLEAN}  pullSecrets:\n`],
  [
    'the output of kubectl get',
    `${CLEAN.replace(
      '  name: warm',
      `  name: warm
  namespace: default
  uid: 5c1f
  resourceVersion: "81"
  generation: 4
  creationTimestamp: "2026-01-05T10:00:00Z"
  finalizers: [example.com/guard]
  managedFields: [{manager: kubectl, fieldsV1: {"f:spec": {}}}]
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: "{}"`,
    )}status: {desired: 2}\n`,
  ],
])('a manifest saved with %s reads as the clean one', (_form, content) => {
  expect(WANTED).toMatchObject({ spec: { parallelism: 2 } });
  expect(read(content)).toEqual([{ value: WANTED }]);
});

test('a file mode with a leading zero is octal, as it is for kubectl', () => {
  expect(readDocuments('modes: [0400, 0644, 0o400, 400, 0, "0400"]', 'modes')[0].value).toEqual({
    modes: [256, 420, 256, 400, 0, '0400'],
  });
});

test('plain values are read as kubectl reads them, but a key keeps its name', () => {
  const text = '{on: [yes, Off, n, "no", 1_000, -0x1_F, 0b11, 1_0.5, 1e3, 1:30, 2030-01-01, 1.2.3, 0_x], y: 1}';
  expect(readDocuments(text, 'values')[0].value).toEqual({
    on: [true, false, false, 'no', 1000, -31, 3, 10.5, 1000, '1:30', '2030-01-01', '1.2.3', '0_x'],
    y: 1,
  });
});

test('a map of 50,000 keys is refused at once for its size', () => {
  const started = process.cpuUsage();
  const keys = Array.from({ length: 50_000 }, (_, index) => `  key${index}: 1\n`).join('');
  expect(read(CLEAN + keys)).toEqual([{ problems: [{ path: '', message: expect.stringContaining('the limit is') }] }]);
  expect(process.cpuUsage(started).user / 1e6).toBeLessThan(8);
});

test('half a Unicode character is refused with its path', () => {
  expect(read(CLEAN.replace('- redis', '- "a\\ud83d"'))[0].problems).toMatchObject([{ path: 'spec.images[1]' }]);
});

test('several documents give several manifests, also from files joined with their byte-order marks', () => {
  expect(read(`\uFEFF${CLEAN}\uFEFF---\n${CLEAN}`)).toEqual([{ value: WANTED }, { value: WANTED }]);
});

test.each([
  [
    'a misspelt field',
    `# one\n---\n${CLEAN.replace('matchLabels', 'matchLables')}`,
    'job.yaml:15 spec.selector.matchLables unknown field "matchLables"; did you mean "matchLabels"?',
  ],
  [
    'a bad list entry',
    CLEAN.replace('- redis', '- docker.io/library/nginx:latest'),
    'job.yaml:10 spec.images[1] is the same image as images[0]',
  ],
  ['a missing field', CLEAN.replace(/ {2}images:.*redis\n/s, ''), 'job.yaml:7 spec.images is required'],
  [
    'an unquoted label',
    CLEAN.replace('team: shop', 'example.com/build: 12'),
    'job.yaml:6 metadata.labels["example.com/build"] must be a string, not a number; put it in quotes',
  ],
  [
    'an item of a List',
    `kind: List\nitems:\n${asItem.replace('parallelism: 2', 'parallelism: 50%')}`,
    'job.yaml:13 spec.parallelism must be a whole number',
  ],
])('%s is reported with its file, line and path', (_fault, content, wanted) => {
  const [document] = readDocuments(content, 'job.yaml');
  const [{ path, message }] = validateManifest(document.value).problems!;
  expect(`${document.locate(path)} ${path} ${message}`).toContain(wanted);
});

const aliasBomb = Array.from(
  { length: 12 },
  (_, level) =>
    `l${level}: &l${level} [${
      level
        ? Array(9)
            .fill(`*l${level - 1}`)
            .join()
        : 'x'
    }]`,
).join('\n');

test.each([
  ['an alias bomb', aliasBomb, 'job.yaml:1: its aliases expand to too much'],
  ['an alias to its own parent', 'a: &a [*a]', 'job.yaml:1: its aliases expand to too much'],
  ['a repeated key', `${CLEAN}  parallelism: 3\n`, 'job.yaml:15: not valid YAML or JSON: Map keys must be unique'],
  ['a tab as indentation', 'spec:\n\timages: []', 'job.yaml:2: not valid YAML'],
  ['a Markdown fence', `\`\`\`yaml\n${CLEAN}\`\`\``, 'job.yaml:1: not valid YAML'],
  ['a no-break space', CLEAN.replace(': ', ':\u00A0'), 'job.yaml:1: not valid YAML'],
  ['UTF-16 without a mark', Buffer.from(CLEAN, 'utf16le'), 'not valid YAML'],
  ['half a UTF-16 character', Buffer.from(`\uFEFF${CLEAN}`, 'utf16le').subarray(0, -1), 'job.yaml: not valid UTF-16LE'],
  ['Latin-1', Buffer.from('a: 1\nb: café', 'latin1'), 'job.yaml: not valid UTF-8'],
  ['a huge file', Buffer.alloc(9_000_000, 32), 'over the limit'],
  ['bottomless nesting', '['.repeat(20_000), 'job.yaml:1'],
])('%s is refused clearly', (_fault, content, wanted) => {
  expect(() => read(content)).toThrow(wanted);
});
