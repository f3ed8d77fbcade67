import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { formatTable } from '../../lib/cli/print.ts';
import { wipe } from '../../infra/testing/wipe.ts';
import { Lists, startPeer } from './peer.ts';
import { Children, imageList, median, startStack, timeToChildren } from './rig.ts';

const SIZES = [
  { lists: 1, runs: 7 },
  { lists: 100, runs: 3 },
];

/** Lists of ten images, from submission until every child exists. The peer runs during every arm. */
export async function compareThroughput(processes, plane, baseline: number, peerBinary?: string) {
  const { kube } = plane;
  const measure = async (
    submit: (lists: any[]) => Promise<unknown>,
    { tidy = async () => {}, cpu = () => ({}), slow = false }: any = {},
  ) => {
    const results: any[] = [];
    for (const { lists, runs } of [{ lists: 10, runs: 1 }, ...SIZES]) {
      const samples: any[] = [];
      for (let run = 0; run < (slow && lists === 100 ? 1 : runs); run += 1) {
        const before = cpu();
        const ms = await timeToChildren(plane, lists * 10, () =>
          submit(Array.from({ length: lists }, () => imageList())),
        );
        samples.push({
          ms,
          ...Object.fromEntries(Object.entries<any>(cpu()).map(([name, seconds]) => [name, seconds - before[name]])),
        });
        await tidy();
        while ((await wipe(plane, baseline, 'default')) > 0) await sleep(lists > 1 ? 1000 : 300);
      }
      results.push(samples.find(({ ms }) => ms === median(samples.map((sample) => sample.ms))));
    }
    // The first size only warms up.
    return results.slice(1);
  };
  const floor = (lists) =>
    pMap(
      lists.flatMap(({ metadata, spec: { images, ...template } }) =>
        images.map((image, index) => ({
          metadata: { ...metadata, name: `${metadata.name}-${index}` },
          spec: { ...template, image },
        })),
      ),
      (child: any) => kube.create(Children, child),
      { concurrency: 16 },
    );

  const settings = peerBinary
    ? {
        'Kruise at its default rate limit': [],
        'Kruise with its limit lifted': ['--rest-config-qps=10000', '--rest-config-burst=10000'],
      }
    : { 'No peer': [] };
  for (const [title, flags] of Object.entries(settings)) {
    const peer = peerBinary && (await startPeer(processes, plane, peerBinary, flags));
    const arms: Record<string, any[]> = {};
    if (peer)
      arms.Kruise = await measure((lists) => pMap(lists, (list) => kube.create(Lists, list), { concurrency: 16 }), {
        slow: flags.length === 0,
      });
    arms.Floor = await measure(floor);
    for (const emulator of ['fast', 'moto'] as const) {
      const stack = await startStack(processes, plane, emulator);
      const submit = (lists) => stack.client.send(lists.map((manifest) => ({ action: 'apply', manifest })));
      arms[`Lullplane on ${emulator === 'fast' ? 'the fast emulator' : 'moto'}`] = await measure(submit, {
        tidy: () => stack.forgetJobs(),
        cpu: stack.cpu,
        slow: emulator === 'moto',
      });
      await stack.stop();
    }
    if (peer) await peer.stop();

    const [name, [one, hundred]] = Object.entries(arms)[0];
    const rows = Object.entries(arms).map(([arm, [small, large]]) => [
      arm,
      `${small.ms.toFixed(0)} ms`,
      (small.ms / one.ms).toFixed(2),
      `${(large.ms / 1000).toFixed(1)} s`,
      (large.ms / hundred.ms).toFixed(2),
      large.functions === undefined ? '' : `${large.functions.toFixed(1)} s, ${large.emulator.toFixed(1)} s`,
    ]);
    console.log(
      `\n${title}\n${formatTable(['ARM', '1 LIST', `TIME ÷ ${name}`, '100 LISTS', `TIME ÷ ${name}`, 'CPU: FUNCTIONS, EMULATOR'], rows)}`,
    );
  }
}
