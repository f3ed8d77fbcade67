// What a stack's catalog says of its kinds.
import type { Command } from 'commander';
import { unknownName } from '../../api/problems.ts';
import { fieldsOf } from '../../client/fields.ts';
import { UsageError } from '../errors.ts';
import { connect, onRun, outputOption } from '../options.ts';
import { formatTable, printData } from '../print.ts';

const DEEPEST = 12;

export function addKindCommands(program: Command): void {
  const kinds = program.command('kinds').description("list the stack's kinds").addOption(outputOption());
  onRun(kinds, async (_args, flags) => {
    const { catalog = [] } = (await connect(flags)).kinds;
    const rows = catalog.map(({ kind, aliases, apiVersions, scope, adminOnly }) => [
      kind,
      aliases.join(),
      apiVersions.join(),
      String(scope === 'namespace'),
      adminOnly ? 'admin' : 'commands',
    ]);
    if (!printData(catalog, flags.output))
      console.log(formatTable(['KIND', 'ALIASES', 'APIVERSIONS', 'NAMESPACED', 'QUEUE'], rows));
  });

  const explain = program
    .command('explain <kind[.field]>')
    .description("print a kind's fields, such as import or import.spec.source")
    .option('--recursive', 'at every depth')
    .addOption(outputOption());
  onRun<{ recursive?: boolean }>(explain, async ([subject = ''], flags) => {
    const [kind = '', ...parts] = subject.replaceAll('[]', '').split('.');
    const all = fieldsOf({ properties: await (await connect(flags)).schemas(kind) }, DEEPEST);
    const partsOf = (path: string) => path.replaceAll('[]', '').split('.');
    const below = (prefix: string[]) =>
      all.filter(({ path }) => prefix.every((part, index) => partsOf(path)[index] === part));
    const wrong = parts.findIndex((_, index) => below(parts.slice(0, index + 1)).length === 0);
    if (wrong >= 0) {
      const known = new Set(below(parts.slice(0, wrong)).flatMap(({ path }) => partsOf(path)[wrong] ?? []));
      throw new UsageError(unknownName('field', parts[wrong] ?? '', [...known]));
    }
    const depth = flags.recursive ? DEEPEST : Math.max(2, parts.length + 1);
    const fields = below(parts).filter(({ path }) => partsOf(path).length <= depth);
    const rows = fields.map(({ path, type, fallback, description }) => [path, type, fallback, description]);
    if (!printData(fields, flags.output)) console.log(formatTable(['FIELD', 'TYPE', 'DEFAULT', 'MEANING'], rows));
  });
}
