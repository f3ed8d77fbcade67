// The stack under test.
import { join } from 'node:path';
import { ACTION_FUNCTION } from '../../lib/api/stack.ts';
import { kindsOf } from '../../lib/kinds/cluster/definition.ts';
import type { KindDefinition } from '../../lib/kit/kind.ts';
import type { Stack } from '../../lib/kit/stack.ts';
import type { Handler } from '../sandbox/aws/lambda-runtime.ts';
import type { EmulatorSettings } from '../sandbox/aws/moto.ts';
import type { Call, ClusterAccess, StandIn } from '../sandbox/cluster/stand-in.ts';
import { type FunctionPlan, functionPlans } from '../stack/functions.ts';
import { type CfnResource, type CfnResources, logicalId } from '../stack/names.ts';
import { type StackOptions, stackOptions } from '../stack/options.ts';
import { roleResources } from '../stack/roles.ts';

export interface HarnessOptions {
  /** Made afresh for each scenario, beside those of the built-in kinds. */
  standIns?: (cluster: ClusterAccess) => StandIn[];
  /** Judges an AWS call by the calling function's role, as the template has it. Without it, every call is allowed. */
  roleAllows?: (role: CfnResource, call: Call, emulator: () => Promise<EmulatorSettings>) => Promise<boolean>;
  /** A folder whose `functions/<name>.ts` run, in place of handlers that are made from the stack. */
  source?: string;
}

export interface Subject extends HarnessOptions {
  options: StackOptions;
  plans: FunctionPlan[];
  roleOf(name: string): CfnResource | undefined;
  handlerOf(name: string, source: string | undefined): Promise<Handler>;
}

export const testedOptions = (stack: Stack): StackOptions => stackOptions(kindsOf(stack), { logLevel: 'DEBUG' });

export function subjectOf(stack: Stack, given: HarnessOptions): Subject {
  const options = testedOptions(stack);
  const roles: CfnResources = roleResources(options);
  const made = new Map<string, Handler>();
  return {
    ...given,
    options,
    plans: functionPlans(options),
    roleOf: (name) => roles[logicalId(name, 'Role')],
    async handlerOf(name, source) {
      if (source) return ((await import(join(source, `functions/${name}.ts`))) as { handler: Handler }).handler;
      const handler = made.get(name) ?? ((await makeHandler(options.kinds, name)) as Handler);
      made.set(name, handler);
      return handler;
    },
  };
}

async function makeHandler(kinds: KindDefinition[], name: string): Promise<unknown> {
  // Only now, as the logger reads its environment when it is loaded.
  const runtime = await import('../../lib/runtime.ts');
  const engine: Record<string, (kinds: KindDefinition[]) => unknown> = {
    intake: runtime.intakeHandler,
    sweep: runtime.sweepHandler,
    'publish-transitions': runtime.publishHandler,
    [ACTION_FUNCTION]: runtime.actionHandler,
  };
  return Object.hasOwn(engine, name) ? engine[name]?.(kinds) : runtime.stepHandler(kinds, name);
}
