// The whole command line: the SDK's commands, and those that need the sandbox.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onRun } from '../lib/cli/options.ts';
import { createProgram, runProgram } from '../lib/cli/program.ts';
import { ROOT } from './root.ts';
import { addSandboxCommands } from './sandbox/commands.ts';

const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')) as { version: string };
const program = createProgram(version);
addSandboxCommands(program);
onRun(program.command('demo').description('run every kind in a sandbox, and show what happens'), async () =>
  (await import('./demo/demo.ts')).runDemo(),
);

// A closed pipe, as with `| head`, is no error.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));
process.exitCode = await runProgram(program, process.argv.slice(2));
