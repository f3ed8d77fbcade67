import { Stall } from '../../../kit/index.ts';
import type { Group } from '../group.ts';
import type { Service } from '../schema.ts';

type Declared = Service['resources'];

const LEAST_MILLICORES = 10;

const millicores = (cores: number) => Math.round(cores * 1000);
/** The nudge keeps 1100 / 1.1 from coming out as 999. */
const share = (amount: number, ratio: number) => Math.floor(amount / ratio + 1e-7);
const burst = (cpu: number) => Math.round((cpu + 0.9 * cpu * 1.5 ** (-3 * cpu)) * 10) / 10;

function ratiosOf({ spec: { workspace, cpuSubscribeRatio = 1 }, settings }: Group) {
  const { cpu, mem } = settings.overcommit[workspace];
  return { cpu: cpuSubscribeRatio > 1 ? cpuSubscribeRatio : cpu, mem };
}

/** Limits as declared, and requests divided by the ratios of what is `overcommitted`. */
export function resourcesOf(group: Group, { cpu, mem }: Declared, overcommitted: 'both' | 'cpu' | 'none' = 'both') {
  const ratios = ratiosOf(group);
  return {
    requests: {
      cpu: `${Math.max(LEAST_MILLICORES, share(millicores(cpu), overcommitted === 'none' ? 1 : ratios.cpu))}m`,
      memory: `${Math.max(1, share(mem, overcommitted === 'both' ? ratios.mem : 1))}Mi`,
    },
    limits: { cpu: `${millicores(cpu)}m`, memory: `${mem}Mi` },
  };
}

export const quotaRefusal = ({ settings: { cpuNumQuota } }: Group, { cpu }: Declared): string | undefined =>
  cpuNumQuota > 0 && cpu > cpuNumQuota ? `${cpu} cores exceed the Cluster's cpuNumQuota of ${cpuNumQuota}` : undefined;

/** For DaemonSets and StatefulSets, whose CPU limit comes from the Cluster's quota. */
export function resourcesUnderQuota(group: Group, { name, resources }: Service) {
  const refusal = quotaRefusal(group, resources);
  if (refusal) throw new Stall('QuotaExceeded', `${name}: ${refusal}`);
  const { requests, limits } = resourcesOf(group, resources);
  const quota = group.settings.cpuNumQuota;
  const cores = quota === -1 ? Math.max(resources.cpu, burst(resources.cpu)) : quota;
  return { requests, limits: { ...(cores > 0 && { cpu: `${millicores(cores)}m` }), memory: limits.memory } };
}
