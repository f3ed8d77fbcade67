import { API_VERSION, defineKind, type Manifest, type Problem, unless } from '../../kit/index.ts';
import { contentProblems, parseObjects, placed } from './contents.ts';
import { reachOf, reachOfInventory } from './reach.ts';
import { FILE_SUFFIX, folderOf, Settings, Spec, Status } from './schema.ts';
import { rbacFor } from './types.ts';

const READ_SOURCES = [{ actions: ['s3:GetObject'], resources: [`arn:\${AWS::Partition}:s3:::*/*${FILE_SUFFIX}`] }];

function inlineObjects({ metadata, spec }: Manifest<Spec>, settings: Settings | undefined) {
  const { entries, problems } = parseObjects(spec.objects ?? [], 'spec.objects');
  return { entries: placed(entries, metadata.namespace, settings), problems };
}

/** One role reads every tenant's files, so the URI decides whose file it is. */
export function settingsProblems({ metadata, spec: { source } }: Manifest<Spec>, settings: Settings): Problem[] {
  if (settings.allow.length === 0)
    return [{ path: 'kind', message: "Bundles are off until the Cluster's settings.Bundle.allow lists their types" }];
  if (!source) return [];
  if (!settings.store) return [{ path: 'spec.source', message: "needs the Cluster's settings.Bundle.store" }];
  const folder = folderOf(settings.store, metadata.namespace);
  return unless(source.uri.startsWith(folder), 'spec.source.uri', `must be in ${folder}`);
}

export const bundle = defineKind({
  kind: 'Bundle',
  apiVersions: [API_VERSION],
  spec: Spec,
  status: Status,
  phases: ['Progressing', 'Ready', 'Degraded'],
  settings: Settings,
  bookkeeping: ['inventory', 'completedJobs', 'failedJobs'],
  steps: {
    'sync-bundle': {
      load: () => import('./steps/sync-bundle.ts'),
      rbac: [],
      iam: READ_SOURCES,
      timeoutSeconds: 120,
      batchSize: 1,
    },
  },
  actions: () => import('./steps/actions.ts'),
  actionIam: READ_SOURCES,
  rbacFor,
  validate(manifest, { cluster }) {
    const refusals = cluster ? settingsProblems(manifest, cluster.settings) : [];
    const { entries, problems } = inlineObjects(manifest, cluster?.settings);
    return refusals.length > 0 ? refusals : [...problems, ...contentProblems(entries, cluster?.settings)];
  },
  reach: (manifest, { settings }) => reachOf(inlineObjects(manifest, settings).entries, manifest.metadata.namespace),
  holds: ({ status }) => reachOfInventory(status.inventory),
  isWatchable: () => true,
  // A retry runs failed Jobs again.
  refuseRetry: () => undefined,
  columns: [
    { header: 'OBJECTS', value: ({ status: { ready, objects } }) => objects && `${ready}/${objects}` },
    { header: 'KEPT', value: ({ status }) => status.kept?.length },
    { header: 'SOURCE', wide: true, value: ({ spec }) => spec.source?.uri },
  ],
  describe: ({ status: { unready = [], kept = [] } }) => [
    { title: 'Not ready', headers: ['OBJECT', 'WHY'], rows: unready.map(({ object, message }) => [object, message]) },
    { title: 'Kept', headers: ['OBJECT'], rows: kept.map((object) => [object]) },
  ],
});
