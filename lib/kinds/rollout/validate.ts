import {
  canonicalJson,
  checkKind,
  checkManifest,
  isRecord,
  type KindDefinition,
  type Manifest,
  type Problem,
  unknownName,
  unless,
  when,
} from '../../kit/index.ts';
import { fillCluster, identityOf, isAimedAt, overridden, releaseId, under } from './release.ts';
import type { Rollout, Spec } from './schema.ts';

export const MAX_SKIPS = 200;

type Kinds = readonly KindDefinition[];
type Template = Spec['resources'][number];

/** What can be said without a cluster. The first step checks each resource in each cluster. */
export function validate({ metadata: { namespace }, spec }: Manifest<Spec>, { kinds }: { kinds: Kinds }): Problem[] {
  const { resources, stages, overrides } = spec;
  const identities = resources.map((template) => canonicalJson(identityOf(template, namespace)));
  return [
    ...secretsIn({ resources, overrides }, 'spec'),
    ...stages.flatMap(({ name }, index) =>
      when(
        stages.findIndex((stage) => stage.name === name) < index,
        `spec.stages[${index}].name`,
        'is taken by an earlier stage',
      ),
    ),
    ...resources.flatMap((template, index) =>
      under(`spec.resources[${index}]`, [
        ...when(
          identities.indexOf(identities[index] ?? '') < index,
          'metadata.name',
          'is taken by an earlier resource',
        ),
        ...resourceProblems(
          template,
          overrides.some((each) => isAimedAt(each, template, namespace)),
          kinds,
        ),
      ]),
    ),
    ...overrides.flatMap((override, index) => {
      const [template, another] = resources.filter((each) => isAimedAt(override, each, namespace));
      const { kind, name, patch } = override;
      return under(`spec.overrides[${index}]`, [
        ...unless(template, 'name', `spec.resources has no ${kind} "${name}"`),
        ...when(another, 'namespace', `is needed, as spec.resources has more than one ${kind} "${name}"`),
        ...under('patch', template ? patchProblems(patch, overridden(template, override, kinds), kinds) : []),
      ]);
    }),
  ];
}

/** A child's own checks come too late for these, as the Rollout's manifest is stored before them. */
function secretsIn(value: unknown, path: string): Problem[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => secretsIn(item, `${path}[${index}]`));
  if (!isRecord(value)) return [];
  const hasData = [value.data, value.stringData].some((data) => Object.keys(data ?? {}).length > 0);
  if (value.kind === 'Secret' && hasData)
    return [{ path, message: 'has data, and Lullplane stores no secrets; create it another way' }];
  return Object.entries(value).flatMap(([key, inner]) => secretsIn(inner, `${path}.${key}`));
}

const sampled = <T>(template: T) => fillCluster(template, 'sample', () => 'sample');

/** Where a cluster's labels or an override have a say, only a field that does not exist is sure to be wrong. */
const isUnknownField = ({ message }: Problem) => message.startsWith('unknown field');

function resourceProblems(template: Template, hasOverrides: boolean, kinds: Kinds): Problem[] {
  const { value: kind, problems: unknown } = checkKind(kinds, template.kind);
  if (unknown) return unknown;
  if (kind.adminOnly || kind.scope === 'cluster' || kind.spansClusters)
    return [{ path: 'kind', message: `a ${kind.kind} cannot be rolled out` }];
  if (!isRecord(template.metadata) || typeof template.metadata.name !== 'string')
    return [{ path: 'metadata.name', message: 'is required' }];
  const { value: filled, problems: marks } = sampled(template);
  if (marks) return marks;
  const { value: manifest, problems = [] } = checkManifest(kind, filled);
  if (hasOverrides || canonicalJson(filled) !== canonicalJson(template)) return problems.filter(isUnknownField);
  return manifest ? (kind.validate?.(manifest, { kinds }) ?? []) : problems;
}

function patchProblems(patch: Template, whole: Template, kinds: Kinds): Problem[] {
  const kind = kinds.find((each) => each.kind === whole.kind);
  if (!kind || (patch.kind ?? kind.kind) !== kind.kind) return when(patch.kind, 'kind', 'cannot be overridden');
  const { problems: marks } = sampled(patch);
  if (marks) return marks;
  return (checkManifest(kind, sampled(whole).value ?? whole).problems ?? []).filter(isUnknownField);
}

/** What waits for approval, unless a newer release has overtaken it. */
export const awaited = ({ spec, status }: Rollout) =>
  status.release === releaseId(spec) ? status.awaiting : undefined;

export function refuseApproval(rollout: Rollout, { stage }: Record<string, unknown>): Problem[] {
  if (typeof stage !== 'string')
    return unless(awaited(rollout), 'stage', 'nothing waits for approval now; name a stage to approve it in advance');
  const { stages } = rollout.spec;
  const found = stages.find(({ name }) => name === stage);
  if (!found)
    return [
      {
        path: 'stage',
        message: unknownName(
          'stage',
          stage,
          stages.map(({ name }) => name),
        ),
      },
    ];
  return unless(found.approval, 'stage', `stage ${stage} needs no approval`);
}

export const refuseSkip = ({ status: { skipped = [] } }: Rollout, { undo }: Record<string, unknown>): Problem[] =>
  when(!undo && skipped.length >= MAX_SKIPS, 'cluster', `${MAX_SKIPS} clusters are skipped, which is the limit`);
