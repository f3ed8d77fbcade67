// One deployment: what it names, on top of what the stack already has.
import { resolve } from 'node:path';
import { displayName } from '../../lib/api/resource.ts';
import { plural } from '../../lib/api/values.ts';
import { KnownKinds } from '../../lib/client/known-kinds.ts';
import { Reader } from '../../lib/client/reader.ts';
import type { AwsSettings } from '../../lib/client/stack.ts';
import type { KindDefinition } from '../../lib/kit/kind.ts';
import { Table } from '../../lib/store/table.ts';
import { deployedKinds, deployedParameters, deployedSchedules } from './deployed.ts';
import type { Template } from './names.ts';
import { DEFAULTS, PARAMETER_NAMES, type Parameters, type StackOptions, stackOptions } from './options.ts';
import { serverlessResources } from './resources.ts';

export interface Deployment {
  deployed?: Template;
  named: Parameters;
  parameters: Parameters;
  options: StackOptions;
  /** The `resources` section of serverless.yml. */
  resources: Template;
}

export function planDeployment(kinds: readonly KindDefinition[], named: Parameters, deployed?: Template): Deployment {
  const before = deployed ? deployedParameters(deployed) : {};
  const given = Object.entries({ ...before, ...named });
  const parameters = Object.fromEntries(given.filter(([, value]) => value !== ''));
  if (before.existingTableStreamArn && !parameters.existingTableStreamArn)
    throw new Error(
      'without existingTableStreamArn the stack would forget every resource; name another table, or remove the stack',
    );
  const keys = new Set([...(deployed?.Metadata?.LullplaneFormerKeys ?? []), before.kmsKeyArn ?? []].flat());
  const formerKeys = [...keys].filter((key) => key !== parameters.kmsKeyArn);
  const options = { ...stackOptions(kinds, parameters), formerKeys };
  // For a project, osls runs in the build's folder.
  const { LULLPLANE_PROJECT: project } = process.env;
  if (project && options.schedules) options.schedules = resolve(project, options.schedules);
  const { Resources, Outputs } = serverlessResources(options);
  const keptSchedules = deployed && !options.schedules && !('schedules' in named) ? deployedSchedules(deployed) : {};
  const Metadata = { LullplaneParameters: parameters, LullplaneFormerKeys: formerKeys };
  return {
    deployed,
    named,
    parameters,
    options,
    resources: { Metadata, Resources: { ...Resources, ...keptSchedules }, Outputs },
  };
}

export function describeChanges({ deployed, named, parameters }: Deployment, next: Template): string {
  const [before, after]: Parameters[] = [
    { ...DEFAULTS, ...(deployed && deployedParameters(deployed)) },
    { ...DEFAULTS, ...parameters },
  ];
  const changes = PARAMETER_NAMES.flatMap((name) => {
    const [was = '(none)', is = '(none)'] = [before?.[name], after?.[name]];
    if (was !== is) return `  ~ ${name}: ${was} → ${is}`;
    return name in named || after?.[name] === DEFAULTS[name] ? [] : `  = ${name}: ${is} (kept)`;
  });
  const only = (mark: string, here: Template['Resources'] = {}, there: Template['Resources'] = {}) =>
    Object.entries(here).flatMap(([id, { Type }]) => (id in there ? [] : `  ${mark} ${Type} ${id}`));
  const lines = [
    ...changes,
    ...only('+', next.Resources, deployed?.Resources),
    ...only('-', deployed?.Resources, next.Resources),
  ];
  return lines.length > 0
    ? ['Compared with the deployed stack:', ...lines].join('\n')
    : 'No parameter changes, and no resource is added or removed.';
}

/** Without its functions, nothing would finish or clean up after a kind's resources. */
export async function refuseStrandedKinds({ deployed, options }: Deployment, stack: string, aws: AwsSettings) {
  const dropped = deployed
    ? deployedKinds(deployed).filter((name) => !options.kinds.some(({ kind }) => kind === name))
    : [];
  if (dropped.length === 0) return;
  const attached = deployed?.Outputs.TableName?.Value;
  const reader = new Reader(
    new Table(typeof attached === 'string' ? attached : stack, aws),
    new KnownKinds([], undefined),
  );
  const left = (await Promise.all(dropped.map((kind) => reader.list({ kind })))).flat();
  if (!left[0]) return;
  const { kind, metadata } = left[0];
  throw new Error(
    `this deployment's kinds leave out ${plural(left.length, 'resource')}, such as ${displayName({ kind, ...metadata })} on ${metadata.cluster}; delete them first, with --orphan to keep their objects`,
  );
}
