// `lullplane init | test | build | deploy`.
import { createRequire } from 'node:module';
import { dirname, join, relative } from 'node:path';
import type { Command } from 'commander';
import { plural } from '../../lib/api/values.ts';
import { Reported, UsageError } from '../../lib/cli/errors.ts';
import { onRun } from '../../lib/cli/options.ts';
import { run } from '../toolchain/launch.mjs';
import { findProject, requireTools } from './project.ts';

const MINUTE = 60_000;

async function runTool(program: string, args: string[], cwd: string, env: Record<string, string>): Promise<void> {
  if ((await run(process.execPath, [program, ...args], { cwd, env })) !== 0) throw new Reported();
}

export function addProjectCommands(program: Command): void {
  const passingOn = (name: string, description: string, flags: string) =>
    program.command(name).description(description).argument('[flags...]', flags).allowUnknownOption();
  const OSLS_FLAGS = 'for osls, such as --stage prod --region eu-west-1 --param name=value';

  onRun(program.command('init').description('start a project with a kind of your own, in this folder'), async () =>
    (await import('../init/init.ts')).init(process.cwd()),
  );

  const test = passingOn('test', "run the project's tests against a real API server", 'for vitest, such as a file');
  onRun<{ soak?: boolean }>(
    test.option('--soak', 'kill functions at every place, and not only after writes'),
    async (args, { soak }) => {
      requireTools('dynalite', 'vitest');
      const vitest = join(dirname(createRequire(import.meta.url).resolve('vitest/package.json')), 'vitest.mjs');
      // Each worker starts one control plane, and keeps it for all its files.
      const defaults = ['--no-isolate', '--maxWorkers=2', `--testTimeout=${(soak ? 20 : 4) * MINUTE}`].filter(
        (flag) => !args.some((arg) => arg.split('=')[0] === flag.split('=')[0]),
      );
      await runTool(vitest, ['run', ...defaults, ...args], findProject().root, {
        LULLPLANE_TEST_MODE: soak ? 'soak' : 'test',
      });
    },
  );

  onRun(passingOn('build', 'write the functions and the template into .lullplane/', OSLS_FLAGS), async (args) => {
    const { withBuild, writePackage } = await import('./build.ts');
    await withBuild(findProject(), async (build) => {
      await writePackage(build, args);
      const names = build.kinds.map(({ kind }) => kind).join(', ');
      console.log(`Built ${plural(build.kinds.length, 'kind')} into ${relative('.', build.root)}: ${names}`);
    });
  });

  onRun(passingOn('deploy', 'build, and deploy the stack to AWS', OSLS_FLAGS), async (args, { stack }) => {
    if (stack) throw new UsageError('deploy names its stack lullplane-STAGE: give --stage, and not --stack');
    const { withBuild } = await import('./build.ts');
    await withBuild(findProject(), async ({ root, variables }) =>
      runTool((await import('../toolchain/packaging.mjs')).oslsProgram(), ['deploy', ...args], root, variables),
    );
  });
}
