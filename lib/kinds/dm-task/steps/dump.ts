// Where an Import's dump was taken. The dump is read with Import's own code, so as the same identity.
import {
  clusterView,
  conditionOf,
  formatProblem,
  ListingRefused,
  reconciling,
  redactor,
  type ResourceOf,
  type SmallFile,
  timestamp,
  truncate,
} from '../../../kit/index.ts';
import { dataImport } from '../../import/definition.ts';
import { locationOf, sourceOf } from '../../import/source.ts';
import { readCredentials, secretsIn, SecretUnusable } from '../../import/steps/secrets.ts';
import { trustProblems } from '../../import/trust.ts';
import { positionOfDump } from '../dump-metadata.ts';
import type { StartPosition } from '../status.ts';
import { Held, refused, stuck, waiting } from './look.ts';
import type { TaskLook } from './task-look.ts';

type Import = ResourceOf<typeof dataImport>;

const MAX_METADATA_BYTES = 65_536;
/** The store's clock is not ours. */
const CLOCK_SLACK_MS = 60_000;

export async function positionAfterImport(look: TaskLook, source: string, name: string): Promise<StartPosition> {
  const found = await look.context.neighbours.get(dataImport, { name });
  if (!found) throw waiting('WaitingForImport', `there is no Import ${name} in this namespace`);
  const { metadata, spec, status } = found;
  if (spec.dryRun) throw stuck('ImportUnusable', `Import ${name} is a dry run, and imports nothing`);
  if (status.phase === 'Failed' || status.phase === 'Cancelled')
    throw stuck('ImportUnusable', `Import ${name} is ${status.phase}: ${conditionOf(status, 'Ready')?.message}`);
  // The Import has deadlines of its own.
  if (status.phase !== 'Completed')
    throw new Held(reconciling('WaitingForImport', `waiting for Import ${name} to complete`, Infinity));

  const known = look.status.startPositions?.find(
    (start) => start.source === source && start.importUID === metadata.uid,
  );
  if (known) return known;
  const { text, modifiedAt = 0, location } = await readMetadata(look, found);
  const importedAt = Date.parse(status.startTime ?? status.completionTime ?? metadata.creationTimestamp);
  if (modifiedAt > importedAt + CLOCK_SLACK_MS)
    throw refused(
      'DumpReplaced',
      `${location} was written at ${timestamp(modifiedAt)}, after Import ${name} began, so starting from it could skip rows; give the imported dump's position in from`,
    );
  const position = positionOfDump(text);
  if (typeof position === 'string') throw refused('NoDumpPosition', `${location} ${position}`);
  return { source, ...position, importUID: metadata.uid };
}

async function readMetadata({ context }: TaskLook, resource: Import): Promise<SmallFile & { location: string }> {
  const { kube, cloud } = context;
  const cluster = clusterView(dataImport, context.cluster.name, context.cluster.spec);
  // The Cluster's settings may have changed since the Import was admitted.
  const [distrust] = trustProblems(resource, cluster);
  if (distrust) throw refused('DumpUnreadable', `Import ${resource.metadata.name}: ${formatProblem(distrust)}`);
  const credentials = await readCredentials({ kube, resource, cluster }).catch((error: unknown) => {
    throw error instanceof SecretUnusable ? waiting('WaitingForSecret', error.message) : error;
  });
  const source = sourceOf(resource.spec, cluster.settings);
  const { store, bucket, prefix, region = resource.status.precheck?.region, ...access } = source;
  const request = { bucket, key: `${prefix}metadata`, maxBytes: MAX_METADATA_BYTES };
  const location = `${locationOf(source)}metadata`;
  try {
    const file = await (store === 's3'
      ? cloud.readS3({ ...access, region, likelyRegion: cloud.region, keys: credentials.aws }, request)
      : cloud.readGcs({ key: credentials.google, endpoint: access.endpoint }, request));
    return { ...file, location };
  } catch (error) {
    if (!(error instanceof Error)) throw error;
    error.message = `cannot read ${location}: ${truncate(redactor(secretsIn(credentials))(error.message), 400)}`;
    if (!(error instanceof ListingRefused)) throw error;
    throw refused(error.kind === 'missing' ? 'NoDumpPosition' : 'DumpUnreadable', error.message);
  }
}
