// Follows the tutorial in an empty folder: it runs each command, writes each file, and compares each output.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { IS_SOAK } from '../harness/soak.ts';
import { packedFile, sdkOnlyProgram, userMachine } from '../harness/installed.ts';
import { scratchDirectory, succeed, USER_ENV } from '../harness/shell.ts';

const [TUTORIAL, OWN_STEP] = readFileSync('docs/adding-a-kind.md', 'utf8').split(/^(?=## 5\.)/m);

const blocksOf = (page) =>
  [...page.matchAll(/(?:`([\w/.-]+)`:\n\n)?^```(\w+)\n(.*?)^```/gms)].map(([, path, type, text]) => ({
    path,
    type,
    text,
  }));
/** Without ages and the widths of columns. */
const plain = (text) => text.replaceAll(/\b\d+[sm]\b/g, 'AGE').replaceAll(/ +/g, ' ');

async function follow(page, shell, onFile, afterCommands = async (_commands) => {}) {
  let output = '';
  const expectPrinted = (text) => expect(plain(output)).toContain(plain(text));
  for (const { path, type, text } of blocksOf(page)) {
    if (type === 'ts') onFile(path, text);
    else if (type === 'text') expectPrinted(text);
    else {
      output = await shell(text);
      await afterCommands(text);
    }
  }
}

// Installing from git builds the whole package again, so that and the second kind wait for the soak.
test.each(
  IS_SOAK ? [['a git URL', async () => `git+file://${resolve('.')}`, true]] : [['a packed file', packedFile, false]],
)('the tutorial works from %s', async (_source, locate, goesOn) => {
  const cwd = scratchDirectory();
  const env = { ...(await userMachine()).env, LULLPLANE_PACKAGE: await locate() };
  let exports = '';
  const shell = (script) => succeed('bash', ['-ec', `${exports}\n${script}`], { cwd, env });
  const read = (path) => readFileSync(join(cwd, path), 'utf8');
  onTestFinished(async () => {
    if (existsSync(join(cwd, 'node_modules/lullplane'))) await shell('npx lullplane sandbox down');
  });

  const done: string[] = [];
  const isAsGenerated = (path, text) => expect(read(path)).toBe(text);
  await follow(TUTORIAL, shell, isAsGenerated, async (commands) => {
    if (commands.includes('sandbox up')) {
      exports = await shell('npx lullplane sandbox env');
      const variables = JSON.parse(await shell('node -p "JSON.stringify(process.env)"'));
      await useWithoutItsCode(variables, shell);
      done.push('used');
    }
    if (commands.includes('sandbox down')) exports = '';
  });
  expect(done).toEqual(['used']);
  expect(read('kinds/pod-budget.ts').split('\n').length).toBeLessThan(40);
  const resources = () => Object.keys(JSON.parse(read('.lullplane/template.json')).Resources);
  expect(resources()).toEqual(expect.arrayContaining(['SyncPodBudgetQueue', 'SyncPodBudgetRole']));
  if (!goesOn) return;

  await follow(OWN_STEP, shell, (path, text) => writeFileSync(join(cwd, path), text));
  expect(resources()).toContain('CopyConfigQueue');
  await succeed(resolve('node_modules/.bin/tsc'), [], { cwd });
});

/** From another folder, whose command line has only the built-in kinds. */
async function useWithoutItsCode(variables, inProject) {
  const program = await sdkOnlyProgram();
  const lullplane = (...args) => program.lullplane(args, variables);
  const budget = (pods) => {
    const manifest = { apiVersion: 'example.com/v1', kind: 'PodBudget', metadata: { name: 'other' }, spec: { pods } };
    writeFileSync(join(program.cwd, 'budget.json'), JSON.stringify(manifest));
    return ['-f', 'budget.json'];
  };
  await expect(lullplane('validate', ...budget(7))).rejects.toThrow('PodBudget');
  await expect(lullplane('apply', ...budget(-1))).rejects.toThrow('spec.pods');
  await lullplane('apply', ...budget(7), '--wait');
  expect(await inProject('kubectl get resourcequota other -o jsonpath={.spec.hard.pods}')).toBe('7');
  expect(await lullplane('get', 'podbudgets')).toMatch(/USED.*\nother +Enforced +True +Enforced +0 /);
  expect(await lullplane('describe', 'podbudget', 'other')).toContain('0 pods run');
  expect(await lullplane('explain', 'podbudget.spec')).toContain('How many pods the namespace may run.');

  const server = spawn(program.node, [program.bin, 'console'], {
    cwd: program.cwd,
    env: { ...USER_ENV, ...variables, ...program.bare },
  });
  onTestFinished(() => void server.kill());
  const [url] = /http:\S+/.exec(String(await once(server.stdout, 'data')))!;
  const read = async (path) => (await fetch(url + path, { headers: { 'x-lullplane-console': '' } })).text();
  await expect.poll(() => read('api/resources'), { timeout: 10_000 }).toMatch(/PodBudget[^]*other/);
  expect(await read('api/resource?key=sandbox/PodBudget/default/other')).toContain('0 pods run');

  await lullplane('delete', 'podbudget', 'other', '--wait');
  expect(await inProject('kubectl get resourcequotas -o name')).toBe('resourcequota/team\n');
}
