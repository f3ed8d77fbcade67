// The console in Chromium, at a desk's size and a phone's. With SCREENSHOTS=folder, every audited page is kept there.
import { join } from 'node:path';
import axe from 'axe-core';
import { type Browser, chromium, type Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { findProgram } from '../../../infra/toolchain/programs.mjs';
import { keyOf } from '../../../lib/api/resource.ts';
import { startConsole } from '../../../lib/console/server.ts';

export const SIZES = { desk: { width: 1360, height: 820 }, phone: { width: 375, height: 667 } };
/** Scenario options. */
export const IN_BROWSER = { skip: !findProgram('chromium') };
export const SOON = { timeout: 15_000, interval: 100 };

let browser: Browser;

export function useBrowser() {
  if (IN_BROWSER.skip) return;
  beforeAll(async () => {
    browser = await chromium.launch({
      executablePath: findProgram('chromium'),
      args: [
        '--disable-background-networking',
        '--disable-component-update',
        '--disable-sync',
        '--disable-quic',
        '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
      ],
    });
  });
  afterAll(() => browser.close());
}

/** The test fails if the page throws, breaks its content policy, or asks any server but its own. */
export async function newPage(viewport = SIZES.desk): Promise<Page> {
  const context = await browser.newContext({ viewport, locale: 'en-GB', timezoneId: 'UTC' });
  const page = await context.newPage();
  page.setDefaultTimeout(SOON.timeout);
  const faults: string[] = [];
  page.on('pageerror', ({ stack }) => faults.push(String(stack)));
  page.on('console', (message) => message.text().includes('Content Security Policy') && faults.push(message.text()));
  page.on('request', (request) => new URL(request.url()).hostname !== '127.0.0.1' && faults.push(request.url()));
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  return page;
}

export async function open(client, path = '', options = {}) {
  const server = await startConsole(client, options);
  onTestFinished(server.close);
  const [desk, phone] = await Promise.all([newPage(SIZES.desk), newPage(SIZES.phone)]);
  const both = (act: (page: Page) => Promise<unknown>) => Promise.all([desk, phone].map(act));
  const { origin, hash } = new URL(server.url);
  const visit = (to: string) => both((page) => page.goto(`${origin}/${to}`));
  await visit(path + hash);
  return { ...server, origin, desk, phone, both, visit };
}

export const pathOf = (ref, tab = '') => `resource?key=${keyOf(ref)}${tab && `&tab=${tab}`}`;
export const textOf = (page: Page, selector = 'main') => page.locator(selector).first().innerText();
export const shows = (page: Page, text: string | RegExp, selector = 'main') =>
  expect.poll(() => textOf(page, selector), SOON).toMatch(text);
export const lists = (page: Page, names: string[]) =>
  expect.poll(() => page.locator('.row .who a').allInnerTexts(), SOON).toEqual(names);
export const search = (page: Page, text: string) => page.getByRole('searchbox').fill(text);
export const press = (page: Page, name: string, within = 'main') =>
  page.locator(within).getByRole('button', { name, exact: true }).click();

/** Runs the stack meanwhile, for what the page must send a command for. */
export const comesToShow = (world, page: Page, text: string | RegExp, selector = 'main') =>
  expect.poll(async () => (await world.drain(), textOf(page, selector)), SOON).toMatch(text);

export async function isInView(page: Page, locator): Promise<boolean> {
  const [{ x, y, width, height }, screen] = [await locator.first().boundingBox(), page.viewportSize()!];
  return x >= 0 && y >= 0 && x + width <= screen.width && y + height <= screen.height;
}

/** Nothing serious for axe, in the light and in the dark, and nothing wider than the screen. */
export async function audit(page: Page, name: string) {
  const { width } = page.viewportSize()!;
  if (!(await page.evaluate('"axe" in window'))) await page.evaluate(axe.source);
  for (const colorScheme of ['dark', 'light'] as const) {
    await page.emulateMedia({ colorScheme });
    const { SCREENSHOTS } = process.env;
    if (SCREENSHOTS) await page.screenshot({ path: join(SCREENSHOTS, `${name}-${width}-${colorScheme}.png`) });
    const rules = colorScheme === 'dark' ? "runOnly: ['color-contrast']" : '';
    const { violations }: axe.AxeResults = await page.evaluate(`axe.run({ resultTypes: ['violations'], ${rules} })`);
    const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
    const found = serious.map(({ id, nodes: [first] }) => `${id}: ${first.html} ${first.failureSummary}`);
    expect.soft(found, `${name} at ${width} in the ${colorScheme}`).toEqual([]);
  }
  expect.soft(await page.evaluate('document.documentElement.scrollWidth'), name).toBeLessThanOrEqual(width);
}
