import { connect, createServer, type Socket } from 'node:net';
import { listenOnLoopback } from '../../infra/sandbox/processes.ts';
import { wipe } from '../../infra/testing/wipe.ts';
import { imageList, median, startStack, timeToChildren } from './rig.ts';

const CLUSTERS = 20;
const HANGING = 5;
const LISTS_PER_CLUSTER = 3;
const RUNS = 15;

/**
 * Twenty clusters get work at once. Five of them accept connections and never answer, which nobody knows yet.
 * The usual time is that of the other fifteen alone: working children on the five would slow it, on shared cores.
 */
export async function compareIsolation(processes, plane, baseline: number) {
  let hangs = false;
  const sockets = new Set<Socket>();
  const front = createServer((socket) => {
    sockets.add(socket.on('error', () => {}));
    if (!hangs)
      socket.pipe(connect(Number(new URL(plane.server).port), '127.0.0.1').on('error', () => {})).pipe(socket);
  }).unref();
  const frontUrl = `https://127.0.0.1:${await listenOnLoopback(front)}`;
  const stack = await startStack(processes, plane, 'fast', { watch: false });
  const { client } = stack;
  const clusters = Array.from({ length: CLUSTERS }, (_, index) => ({
    name: `cluster-${index}`,
    isFlaky: index % (CLUSTERS / HANGING) === 0,
  }));
  for (const { name, isFlaky } of clusters) await stack.register(name, isFlaky ? frontUrl : plane.server);

  const run = async (withHanging: boolean) => {
    hangs = withHanging;
    for (const socket of sockets) socket.destroy();
    const commands = Array.from({ length: LISTS_PER_CLUSTER }).flatMap(() =>
      clusters
        .filter(({ isFlaky }) => withHanging || !isFlaky)
        .map(({ name, isFlaky }) => ({
          action: 'apply' as const,
          cluster: name,
          manifest: imageList(),
          isFlaky,
        })),
    );
    const healthyNames = new Set(
      commands.filter(({ isFlaky }) => !isFlaky).map(({ manifest }) => manifest.metadata.name),
    );
    const isHealthy = (line) => healthyNames.has(/"name":"(list-\d+)-/.exec(line)?.[1] ?? '');
    const ms = await timeToChildren(
      plane,
      healthyNames.size * 10,
      () => client.send(commands.map(({ isFlaky: _, ...command }) => command)),
      isHealthy,
    );

    const flaky = commands
      .filter(({ isFlaky }) => isFlaky)
      .map(({ cluster, manifest }) => ({ cluster, kind: manifest.kind, name: manifest.metadata.name }));
    for (const job of flaky) await client.wait(job, { for: { condition: 'Ready', status: 'Unknown' } });
    hangs = false;
    // Nobody tells them that their clusters are back.
    for (const job of flaky)
      await client.wait(job, { for: { condition: 'Ready', status: 'False' }, timeoutMs: 120_000 });
    await stack.forgetJobs();
    await wipe(plane, baseline, 'default');
    return ms;
  };

  await run(false);
  const [usual, beside]: number[][] = [[], []];
  // In turns, so that neither arm meets the warmer functions or the fuller table.
  for (let round = 0; round < RUNS; round += 1) {
    usual.push(await run(false));
    beside.push(await run(true));
  }
  await stack.stop();
  console.log(
    `\nIsolation: the healthy clusters' children exist after ${median(usual).toFixed(0)} ms usually, and after ${median(beside).toFixed(0)} ms`,
  );
  console.log(
    `while ${HANGING} of ${CLUSTERS} clusters hang: ${(median(beside) / median(usual)).toFixed(2)} times as long. The others said so, and recovered.`,
  );
  const [slowestUsual, slowestBeside] = [usual, beside].map((runs) => Math.max(...runs).toFixed(0));
  const ratio = (Math.max(...beside) / median(usual)).toFixed(2);
  console.log(
    `The slowest of ${RUNS} runs: ${slowestUsual} ms usually, ${slowestBeside} ms beside hanging clusters, ${ratio} times the usual median.`,
  );
}
