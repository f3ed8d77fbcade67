// A Bundle's objects, after every check that intake makes: it never saw those from S3, and the Cluster may have changed.
import { createHash } from 'node:crypto';
import { awsStatusOf, formatProblem, isRefusal, type Problem, Stall, type Surroundings } from '../../../kit/index.ts';
import { type AnyObject, contentProblems, type Entry, nameOf, parseObjects, placed } from '../contents.ts';
import { type bundle, settingsProblems } from '../definition.ts';
import { reachOf } from '../reach.ts';
import { LIMITS, locationOf, type Spec } from '../schema.ts';

export type Here = Surroundings<typeof bundle>;
type Source = NonNullable<Spec['source']>;

const SHOWN_PROBLEMS = 3;
const DOWNLOAD_MS = 30_000;

function stallOn(reason: string, problems: Problem[]): void {
  if (problems.length === 0) return;
  const more = problems.length > SHOWN_PROBLEMS ? [`and ${problems.length - SHOWN_PROBLEMS} more`] : [];
  throw new Stall(reason, [...problems.slice(0, SHOWN_PROBLEMS).map(formatProblem), ...more].join('; '));
}

async function download({ cloud }: Here, { uri }: Source): Promise<Uint8Array> {
  const { GetObjectCommand, S3Client } = await import('@aws-sdk/client-s3');
  const { Body } = await cloud
    .aws(S3Client, { followRegionRedirects: true })
    .send(new GetObjectCommand(locationOf(uri)), { abortSignal: AbortSignal.timeout(DOWNLOAD_MS) })
    .catch((error: unknown) => {
      if (!isRefusal(awsStatusOf(error))) throw error;
      throw new Stall('SourceUnreadable', `${uri} does not exist, or the stack may not read it`);
    });
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of Body as AsyncIterable<Uint8Array>) {
    size += chunk.length;
    if (size > LIMITS.fileBytes)
      throw new Stall('InvalidSource', `${uri} is over the limit of ${LIMITS.fileBytes} bytes`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** No message tells anything of a file whose digest the sender does not know, not even the right digest. */
async function readSource(here: Here, source: Source): Promise<unknown[]> {
  const bytes = await download(here, source);
  if (`sha256:${createHash('sha256').update(bytes).digest('hex')}` !== source.digest)
    throw new Stall('DigestMismatch', `${source.uri} does not have the digest ${source.digest}`);
  try {
    const list: unknown = JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes));
    if (Array.isArray(list)) return list as unknown[];
  } catch {
    // The parser's message would quote the file.
  }
  throw new Stall('InvalidSource', `${source.uri} is not a JSON array of objects; "lullplane bundle" writes one`);
}

/** An index into a file says little, so these problems name their object. */
const byName = (entries: Entry[]) => entries.map(({ object }) => ({ path: nameOf(object), object }));

export async function loadObjects(here: Here): Promise<AnyObject[]> {
  const { resource, cluster } = here;
  const { objects = [], source } = resource.spec;
  const { namespace } = resource.metadata;
  stallOn('NotAllowed', settingsProblems(resource, cluster.settings));
  const parsed = parseObjects(source ? await readSource(here, source) : objects, 'objects');
  const entries = placed(parsed.entries, namespace, cluster.settings);
  stallOn('InvalidObject', [...parsed.problems, ...contentProblems(entries, cluster.settings)]);
  stallOn('NotAllowed', here.admit(reachOf(byName(entries), namespace)));
  return entries.map(({ object }) => object);
}
