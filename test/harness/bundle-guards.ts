// The guards behind what docs/kinds/bundle.md promises.
import { type Guard, guardOf } from './guard.ts';

const guard = guardOf('bundle');

// prettier-ignore
export const BUNDLE_GUARDS: Guard[] = [
  guard(10, "Bundle: the step's own admission", 'engine/surroundings.ts',
    ['objections(kind, resource, view, sender, found)', '[]'], ['tenants', 'inline or from S3']),
  guard(10, "Bundle: a namespace's own folder", 'definition.ts',
    ['source.uri.startsWith(folder)', 'true'], ['tenants', 'inline or from S3']),
  guard(7, 'Bundle: access to what it holds', 'engine/intake/decide.ts',
    ['kind.holds?.(decodeResource(item, kind))', 'undefined'], ['tenants', 'not theirs']),
  guard(7, "Bundle: a Rollout's strangers", 'engine/intake/ownership.ts',
    [' && each.holds !== undefined', ' && false'], ['tenants', 'a stranger']),
  guard(10, 'Bundle: the digest', 'steps/load.ts',
    [' !== source.digest', " === ''"], ['delivery', 'bad input']),
  guard(10, 'Bundle: refusing Secrets', 'contents.ts',
    ['holdsSecrets(object),', 'false,'], ['delivery', 'bad input']),
  guard(7, 'Bundle: the inventory before the objects', 'steps/sync-bundle.ts',
    ['> size())', '> Infinity)'], ['delivery', 'found again']),
  guard(7, 'Bundle: pruning by the inventory', 'steps/survey.ts',
    ['place.names.includes(nameHash(live))', 'true'], ['delivery', 'copy of the label']),
  guard(7, 'Bundle: keeping claims', 'retention.ts',
    [' || PRECIOUS.has(typeName(live))', ''], ['delivery', 'only if an annotation']),
  guard(7, "Bundle: keeping a kept object's namespace", 'retention.ts',
    ['contains(live, inner)', 'false'], ['delivery', 'only if an annotation']),
  guard(7, 'Bundle: deleting tier by tier', 'steps/sync-bundle.ts',
    ['tierOf(type) === highest', 'true'], ['delivery', 'go first']),
  guard(5, 'Bundle: the record of completed Jobs', 'jobs.ts',
    ["if (status.completedJobs?.includes(run)) return 'completed';", ''], ['delivery', 'has completed']),
  guard(5, 'Bundle: the record of failed Jobs', 'jobs.ts',
    ["? 'apply' : 'failed'", "? 'apply' : 'apply'"], ['delivery', 'has failed']),
];
