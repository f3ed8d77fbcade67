// The guards behind what docs/kinds/rollout.md promises.
import { type Guard, guardOf } from './guard.ts';

const guard = guardOf('rollout');

// prettier-ignore
export const ROLLOUT_GUARDS: Guard[] = [
  guard(10, "Rollout: sending as the author", 'engine/run-step.ts',
    ['sender: authorOf(item),', 'sender: causeOf(item).sender,'], ['clusters', "author's rights"]),
  guard(10, 'Rollout: refusing strangers', 'engine/intake/decide-fully.ts',
    ['strangers.length > 0', 'false'], ['clusters', "author's rights"]),
  guard(7, 'Rollout: the check before anything is sent', 'steps/precheck.ts',
    ['if (invalid) return', 'if (false) return'], ['releases', 'invalid in one cluster']),
  guard(9, "Rollout: health at the release's generation", 'site.ts',
    ['if (status.observedGeneration !== metadata.generation) return', 'if (false) return'], ['releases', 'health from before']),
  guard(9, 'Rollout: the fresh look after a bake', 'site.ts',
    ['if (old.length === 0)', 'if (true)'], ['releases', 'a bake ends']),
  guard(9, 'Rollout: a stall that has passed', 'site.ts',
    ['passing && look.failuresStand', 'false'], ['releases', 'a bake ends']),
  guard(7, "Rollout: an approval's release", 'steps/requests.ts',
    [' && input.release === release', ''], ['releases', 'starts again at the first stage']),
  guard(7, 'Rollout: halting at an empty stage', 'plan.ts',
    ['if (empty)', 'if (false)'], ['releases', 'mistyped canary']),
  guard(7, 'Rollout: reading known clusters by name', 'steps/sites.ts',
    ['allClusters([...this.#stored.keys()])', 'allClusters([])'], ['clusters', 'a short listing']),
  guard(7, 'Rollout: the approval to empty clusters', 'plan.ts',
    ['approval: isLarge', 'approval: false'], ['clusters', 'a short listing']),
  guard(5, 'Rollout: the record of what has run', 'site.ts',
    ['ran.add(child.work)', 'void 0'], ['clusters', 'an Import that has completed']),
  guard(7, "Rollout: a child's owner", 'engine/intake/ownership.ts',
    ['if (isLetGo)', 'if (true)'], ['clusters', 'one owner']),
  guard(1, "Rollout: news of its children", 'engine/child-news.ts',
    ['(key) => wake(key)', '() => {}'], ['releases', 'woken by']),
  guard(2, 'Rollout: listing a child before it is sent', 'steps/sites.ts',
    ['await this.store();', ''], ['clusters', 'dies after sending']),
];
