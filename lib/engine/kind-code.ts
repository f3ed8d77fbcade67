// Finds what a kind names lazily, among the exports of its module.
import { environment } from '../cloud/environment.ts';
import type { Actions } from '../kit/actions.ts';
import type { KindDefinition } from '../kit/kind.ts';
import type { Step } from '../kit/step.ts';

/** `--param kinds` picks among those that a function was built with. */
export const deployed = (kinds: readonly KindDefinition[]): KindDefinition[] =>
  kinds.filter(({ kind }) => environment.kinds.includes(kind));

export async function loadStep(kinds: readonly KindDefinition[], name: string): Promise<Step> {
  const kind = kinds.find(({ steps }) => Object.hasOwn(steps, name));
  const exported = Object.values((await kind?.steps[name]?.load()) ?? {}) as Partial<Step>[];
  const run = exported.find((each) => each?.name === name && each.run)?.run;
  if (!kind || !run) throw new Error(`no kind's load gives a module that exports defineStep(…, '${name}', …)`);
  return { kind, name, run };
}

export async function loadActions(kind: KindDefinition): Promise<Actions> {
  if (!kind.actions) return { kind };
  const exported = Object.values(await kind.actions()) as Partial<Actions>[];
  const found = exported.find((each) => each?.kind?.kind === kind.kind);
  if (!found) throw new Error(`the actions of ${kind.kind} give no module that exports defineActions(…)`);
  return { ...found, kind };
}
