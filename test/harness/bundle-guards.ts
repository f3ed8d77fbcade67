// The guards behind what docs/kinds/bundle.md promises.
import type { Guard } from './guards.ts';

const guard = (
  promise: number,
  name: string,
  file: string,
  edit: Guard['edit'],
  [page, title]: Guard['test'],
): Guard => ({
  promise,
  name: `Bundle: ${name}`,
  file: file.startsWith('engine/') ? file : `kinds/bundle/${file}`,
  edit,
  test: [`scenario/bundle/${page}.test.ts`, title],
});

// prettier-ignore
export const BUNDLE_GUARDS: Guard[] = [
  guard(10, "the step's own admission", 'engine/surroundings.ts',
    ['objections(kind, resource, view, sender, found)', '[]'], ['tenants', 'inline or from S3']),
  guard(10, "a namespace's own folder", 'definition.ts',
    ['source.uri.startsWith(folder)', 'true'], ['tenants', 'inline or from S3']),
  guard(7, 'access to what it holds', 'engine/intake/decide.ts',
    ['kind.holds?.(decodeResource(item, kind))', 'undefined'], ['tenants', 'not theirs']),
  guard(7, "a Rollout's strangers", 'engine/intake/ownership.ts',
    [' && each.holds !== undefined', ' && false'], ['tenants', 'a stranger']),
  guard(10, 'the digest', 'steps/load.ts',
    [' !== source.digest', " === ''"], ['delivery', 'bad input']),
  guard(10, 'refusing Secrets', 'contents.ts',
    ['holdsSecrets(object),', 'false,'], ['delivery', 'bad input']),
  guard(7, 'the inventory before the objects', 'steps/sync-bundle.ts',
    ['> size())', '> Infinity)'], ['delivery', 'found again']),
  guard(7, 'pruning by the inventory', 'steps/survey.ts',
    ['place.names.includes(nameHash(live))', 'true'], ['delivery', 'copy of the label']),
  guard(7, 'keeping claims', 'retention.ts',
    [' || PRECIOUS.has(typeName(live))', ''], ['delivery', 'only if an annotation']),
  guard(7, "keeping a kept object's namespace", 'retention.ts',
    ['contains(live, inner)', 'false'], ['delivery', 'only if an annotation']),
  guard(7, 'deleting tier by tier', 'steps/sync-bundle.ts',
    ['tierOf(type) === highest', 'true'], ['delivery', 'go first']),
  guard(5, 'the record of completed Jobs', 'jobs.ts',
    ["if (status.completedJobs?.includes(run)) return 'completed';", ''], ['delivery', 'has completed']),
  guard(5, 'the record of failed Jobs', 'jobs.ts',
    ["? 'apply' : 'failed'", "? 'apply' : 'apply'"], ['delivery', 'has failed']),
];
