import { extname, join } from 'node:path';
import { isRecord } from '../../../lib/api/values.ts';
import type { Template } from '../../stack/names.ts';
import { freePort, type Processes } from '../processes.ts';
import { startMoto } from './moto.ts';

export interface FrontSettings {
  port: number;
  moto: string;
  /** The queues that it answers for, by their names after the stack's, with their visibility time-outs. */
  queues: Record<string, number>;
}

/** A program that only uses the SDK has not installed it, and its sandbox then runs on moto alone. */
function hasDynalite(): boolean {
  try {
    return Boolean(import.meta.resolve('dynalite'));
  } catch {
    return false;
  }
}

/** The command queues stay moto's, whose SNS and EventBridge deliver to them, unless `takesCommands`. */
export async function startEmulator(
  processes: Processes,
  { Resources }: Template,
  { takesCommands = false } = {},
): Promise<string> {
  if (!hasDynalite()) return startMoto(processes);
  const queues = Object.values(Resources).flatMap(({ Type, Properties }) => {
    const { QueueName, VisibilityTimeout, FifoQueue, RedrivePolicy } = isRecord(Properties) ? Properties : {};
    if (Type !== 'AWS::SQS::Queue' || !RedrivePolicy || (FifoQueue && !takesCommands)) return [];
    return [[/\}-([^"]+)/.exec(JSON.stringify(QueueName))?.[1] ?? '', Number(VisibilityTimeout)] as const];
  });
  const [port, motoPort] = [await freePort(), await freePort()];
  const settings: FrontSettings = { port, moto: `http://127.0.0.1:${motoPort}`, queues: Object.fromEntries(queues) };
  const entry = join(import.meta.dirname, `front${extname(import.meta.filename)}`);
  const front = processes.start('fast-emulator', [process.execPath, entry, JSON.stringify(settings)]);
  await startMoto(processes, motoPort);
  const endpoint = `http://127.0.0.1:${port}`;
  await front.ready(async () => (await fetch(`${endpoint}/moto-api/data.json`)).ok);
  return endpoint;
}
