import { Command, CommanderError } from 'commander';
import { UnknownKind } from '../client/errors.ts';
import { addBundleCommand } from './commands/bundle.ts';
import { addChangeCommands } from './commands/changes.ts';
import { addClusterCommands } from './commands/cluster.ts';
import { addCompletionCommands } from './commands/completion.ts';
import { addPodCommands } from './commands/pods.ts';
import { addWaitCommand } from './commands/wait.ts';
import { addEditCommands } from './commands/edits.ts';
import { addEventCommands } from './commands/events.ts';
import { addKindCommands } from './commands/kinds.ts';
import { addManifestCommands } from './commands/manifests.ts';
import { addMoveCommands } from './commands/move.ts';
import { addOperationCommands } from './commands/operations.ts';
import { addReadCommands } from './commands/reads.ts';
import { addReleaseCommands } from './commands/releases.ts';
import { addRunCommand } from './commands/run.ts';
import { addSelftestCommand } from './commands/selftest.ts';
import { printError, Reported, UsageError } from './errors.ts';
import { type LoadKinds, parseName, useKinds } from './options.ts';

export function createProgram(version: string, loadKinds?: LoadKinds): Command {
  if (loadKinds) useKinds(loadKinds);
  const program = new Command('lullplane')
    .description('Kubernetes operators without the operator pods')
    .version(version)
    .option('--stack <name>', 'the CloudFormation stack (LULLPLANE_STACK)', parseName)
    .option('--cluster <name>', 'the registered cluster (LULLPLANE_CLUSTER)', parseName)
    .option('-n, --namespace <name>', '"default" by default', parseName)
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError('(add --help for usage)')
    .exitOverride();
  for (const add of [
    addManifestCommands,
    addBundleCommand,
    addReadCommands,
    addWaitCommand,
    addPodCommands,
    addChangeCommands,
    addEditCommands,
    addRunCommand,
    addReleaseCommands,
    addEventCommands,
    addKindCommands,
    addMoveCommands,
    addClusterCommands,
    addOperationCommands,
    addCompletionCommands,
  ])
    add(program);
  addSelftestCommand(program);
  return program;
}

/** Returns the exit status: 0 on success, 1 on a rejection, failure or time-out, 2 on wrong usage or any error of `diff`. */
export async function runProgram(program: Command, args: string[]): Promise<number> {
  try {
    await program.parseAsync(args, { from: 'user' });
    return 0;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
    printError(error);
    if (error instanceof Reported) return error.exitStatus;
    return error instanceof UsageError || error instanceof UnknownKind ? 2 : 1;
  }
}
