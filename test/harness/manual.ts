// The manual's examples. A block's fence says what is done with it:
// `sh` is run, `console` is run and its output compared, and `shell` is parsed, as it needs AWS or sets a sandbox up.
import { globSync, readFileSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect } from 'vitest';
import { run, scratchDirectory } from './shell.ts';

export const PAGES = globSync(['README.md', 'docs/**/*.md']).toSorted();

/** `file` is the name that the sentence before the block gives it. */
export const blocksOf = (page) =>
  [...readFileSync(page, 'utf8').matchAll(/(?:as\s`([\w.-]+)`:\n\n)?^( *)```(\w*)\n(.*?)^\2```/gms)].map(
    ([, file, indent, type, text]) => ({ file, type, text: text.replaceAll(new RegExp(`^${indent}`, 'gm'), '') }),
  );

export const exchangesOf = (text) =>
  text
    .split(/^\$ /m)
    .slice(1)
    .map((exchange) => {
      const [command, ...output] = exchange.trimEnd().split('\n');
      return { command, output };
    });

/** Without what differs between runs: figures, ids, and the widths of columns. */
const plain = (line) =>
  line
    .replaceAll(/\b(A[IR][DO]A\w+|(?=[a-f-]*\d)[0-9a-f-]{8,})\b/g, '0')
    .replaceAll(/\b\d+(\.\d+)?(ms|[smh])?\b/g, '0')
    .replaceAll(/\d+/g, '0')
    .replaceAll(/\s+/g, ' ')
    .trim();

/** `…` stands for any text, or any lines. */
function isShown(output, printed) {
  const literal = (text) => text.replaceAll(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const lines = output.map((line) =>
    line === '…' ? '(.*\n)*' : `${plain(line).split('…').map(literal).join('.*')}\n`,
  );
  const actual = printed.split('\n').slice(0, -1).map(plain).join('\n');
  return new RegExp(`^${lines.join('')}$`).test(printed && `${actual}\n`);
}

/** Runs a page's blocks in one shell. Only a command that is shown with its error or its differences may fail. */
export async function followPage(page, { prelude = '', types = ['sh'], cwd = '', env = {} }) {
  if (!cwd) symlinkSync(resolve('examples'), join((cwd = scratchDirectory()), 'examples'));
  const exchanges: any[] = [];
  const script = blocksOf(page).flatMap(({ file, type, text }) => {
    if (file) return `cat > ${file} <<'END_OF_FILE'\n${text}END_OF_FILE`;
    if (types.includes(type)) return text;
    return (type === 'console' ? exchangesOf(text) : []).map((exchange) => {
      exchanges.push(exchange);
      const mayFail = / diff /.test(exchange.command) || exchange.output.some((line) => /^(error|<stdin>):/.test(line));
      return `echo @@@; { ${exchange.command}; } 2>&1 ${mayFail ? '|| [ $? = 1 ]' : ''}\necho @@@`;
    });
  });
  const shell = ['240', 'bash', '-eo', 'pipefail', '-c', [prelude, ...script].join('\n')];
  const { status, stdout, stderr } = await run('timeout', shell, { cwd, env });
  const printed = stdout.split('@@@\n').filter((_, index) => index % 2 === 1);
  const surprises = printed.flatMap((text, at) =>
    isShown(exchanges[at].output, text) ? [] : `$ ${exchanges[at].command}\n${text}`,
  );
  if (surprises.length > 0)
    throw new Error(`${page} shows something else than:\n${surprises.join('')}${status ? stderr : ''}`);
  expect([status, printed.length], `${stdout.slice(-1500)}\n${stderr.slice(-1500)}`).toEqual([0, exchanges.length]);
}
