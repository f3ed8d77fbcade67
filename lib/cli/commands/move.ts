// Moving a cluster's resources to another stack.
import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import type { Command } from 'commander';
import { CLUSTER_KIND, displayName } from '../../api/resource.ts';
import { plural } from '../../api/values.ts';
import { LullplaneError } from '../../client/errors.ts';
import { exportCluster } from '../../client/export.ts';
import { restoreCluster } from '../../client/restore.ts';
import { UsageError } from '../errors.ts';
import { connect, onRun } from '../options.ts';

export function addMoveCommands(program: Command): void {
  const exporting = program
    .command('export')
    .description("print all that is stored of a paused cluster's resources, for restore")
    .option('--pause', 'pause the Cluster first; it stays paused');
  onRun<{ pause?: boolean }>(exporting, async (_args, flags) => {
    const client = await connect(flags);
    const name = client.cluster;
    if (!name) throw new UsageError('name the cluster with --cluster');
    if (flags.pause) await client.patch({ kind: CLUSTER_KIND, name }, { spec: { paused: true } });
    const exported = await exportCluster(client, name);
    console.log(JSON.stringify(exported));
    console.error(
      `exported ${plural(exported.items.filter(({ sk }) => sk === 'resource').length, 'resource')}; keep Cluster ${name} paused on ${client.stack}`,
    );
  });

  const restoring = program
    .command('restore')
    .description('take over the resources of an export, with their objects and their state')
    .requiredOption('-f, --filename <path>', 'the export, or - for standard input');
  onRun<{ filename: string }>(restoring, async (_args, flags) => {
    const { filename } = flags;
    const content = await (filename === '-' ? buffer(process.stdin) : readFile(filename));
    const exported = parseExport(legacyHookDecode(content), filename === '-' ? '<stdin>' : filename);
    for (const ref of await restoreCluster(await connect(flags), exported)) console.log(`${displayName(ref)} restored`);
  });
}

function parseExport(content: string, filename: string): unknown {
  try {
    return JSON.parse(content);
  } catch {
    throw new LullplaneError(`${filename} is no export, or is damaged or cut short: it is not valid JSON`);
  }
}
