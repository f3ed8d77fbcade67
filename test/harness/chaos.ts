// Faults that a real deployment meets, at random, until `stop`.
import { type Answer, awsError, type Call, json, kubeError } from './gateway.ts';
import { seededRandom } from './soak.ts';
import type { World } from '../../infra/testing/world.ts';

type Fault = [
  name: string,
  applies: (call: Call) => boolean,
  act: (call: Call, forward: () => Promise<Answer>) => Answer | Promise<Answer>,
];

const isKube = ({ service, operation }: Call) => service === 'kube' && operation !== 'PORTFORWARD';
/** Lets only the batch's first entry through, and returns the others. */
async function forwardFirst(call: Call, forward: () => Promise<Answer>) {
  const input = JSON.parse(call.body);
  call.body = JSON.stringify({ ...input, Entries: input.Entries.slice(0, 1) });
  return { reply: JSON.parse(((await forward()) as any).body), rest: input.Entries.slice(1) };
}

/** Fails some entries of a SendMessageBatch, and lets the others through. */
export async function failEntries(call: Call, forward: () => Promise<Answer>, fails, SenderFault = false) {
  const input = JSON.parse(call.body);
  const { failed = [], passed = [] } = Object.groupBy<string, any>(input.Entries, (entry, index) =>
    fails(entry, index) ? 'failed' : 'passed',
  );
  call.body = JSON.stringify({ ...input, Entries: passed });
  return json({
    Successful: passed.length > 0 ? JSON.parse(((await forward()) as any).body).Successful : [],
    Failed: failed.map(({ Id }) => ({ Id, Code: 'EntryFailed', SenderFault })),
  });
}

const FAULTS: Fault[] = [
  ['lost reply', ({ caller }) => caller !== undefined, async (_call, forward) => (await forward(), 'drop')],
  ['409', (call) => isKube(call) && call.method === 'PATCH', () => kubeError(409, 'the object has been modified')],
  ['429', isKube, () => kubeError(429, 'too many requests', { 'retry-after': '0' })],
  ['500', isKube, () => kubeError(500, 'etcd is busy')],
  [
    'throttling',
    ({ caller, service }) => caller !== undefined && service === 'dynamodb',
    () => awsError('ThrottlingException'),
  ],
  [
    'stale index',
    ({ caller, body }) => caller !== undefined && body.includes('"IndexName"'),
    () => json({ Items: [], Count: 0 }),
  ],
  [
    'partial PutEvents',
    ({ operation }) => operation === 'PutEvents',
    async (call, forward) => {
      const { reply, rest } = await forwardFirst(call, forward);
      return json({
        FailedEntryCount: rest.length,
        Entries: [...reply.Entries, ...rest.map(() => ({ ErrorCode: 'InternalFailure' }))],
      });
    },
  ],
  [
    'partial SendMessageBatch',
    ({ operation }) => operation === 'SendMessageBatch',
    (call, forward) => failEntries(call, forward, (_entry, index) => index % 2 === 0),
  ],
];

/** Returns how often each fault struck, and a way to end them. */
export function startChaos(world: World, seed: number, rate = 0.04) {
  const random = seededRandom(seed);
  const struck: Record<string, number> = {};
  const note = (name: string) => (struck[name] = (struck[name] ?? 0) + 1);
  const { lambdas } = world;

  const interceptor = (call: Call, forward: () => Promise<Answer>) => {
    const possible = FAULTS.filter(([, applies]) => applies(call));
    const [name, , act] = possible[Math.floor(random() * possible.length)] ?? [];
    if (!name || random() >= (name.startsWith('partial') ? 4 * rate : rate)) return undefined;
    note(name);
    return act(call, forward);
  };
  lambdas.interceptors.push(interceptor);
  lambdas.workers = 2;
  lambdas.queues.stepDelivery = () => {
    const [name, delays] =
      (
        [
          ['dropped', []],
          ['delayed', [random() * 90]],
          ['duplicated', [0, 0]],
          ['duplicated', [0, random() * 30]],
        ] as const
      )[Math.floor(random() * 16)] ?? [];
    if (name) note(name);
    return delays ? [...delays] : [0];
  };
  return {
    struck,
    stop() {
      lambdas.interceptors.splice(lambdas.interceptors.indexOf(interceptor), 1);
      lambdas.workers = 1;
      lambdas.queues.stepDelivery = () => [0];
    },
  };
}
