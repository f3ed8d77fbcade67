// The npm scripts. Each first installs what it needs, so that none has a set-up step.
import { main, provideModules, ROOT, run } from './launch.mjs';
import { providePrograms, SetupError } from './programs.mjs';

const [task = '', ...args] = process.argv.slice(2);

/** @type {import('./programs.mjs').GroupName[]} */
const SANDBOX = ['moto', 'kubernetes', 'etcd', 'kubectl'];

const builder = () => import('./build.mjs');
/** @param {string} program @param {string[]} rest */
const inRoot = (program, ...rest) => run(program, [...rest, ...args], { cwd: ROOT });

/** @param {import('./programs.mjs').GroupName[]} programs @param {string} program @param {string[]} rest */
async function withSandbox(programs, program, ...rest) {
  await providePrograms([...SANDBOX, ...programs]);
  // Scenarios run the sources.
  const files = args.filter((arg) => /(^|\/)test\//.test(arg));
  if (files.length === 0 || files.some((file) => !file.includes('test/scenario/')))
    await (await builder()).buildSandbox();
  return inRoot(program, ...rest);
}

/** @param {string} command */
async function osls(command) {
  await (await builder()).buildStack();
  return inRoot('osls', command);
}

/** @type {Record<string, () => Promise<number>>} */
const TASKS = {
  test: () => withSandbox(['aws'], 'vitest', 'run'),
  soak() {
    // Vitest's own flag would share out files, and not kill points.
    const at = args.findIndex((arg) => /^--shard(=|$)/.test(arg));
    if (at >= 0) {
      const shard = args
        .splice(at, args[at] === '--shard' ? 2 : 1)
        .join('=')
        .slice('--shard='.length);
      const [, index, count] = /^([1-9]\d*)\/(\d+)$/.exec(shard) ?? [];
      if (!(Number(index) <= Number(count))) throw new SetupError('--shard takes I/N, such as 3/100, with I at most N');
      process.env.LULLPLANE_SOAK_SHARD = shard;
    }
    return withSandbox([], 'vitest', 'run', '--mode', 'soak');
  },
  'test:node': () => withSandbox(['kubelet'], 'bash', 'test/node/run.sh'),
  'test:release': () => withSandbox(['boto3', 'lambda-ric'], 'vitest', 'run', '--mode', 'release'),
  bench: () => withSandbox([], 'node', 'test/bench/main.ts'),
  package: () => osls('package'),
  deploy: () => osls('deploy'),
  lint: async () =>
    (await inRoot('oxlint', '--type-aware', '--deny-warnings')) ||
    (await inRoot('oxfmt', '--check')) ||
    run('knip', [], { cwd: ROOT }),
  // publint checks what was built.
  'lint:package': async () =>
    (await run('node', ['infra/toolchain/prepare.mjs'], { cwd: ROOT })) || inRoot('publint', '--strict'),
  async 'lint:template'() {
    await providePrograms(['cfn-lint']);
    return inRoot('cfn-lint', ...(await (await builder()).buildTemplatesToLint()));
  },
  typecheck: async () => (await inRoot('tsc', '--noEmit')) || inRoot('tsc', '--project', 'lib/console/web'),
  format: () => inRoot('oxfmt'),
  docs: () => inRoot('node', 'infra/docs/write.ts'),
};

await main(async () => {
  const start = TASKS[task];
  if (!start) throw new Error(`no task "${task}"`);
  await providePrograms(['node']);
  await provideModules();
  return start();
});
