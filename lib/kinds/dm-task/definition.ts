import { API_VERSION, core, defineKind, type RbacRule } from '../../kit/index.ts';
import { describeTask, sourceColumns, taskColumns, taskProgress } from './display.ts';
import { SourceSpec, TaskSpec } from './schema.ts';
import { SourceStatus, TaskStatus } from './status.ts';
import { validateSource, validateTask } from './validate.ts';

const rbac: RbacRule[] = [
  core(['secrets'], ['get']),
  // A worker is restarted, as it reads a new password only then.
  core(['pods'], ['get', 'delete']),
  core(['pods/proxy'], ['get', 'create', 'update', 'delete']),
  core(['pods/portforward'], ['get', 'create']),
];

/** DM's precheck may take a minute. */
const timeoutSeconds = 120;

export const dmSource = defineKind({
  kind: 'DMSource',
  apiVersions: [API_VERSION],
  spec: SourceSpec,
  status: SourceStatus,
  phases: ['Bound', 'Unbound'],
  bookkeeping: ['address', 'applied', 'stopTasksSince', 'restarts'],
  steps: { 'sync-dm-source': { load: () => import('./steps/sync-dm-source.ts'), rbac, timeoutSeconds } },
  resyncSeconds: 60,
  validate: ({ spec }, { previous }) => validateSource(spec, previous),
  reach: ({ spec }) => ({ databaseHosts: [{ path: 'spec.host', value: spec.host.toLowerCase() }] }),
  columns: sourceColumns,
});

export const dmTask = defineKind({
  kind: 'DMTask',
  apiVersions: [API_VERSION],
  spec: TaskSpec,
  status: TaskStatus,
  phases: ['Dump', 'Load', 'Sync', 'Paused', 'Finished', 'Failed'],
  bookkeeping: [
    'markedGeneration',
    'bindings',
    'applied',
    'refusedEdit',
    'restarts',
    'told',
    'retries',
    'safeMode',
    'trouble',
    'missingSince',
    'removingSince',
  ],
  steps: {
    'sync-dm-task': {
      load: () => import('./steps/sync-dm-task.ts'),
      rbac,
      iam: [{ actions: ['s3:GetObject'], resources: ['arn:${AWS::Partition}:s3:::*/metadata'] }],
      timeoutSeconds,
    },
  },
  mergeKeys: { sources: 'name' },
  validate: ({ spec }, { previous }) => validateTask(spec, previous),
  reach: ({ spec }) => ({ databaseHosts: [{ path: 'spec.target.host', value: spec.target.host.toLowerCase() }] }),
  refuseRetry({ spec, status }) {
    if (status.completionTime) return 'the task has finished';
    if (status.phase === 'Failed')
      return 'DM has lost the task, and creating it again could load or replay rows twice; delete it, and apply a new one';
    return spec.paused ? 'the task is paused; set spec.paused to false to start it' : undefined;
  },
  finalPhases: ['Finished', 'Failed'],
  ends: ({ mode }) => mode === 'full',
  hasRun: ({ status }) => status.startTime !== undefined,
  columns: taskColumns,
  progress: taskProgress,
  describe: describeTask,
});
