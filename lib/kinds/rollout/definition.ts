import { API_VERSION, defineKind, matchesSelector } from '../../kit/index.ts';
import { board, columns, describe, progress } from './display.ts';
import { releaseId, releaseOf } from './release.ts';
import { ApproveRequest, SkipRequest, Spec, Status } from './schema.ts';
import { awaited, refuseApproval, refuseSkip, validate } from './validate.ts';

export const STEP = 'sync-rollout';

export const rollout = defineKind({
  kind: 'Rollout',
  apiVersions: [API_VERSION],
  spec: Spec,
  status: Status,
  phases: ['Progressing', 'Baking', 'AwaitingApproval', 'Paused', 'Completed', 'Halted', 'RollingBack', 'RolledBack'],
  bookkeeping: ['run', 'completed', 'proven', 'awaiting', 'roster', 'marks', 'rosterAt'],
  sendsCommands: true,
  spansClusters: true,
  steps: { [STEP]: { load: () => import('./steps/sync-rollout.ts'), rbac: [], timeoutSeconds: 120, batchSize: 2 } },
  actions: () => import('./steps/actions.ts'),
  requests: {
    approve: {
      input: ApproveRequest,
      refuse: refuseApproval,
      pin: (it, { stage }) => ({ release: releaseId(it.spec), ...(stage === undefined && awaited(it)) }),
    },
    skip: {
      input: SkipRequest,
      whileDeleting: true,
      refuse: refuseSkip,
      pin: ({ spec }) => ({ release: releaseId(spec) }),
    },
  },
  mergeKeys: { stages: 'name' },
  letsGo: ({ spec, status }, cluster) =>
    status.release === releaseId(spec) && status.skipped?.includes(cluster) === true,
  releaseOf,
  // A release can end, but the resource lives on for the next.
  finalPhases: ['RolledBack'],
  ends: () => false,
  selects: ({ stages }, labels) => stages.some(({ clusterSelector }) => matchesSelector(clusterSelector, labels)),
  refuseRetry: () => undefined,
  validate,
  columns,
  progress,
  describe,
  stages: board,
});
