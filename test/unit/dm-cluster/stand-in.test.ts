import { expect, test } from 'vitest';
import { answer } from '../../../infra/sandbox/stand-ins/dm-cluster/api.ts';
import { Ensemble } from '../../../infra/sandbox/stand-ins/dm-cluster/ensemble.ts';
import { hasSamples, sampleText } from '../../harness/samples.ts';

/** Masters named by their index, of which the first leads, and one worker. */
function ask(request: string, masters = [true, true, true], change = (_ensemble) => {}) {
  const ensemble = new Ensemble();
  const processOf = (name, up): any => ({
    up,
    upSince: 0,
    downSince: Date.now(),
    launch: { name, flags: { 'advertise-addr': name } },
  });
  for (const [index, up] of masters.entries())
    Object.assign(ensemble.add(`peer-${index}`), {
      name: `${index}`,
      clientURL: 'url',
      process: processOf(`${index}`, up),
    });
  ensemble.leader = ensemble.members[0].process;
  ensemble.workers.set('w', processOf('w', true));
  change(ensemble);
  const harm: string[] = [];
  const [method, path] = request.split(' ');
  const witness = { did() {}, noted() {}, harmed: (what) => void harm.push(what) };
  const [status, body] = answer(ensemble, processOf('self', true), witness, { method, url: `/apis/v1alpha1${path}` });
  return { status, body, harm };
}

/** Field names, flags and error codes, without prose or the length of lists of members. */
function shapeOf(value, key = '') {
  if (Array.isArray(value)) return (key === 'members' ? value : value.slice(0, 1)).map((item) => shapeOf(item));
  if (typeof value === 'object') return Object.entries(value).map(([field, inner]) => [field, shapeOf(inner, field)]);
  return typeof value === 'string' ? (/^\[code=\d+/.exec(value)?.[0] ?? 'text') : value;
}

test.skipIf(!hasSamples).each<[string, ...Parameters<typeof ask>]>([
  ['members-all', 'GET /members'],
  ['leader', 'GET /members?leader=true'],
  ['masters-nested-error', 'GET /members?master=true', [true, false, false]],
  ['workers-nested-error', 'GET /members?worker=true', [true], (ensemble) => (ensemble.schedulerStopped = true)],
  ['ok', 'DELETE /members/master/2'],
  ['delete-master-unknown', 'DELETE /members/master/9'],
  ['delete-master-last', 'DELETE /members/master/0', [true]],
  ['delete-worker-unknown', 'DELETE /members/worker/x'],
  ['delete-worker-online', 'DELETE /members/worker/w'],
  ['delete-bad-type', 'DELETE /members/relay/x'],
  ['leader-op-zero', 'PUT /leader/0'],
  ['error-400-bad-op', 'PUT /leader/7'],
  ['error-500-no-leader', 'GET /members', [true], (ensemble) => (ensemble.leader = undefined)],
  ['error-501-unknown-route', 'POST /members'],
  ['error-503-leader-unreachable', 'GET /members', [false, true, true]],
])('the stand-in answers like the example %s', (name, ...args) => {
  const { status, body } = ask(...args);
  expect(status).toBe(Number(/^error-(\d+)/.exec(name)?.[1] ?? 200));
  expect(shapeOf(body)).toEqual(shapeOf(JSON.parse(sampleText(`dm-master/${name}.json`))));
});

test('the stand-in refuses a removal that would cost the quorum, and holds it against the caller', () => {
  expect(ask('DELETE /members/master/2', [true, false, true])).toMatchObject({
    body: { result: false },
    harm: [expect.stringContaining('quorum')],
  });
  expect(ask('DELETE /members/master/1', [true, false, true])).toMatchObject({ body: { result: true }, harm: [] });
});
