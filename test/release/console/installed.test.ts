import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { startSandbox } from '../../../infra/sandbox/sandbox.ts';
import { sdkOnlyProgram } from '../../harness/installed.ts';
import { scratchDirectory } from '../../harness/shell.ts';
import { pullJob } from '../../scenario/image-list-pull-job/fixtures.ts';
import { IN_BROWSER, newPage, press, shows, useBrowser } from './browser.ts';

useBrowser();

test.skipIf(IN_BROWSER.skip)('the installed package serves the console on Node.js 20, without a bundler', async () => {
  const { node, bin, cwd, bare } = await sdkOnlyProgram();
  const sandbox = await startSandbox({ directory: scratchDirectory() });
  onTestFinished(() => sandbox.stop());
  const server = spawn(node, [bin, 'console', '--allow-changes'], {
    cwd,
    env: { ...sandbox.environment, ...bare },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  onTestFinished(() => void server.kill());
  const [url] = /http:\S+/.exec(String(await once(server.stdout, 'data')))!;
  const page = await newPage();
  await page.goto(url);
  await shows(page, 'sandbox', '.row');

  const { resource } = await sandbox.client.apply(pullJob() as any);
  await page.getByRole('link', { name: 'warm' }).click();
  await press(page, 'Pause');
  await press(page, 'Pause', 'dialog');
  await shows(page, 'Pause: accepted');
  expect((await sandbox.client.get(resource))?.metadata.paused).toBe(true);
  expect(await (await fetch(new URL('/main.js', url))).text()).toMatch(/\/\* preact\n.*MIT/);
});
