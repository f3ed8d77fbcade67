// Wraps any Kubernetes objects in a Bundle.
import { type Command, Option } from 'commander';
import { formatProblem } from '../../api/problems.ts';
import {
  bundleOf,
  type BundleOptions,
  fitsInline,
  objectsIn,
  optionProblems,
  storeOf,
  typesOf,
  uploadObjects,
} from '../../client/bundles.ts';
import { FileError, type SourceDocument } from '../../client/documents.ts';
import { Reported, UsageError } from '../errors.ts';
import { documentsAt, type FileFlags } from '../files.ts';
import { connect, fileOption, type Flags, onRun } from '../options.ts';
import { printable, printData } from '../print.ts';

interface BundleFlags extends FileFlags, BundleOptions {
  types?: boolean;
  upload?: boolean;
}

export function addBundleCommand(program: Command): void {
  const command = program
    .command('bundle <name>')
    .description('print a Bundle of any Kubernetes objects, such as the output of helm template or kustomize build')
    .addOption(fileOption())
    .option('-R, --recursive', 'also read the directories below')
    .option('--omit-secrets', 'leave out the Secrets that have data, and list them')
    .option('--omit-hooks', "leave out Helm's hooks, and list them")
    .option('--upload', 'put the objects into S3 even if they fit into a manifest')
    .option('--store <uri>', "where to upload; by default the Cluster's settings.Bundle.store")
    .option('--types', 'print the types that a Cluster must allow for these objects, instead of the Bundle')
    .addOption(new Option('-o, --output <format>', 'how to print it').choices(['yaml', 'json']).default('yaml'));
  onRun<BundleFlags>(command, async ([name = ''], flags) => {
    printData(await wrap(name, flags), flags.output);
  });
}

async function wrap(name: string, flags: Flags & BundleFlags): Promise<object> {
  const { filename = [], recursive = false } = flags;
  if (filename.length === 0) throw new UsageError('name the objects with -f');
  const misuse = optionProblems(name, flags);
  if (misuse.length > 0) throw new UsageError(misuse.map(formatProblem).join('; '));

  const documents: SourceDocument[] = [];
  for (const path of filename) documents.push(...(await documentsAt(path, recursive)));
  const { objects, omitted, problems } = objectsIn(documents, flags);
  for (const line of [...omitted, ...problems]) console.error(printable(line));
  if (problems.length > 0) throw new Reported();
  // A renderer that fails in a pipe prints nothing, and an empty Bundle would delete everything.
  if (objects.length === 0) throw new FileError(`${filename.join(', ')}: holds no object for a Bundle`);
  if (flags.types) return typesOf(objects);
  const inline = bundleOf(name, flags, { objects });
  if (fitsInline(inline) && !flags.upload) return inline;

  const cluster = flags.cluster ?? process.env.LULLPLANE_CLUSTER;
  const store = flags.store ?? (cluster && (await storeOf(await connect(flags), cluster)));
  if (!store)
    throw new UsageError(
      'these objects go through S3: give --store, or a --cluster whose Cluster has settings.Bundle.store',
    );
  const source = await uploadObjects(objects, store, flags.namespace);
  console.error(`uploaded ${source.uri}`);
  return bundleOf(name, flags, { source });
}
