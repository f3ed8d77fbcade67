// What serverless.yml loads.
import { unknownName } from '../../lib/api/problems.ts';
import { kinds } from '../../lib/kinds/index.ts';
import { serverlessFunctions } from './functions.ts';
import { PARAMETER_NAMES, type StackOptions, stackOptions } from './options.ts';
import { serverlessResources } from './resources.ts';

interface Osls {
  options: { param?: string[] };
  resolveVariable: (expression: string) => Promise<unknown>;
}

async function optionsOf({ options, resolveVariable }: Osls): Promise<StackOptions> {
  const misspelt = options.param
    ?.map((pair) => pair.split('=')[0] ?? '')
    .find((name) => !PARAMETER_NAMES.includes(name));
  if (misspelt !== undefined) throw new Error(unknownName('parameter', misspelt, PARAMETER_NAMES));
  const values = await Promise.all(
    PARAMETER_NAMES.map(async (name) => [name, await resolveVariable(`param:${name}, ''`)] as const),
  );
  return stackOptions(kinds, Object.fromEntries(values));
}

export const functions = async (osls: Osls) => serverlessFunctions(await optionsOf(osls));
export const resources = async (osls: Osls) => serverlessResources(await optionsOf(osls));
