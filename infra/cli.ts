// The whole command line: the SDK's commands, and those that need a project or the sandbox.
import { onRun } from '../lib/cli/options.ts';
import { createProgram, runProgram } from '../lib/cli/program.ts';
import { addProjectCommands } from './project/commands.ts';
import { findProject, loadKinds, ownPackage } from './project/project.ts';
import { addSandboxCommands } from './sandbox/commands.ts';

const program = createProgram(ownPackage.version, () => loadKinds(findProject()));
addProjectCommands(program);
addSandboxCommands(program);
onRun(program.command('demo').description('run every built-in kind in a sandbox, and show what happens'), async () =>
  (await import('./demo/demo.ts')).runDemo(),
);

// A closed pipe, as with `| head`, is no error.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));
process.exitCode = await runProgram(program, process.argv.slice(2));
