import type { Guard } from './guard.ts';

const guard = (name: string, file: string, edit: Guard['edit'], witness: string): Guard => ({
  promise: 5,
  name,
  file: `kinds/dm-cluster/decide/${file}.ts`,
  edit,
  test: ['unit/dm-cluster/masters.test.ts', witness],
});

// prettier-ignore
export const DM_GUARDS: Guard[] = [
  guard('founding only once', 'starts', ['mayFound && desired > 0', 'desired > 0'], 'nobody founds once a cluster has formed'),
  guard('joins only among healthy masters', 'starts', ['!members.every(({ healthy }) => healthy)', 'false'], 'none joins while a member is long down'),
  guard('the quorum at a scale-in', 'scale', ['!hasQuorum(members.filter((other) => other !== member))', 'false'], 'keeps a member that the quorum needs'),
  guard('the quorum at a restart', 'rollout', ['!isTiny && !hasQuorum(without)', 'false'], 'a member that is none of ours'),
  guard('the quorum at a failover', 'failover', ['!first || !hasQuorum(members)', '!first'], 'needs a majority'),
  guard("a listed member's volume", 'failover', ['!claim || memberAt(masters, slot)', '!claim'], 'never deletes the marked claim'),
  guard('the volume of a master that an upgrade broke', 'failover', ['!isBrokenByUpgrade(masters, slot)', 'true'], 'spares a member that an upgrade broke'),
  guard("the failed member's id", 'failover', ['id === failure.memberID', 'id'], 'spares a successor of the same name'),
];
