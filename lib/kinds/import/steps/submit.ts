// Gives Lightning its task exactly once, although every POST queues another and any reply can be lost.
import { secondsSince, timestamp } from '../../../kit/index.ts';
import { formatSeconds } from '../display.ts';
import { firstLine } from '../progress.ts';
import { underWay } from '../reports.ts';
import type { Status } from '../status.ts';
import { TOML_KEY } from '../toml.ts';
import { type Context, type Result, secondsWaited } from './context.ts';
import { awaitDatabase } from './database.ts';
import type { Lightning } from './lightning.ts';
import { claimForTask } from './neighbours.ts';
import { readOwnSecret, readRedactor } from './secrets.ts';
import type { Stop } from './stop.ts';

/** A request whose reply never came has this long to show up in Lightning's queue. */
const SETTLE_SECONDS = 20;

export interface Target {
  lightning: Lightning;
  podUid: string;
  end: (status: Status, stop: Omit<Stop, 'pod' | 'phase'>) => Promise<Result>;
}

export function withTask(context: Context, status: Status, podUid: string, taskId: string | undefined): Status {
  const submission = status.submission ?? { podUid, intendedAt: timestamp(context.now) };
  context.record('TaskSubmitted', taskId ? `Lightning has task ${taskId}` : 'Lightning has run the task');
  return { ...status, submission, isTaskCreated: true, taskId, startTime: submission.intendedAt, waiting: undefined };
}

/** Only for a Lightning that has just said that it has no task and has never had one. */
export async function submit(context: Context, stored: Status, { lightning, podUid, end }: Target): Promise<Result> {
  const { now, cluster } = context;
  const unsettled = stored.submission ? SETTLE_SECONDS - secondsSince(stored.submission.intendedAt, now) : 0;
  if (unsettled > 0) return { ...underWay(stored, 'Submitting', stored.message ?? ''), next: unsettled };

  const status = { ...stored, submission: undefined };
  const unready = await awaitDatabase(context, status, (_context, last, { reason, cause }) =>
    end(last, { reason, error: cause }),
  );
  if (unready) return unready;
  const toml = (await readOwnSecret(context))?.[TOML_KEY];
  if (!toml)
    return end(status, { reason: 'SecretMissing', error: "Lightning's Secret was deleted before the task was sent" });

  const waiting = status.waiting?.for === 'task' ? status.waiting : { for: 'task', since: timestamp(now) };
  const { startupTimeoutSeconds } = cluster.settings;
  if (stored.submission && secondsWaited(context, waiting.since) >= startupTimeoutSeconds)
    return end(status, {
      reason: 'TaskRejected',
      error: `gave up after ${formatSeconds(startupTimeoutSeconds)}: ${stored.message}`,
    });
  const intent = { ...status, waiting, submission: { podUid, intendedAt: timestamp(now) } };
  await claimForTask(context);
  await context.save(underWay(intent, 'Submitting', 'sending Lightning its task'));
  const answer = await lightning.submit(toml);
  if (answer.id !== undefined)
    return {
      ...underWay(withTask(context, intent, podUid, answer.id), 'Importing', 'Lightning is listing the source'),
      next: 1,
    };

  if (answer.isFinal) return end(status, { reason: 'TaskRejected', error: answer.error });
  // Looks again at once: the task may have arrived, and its id is known only while it runs.
  return { ...underWay(intent, 'Submitting', firstLine((await readRedactor(context))(answer.error))), next: 1 };
}
