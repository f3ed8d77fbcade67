// US dollars in us-east-1, first tier, autumn 2026, without free allowances.
export const PRICES = {
  lambdaRequest: 0.2e-6,
  lambdaGbSecond: 0.0000133334,
  standardQueueRequest: 0.4e-6,
  fifoQueueRequest: 0.5e-6,
  fairQueueSurcharge: 0.1e-6,
  writeUnit: 0.625e-6,
  readUnit: 0.125e-6,
  event: 1e-6,
  scheduleFiring: 1e-6,
  logByte: 0.53e-9,
  /** Out of the cluster's cloud, to the internet. Within a region it is less, or nothing. */
  transferByte: 0.09e-9,
  metricMonth: 0.3,
  alarmMonth: 0.1,
};

/** What cannot be counted here. */
export const ASSUMED = {
  /** Waiting for each call that a function makes, and once more for the invocation. */
  millisecondsPerCall: 25,
  /** Computing for each, besides reading a cluster's reply. */
  cpuMillisecondsPerCall: 2,
  /** START, END and REPORT lines. */
  platformLogBytes: 400,
  /** Two pollers for each queue, in 20-second polls. */
  idlePollsPerMonth: 259_200,
  bookmarkBytes: 250,
  /** A watcher learns of its successor within 20 seconds, about every 13 minutes. */
  watcherOverlap: 1.026,
};

/** Lambda gives a function CPU in proportion to its memory, and a whole core at this. */
export const MB_PER_CORE = 1769;

export const MONTH_SECONDS = 30 * 86_400;
