import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { wipe } from '../../infra/testing/wipe.ts';
import { formatTable } from '../../lib/cli/print.ts';
import { Lists, startPeer, UNLIMITED } from './peer.ts';
import { Children, cpuSeconds, imageList, median, startStack, timeToChildren, watchFor } from './rig.ts';

const SIZES = [
  { lists: 1, runs: 7 },
  { lists: 100, runs: 3 },
];

interface Arm {
  submit: (lists: any[]) => Promise<unknown>;
  /** Begins to follow the lists, and returns the wait until each one's status shows all its children finished. */
  follow?: (lists: any[]) => Promise<() => Promise<unknown>>;
  tidy?: () => Promise<unknown>;
  cpu?: () => Record<string, number>;
}

/** Lists of ten images. The peer runs during every arm, as its controller is what finishes the children. */
export async function compareThroughput(
  processes,
  plane,
  baseline: number,
  peerBinary: string | undefined,
  more: { limited?: boolean; moto?: boolean },
) {
  const { kube } = plane;
  const sample = async ({ submit, follow, tidy, cpu: own }: Arm, count: number) => {
    const cpu = () => ({
      Kubernetes: cpuSeconds(`${processes.directory}/`, /^[\w./-]*(etcd|kube-)/),
      Kruise: cpuSeconds('--feature-gates=ImagePullJobGate'),
      ...own?.(),
    });
    const lists = Array.from({ length: count }, () => imageList());
    const [finished, before] = [peerBinary ? await follow?.(lists) : undefined, cpu()];
    let whole: number | undefined;
    const exist = await timeToChildren(plane, count * 10, async () => {
      const started = performance.now();
      await Promise.all([submit(lists), finished?.().then(() => (whole = performance.now() - started))]);
    });
    const spent = Object.entries(cpu()).map(([name, seconds]) => `${name} ${(seconds - before[name]).toFixed(1)}`);
    await tidy?.();
    while ((await wipe(plane, baseline, 'default')) > 0) await sleep(count > 1 ? 1000 : 300);
    return { exist, whole, spent };
  };
  const measure = async (arm: Arm, isSlow = false) => {
    await sample(arm, 10);
    const results: any[] = [];
    for (const { lists, runs } of SIZES) {
      const samples: any[] = [];
      while (samples.length < (isSlow && lists > 1 ? 1 : runs)) samples.push(await sample(arm, lists));
      const middle = (field) => median(samples.map((each) => each[field]));
      const field = samples[0].whole === undefined ? 'exist' : 'whole';
      const { spent } = samples.find((each) => each[field] === middle(field));
      results.push({ exist: middle('exist'), whole: middle('whole'), spent });
    }
    return results;
  };
  const floor: Arm = {
    submit: (lists) =>
      pMap(
        lists.flatMap(({ metadata, spec: { images, ...template } }) =>
          images.map((image, index) => ({
            metadata: { ...metadata, name: `${metadata.name}-${index}` },
            spec: { ...template, image },
          })),
        ),
        (child: any) => kube.create(Children, child),
        { concurrency: 16 },
      ),
  };
  const kruise: Arm = {
    submit: (lists) => pMap(lists, (list) => kube.create(Lists, list), { concurrency: 16 }),
    follow(lists) {
      const left = new Set(lists.map(({ metadata }) => metadata.name));
      return watchFor(plane, Lists, lists.length, (line) => {
        const { metadata, status } = JSON.parse(line).object;
        return status?.completed === 10 && left.delete(metadata.name);
      });
    },
  };

  const peer = peerBinary && (await startPeer(processes, plane, peerBinary, more.limited ? [] : UNLIMITED));
  const arms: Record<string, any[]> = {};
  if (peer)
    arms[more.limited ? 'Kruise at its default rate limit' : 'Kruise with its limit lifted'] = await measure(
      kruise,
      more.limited,
    );
  arms.Floor = await measure(floor);
  for (const emulator of more.moto ? (['fast', 'moto'] as const) : (['fast'] as const)) {
    const stack = await startStack(processes, plane, emulator);
    await stack.watchChildren();
    await stack.forgetJobs();
    arms[`Lullplane on ${emulator === 'fast' ? 'the fast emulator' : 'moto'}`] = await measure(
      {
        submit: (lists) => stack.client.send(lists.map((manifest) => ({ action: 'apply', manifest }))),
        follow: async (lists) => () => stack.untilFinished(lists),
        tidy: () => stack.forgetJobs(),
        cpu: stack.cpu,
      },
      emulator === 'moto' || more.limited,
    );
    await stack.stop();
  }
  if (peer) await peer.stop();

  const [first] = Object.values(arms);
  const cell = (ms, base) => (ms === undefined ? '' : `${ms.toFixed(0)} ms (${(ms / base).toFixed(2)})`);
  const rows = Object.entries(arms).map(([arm, sizes]) => [
    arm,
    ...sizes.map(({ whole }, size) => cell(whole, first[size].whole)),
    ...sizes.map(({ exist }, size) => cell(exist, arms.Floor[size].exist)),
    sizes[1].spent.join(', '),
  ]);
  const headers = [
    'ARM',
    'WHOLE JOB (÷ KRUISE): 1 LIST',
    '100 LISTS',
    'CHILDREN EXIST (÷ FLOOR): 1 LIST',
    '100 LISTS',
    'CPU SECONDS FOR 100',
  ];
  console.log(`\n${formatTable(headers, rows)}`);
}
