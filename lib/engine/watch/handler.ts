import { setTimeout as sleep } from 'node:timers/promises';
import { JSONStringified } from '@aws-lambda-powertools/parser/helpers';
import { queueHandler } from '../queue-handler.ts';
import { logger } from '../telemetry.ts';
import { POLL_MS, Watcher, WatchMessage } from './watcher.ts';

/** Kept back from the time-out, for what the clusters have under way. */
const RESERVE_MS = 30_000;
/** Events that come together share a tick. */
const MIN_PAUSE_MS = 5;

const Body = JSONStringified(WatchMessage);

export const watchHandler = () =>
  queueHandler(async ({ body }, context) => {
    const watcher = await Watcher.start(Body.parse(body), Date.now() + context.getRemainingTimeInMillis() - RESERVE_MS);
    if (!watcher) return;
    try {
      for (;;) {
        const nudged = Promise.withResolvers<void>();
        watcher.nudge = nudged.resolve;
        if (!(await watcher.tick())) return;
        const timer = setTimeout(nudged.resolve, Math.max(0, Math.min(POLL_MS, watcher.dueAt - Date.now())));
        await Promise.all([nudged.promise, sleep(MIN_PAUSE_MS)]);
        clearTimeout(timer);
      }
    } catch (error) {
      // The sweep starts another. The queue would only hand this message back long after that.
      logger.error('the watcher failed', { error });
    } finally {
      watcher.close();
      await Promise.all(watcher.tasks);
    }
  });
