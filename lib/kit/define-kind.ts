import * as z from 'zod';
import type { KindDefinition } from './kind.ts';
import { type OwnedTypes, type Renderer, renderingParts } from './rendering.ts';

const Empty = z.strictObject({});
type Empty = typeof Empty;

type Defaulted = 'scope' | 'adminOnly' | 'checksAccess' | 'status' | 'settings' | 'bookkeeping' | 'columns';
type Derived = 'steps' | 'dueStep' | 'actions';

type Declared<K extends KindDefinition> = Omit<K, Defaulted | Derived> & Partial<Pick<K, Defaulted>>;

interface Stepped<K extends KindDefinition, StepName extends string> extends Pick<K, 'actions'> {
  steps: Record<StepName, K['steps'][string]>;
  /** Which step runs next, from what is stored. A kind with one step needs none. */
  dueStep?(resource: Parameters<K['dueStep']>[0]): NoInfer<StepName>;
}

/** A kind with steps of its own, for work that has an order or cannot be repeated. */
export function defineKind<
  const Name extends string,
  Spec extends z.ZodType,
  StepName extends string,
  Status extends z.ZodObject = Empty,
  Settings extends z.ZodType = Empty,
  const Hidden extends keyof z.output<Status> & string = never,
>(
  declared: Declared<KindDefinition<Name, Spec, Status, Settings, Hidden>> &
    Stepped<KindDefinition<Name, Spec, Status, Settings, Hidden>, StepName>,
): KindDefinition<Name, Spec, Status, Settings, Hidden>;
/** A kind that only renders objects. Its step, RBAC, pruning, deletion and previews are derived. */
export function defineKind<
  const Name extends string,
  Spec extends z.ZodType,
  Owns extends OwnedTypes,
  Status extends z.ZodObject = Empty,
  Settings extends z.ZodType = Empty,
>(
  declared: Declared<KindDefinition<Name, Spec, Status, Settings, never>> &
    Renderer<KindDefinition<Name, Spec, Status, Settings, never>, Owns>,
): KindDefinition<Name, Spec, Status, Settings, never>;
export function defineKind(
  declared: Declared<KindDefinition> & (Stepped<KindDefinition, string> | Renderer<KindDefinition, OwnedTypes>),
): KindDefinition {
  const { scope = 'namespace', status = Empty } = declared;
  const common = {
    adminOnly: scope === 'cluster',
    checksAccess: true,
    settings: Empty,
    bookkeeping: [],
    columns: [],
    ...('owns' in declared && { isWatchable: () => true }),
    ...declared,
    scope,
    status,
  };
  const parts = 'owns' in declared ? renderingParts({ ...declared, status }, () => kind) : declared;
  const [first = '', ...others] = Object.keys(parts.steps ?? {});
  const kind: KindDefinition = { dueStep: () => first, ...common, ...parts } as KindDefinition;

  const refuse = (isWrong: boolean, why: string) => {
    if (isWrong) throw new Error(`kind ${kind.kind}: ${why}`);
  };
  refuse(
    !/^[A-Z][A-Za-z0-9]{0,39}$/.test(kind.kind),
    'a name is up to 40 letters and digits, and starts with a capital',
  );
  refuse(
    kind.spansClusters === true && (!kind.sendsCommands || scope !== 'namespace'),
    'spansClusters needs sendsCommands and a namespace',
  );
  refuse(first === '', 'needs steps, or owns and render');
  refuse(others.length > 0 && !('dueStep' in declared), 'has several steps, and so needs dueStep');
  refuse(!kind.checksAccess && !kind.adminOnly, "only an adminOnly kind may do without the Cluster's access rules");
  const taken = ['observedGeneration', 'phase', 'phaseGeneration', 'conditions'].find((name) => name in status.shape);
  refuse(taken !== undefined, `status.${taken} is the engine's own field`);
  return kind;
}
