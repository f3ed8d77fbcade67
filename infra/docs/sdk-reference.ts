// The SDK's reference, from the declarations that the package exports and their comments.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Class, type Declaration, parseSync, type Span } from 'oxc-parser';
import { ROOT } from '../root.ts';

interface Entry {
  group: (typeof GROUPS)[number];
  name: string;
  text: string;
}

const GROUPS = ['The client', 'Functions', 'Errors', 'Types'] as const;

/** These are inferred from schemas, so their declarations say nothing. */
const SCHEMA_NOTE = 'Its fields are in [the contract](contract.md), or its JSON Schema in [schemas/](../schemas/).';

function parse(file: string) {
  const source = readFileSync(file, 'utf8');
  const { program, comments } = parseSync(file, source);
  const commentOn = ({ start }: Span) =>
    comments
      .find(({ type, end }) => type === 'Block' && end <= start && source.slice(end, start).trim() === '')
      ?.value.replaceAll(/^\s*\* ?/gm, '')
      .replace(/@example[^]*/, '')
      .trim() ?? '';
  const code = (start: number, end: number) => source.slice(start, end).replace(/\s*(=>)?\s*$/, '');
  return { program, commentOn, code };
}
type Module = ReturnType<typeof parse>;

const section = (comment: string, code: string) => [`\`\`\`ts\n${code}\n\`\`\``, comment].filter(Boolean).join('\n\n');

/** Its public members, each as a name, a comment and a signature. */
const membersOf = ({ body }: Class, { commentOn, code }: Module) =>
  body.body.flatMap((member) => {
    if (!('key' in member) || member.key.type !== 'Identifier') return [];
    const isMethod = member.type === 'MethodDefinition';
    const signature = code(member.start, (isMethod && member.value.body?.start) || member.end);
    return {
      name: member.key.name,
      isMethod,
      comment: commentOn(member),
      signature: signature.replaceAll('\n  ', '\n'),
    };
  });

function entriesOf(name: string, declaration: Declaration, comment: string, module: Module): Entry[] {
  const { start, end } = declaration;
  const entry = (group: Entry['group'], code: string) => [{ group, name, text: section(comment, code) }];
  if (declaration.type === 'FunctionDeclaration')
    return entry('Functions', module.code(start, declaration.body?.start ?? end));
  if (declaration.type === 'VariableDeclaration') {
    const value = declaration.declarations[0]?.init;
    return entry('Functions', module.code(start, value?.type === 'ArrowFunctionExpression' ? value.body.start : end));
  }
  if (declaration.type !== 'ClassDeclaration') {
    const code = module.code(start, end);
    return /= z\.(infer|input|output)</.test(code)
      ? [{ group: 'Types', name, text: SCHEMA_NOTE }]
      : entry('Types', code);
  }
  const members = membersOf(declaration, module);
  if (!declaration.superClass)
    return members
      .filter(({ isMethod }) => isMethod)
      .map((member) => ({ group: 'The client', name: member.name, text: section(member.comment, member.signature) }));
  const fields = members.filter(({ signature }) => signature.startsWith('readonly')).map(({ signature }) => signature);
  return entry('Errors', `${module.code(start, declaration.body.start)} { ${fields.join(' ')} }`.replace('{  }', '{}'));
}

function exported(file: string, local: string, name: string): Entry[] {
  const module = parse(file);
  // The last, as a schema and its type share a name.
  const statement = module.program.body.findLast((each) => {
    const declaration = each.type === 'ExportNamedDeclaration' ? each.declaration : undefined;
    const id = declaration?.type === 'VariableDeclaration' ? declaration.declarations[0]?.id : declaration?.id;
    return id?.type === 'Identifier' && id.name === local;
  });
  if (statement?.type !== 'ExportNamedDeclaration' || !statement.declaration)
    throw new Error(`${file} does not declare ${local}`);
  return entriesOf(name, statement.declaration, module.commentOn(statement), module);
}

export function sdkReference(): string {
  const index = join(ROOT, 'lib/client/index.ts');
  const { staticExports } = parseSync(index, readFileSync(index, 'utf8')).module;
  const entries = staticExports
    .flatMap((statement) => statement.entries)
    .flatMap(({ moduleRequest, importName, exportName }) =>
      exported(join(dirname(index), moduleRequest?.value ?? ''), importName.name ?? '', exportName.name ?? ''),
    );
  return `${[
    '# SDK reference',
    'This is all that `lullplane` exports; `npm run docs` generates it from the types. [The SDK page](sdk.md) has examples. The client is the class `Lullplane`.',
    ...GROUPS.flatMap((title) => [
      `## ${title}`,
      ...entries.filter(({ group }) => group === title).map(({ name, text }) => `### ${name}\n\n${text}`),
    ]),
  ].join('\n\n')}\n`;
}
