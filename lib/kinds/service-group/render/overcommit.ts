import { parseQuantity, Stall } from '../../../kit/index.ts';
import type { Group } from '../group.ts';
import type { Resources, Service } from '../schema.ts';
import { MEBIBYTE } from '../schema/values.ts';

type Amounts = Record<string, string>;

const LEAST_MILLICORES = 10;

const millicores = (cores: number) => Math.round(cores * 1000);
/** The nudge keeps 1100 / 1.1 from coming out as 999. */
const share = (amount: number, ratio: number) => Math.floor(amount / ratio + 1e-7);
const burst = (cpu: number) => Math.round((cpu + 0.9 * cpu * 1.5 ** (-3 * cpu)) * 10) / 10;

const coresOf = (cpu: number | string) => parseQuantity(String(cpu));
export const mebibytesOf = (mem: number | string): number =>
  typeof mem === 'number' ? mem : parseQuantity(mem) / MEBIBYTE;

function ratiosOf({ spec: { workspace, cpuSubscribeRatio = 1 }, settings }: Group) {
  const { cpu, mem } = settings.overcommit[workspace];
  return { cpu: cpuSubscribeRatio > 1 ? cpuSubscribeRatio : cpu, mem };
}

/** Limits as declared, and requests divided by the ratios of what is `overcommitted`. Stated requests and limits win. */
export function resourcesOf(
  group: Group,
  { cpu, mem, ...stated }: Resources = {},
  overcommitted: 'both' | 'cpu' | 'none' = 'both',
): { requests: Amounts; limits: Amounts } {
  const ratios = ratiosOf(group);
  const [requests, limits]: [Amounts, Amounts] = [{}, {}];
  if (cpu !== undefined) {
    const most = millicores(coresOf(cpu));
    requests.cpu = `${Math.max(LEAST_MILLICORES, share(most, overcommitted === 'none' ? 1 : ratios.cpu))}m`;
    limits.cpu = `${most}m`;
  }
  if (mem !== undefined) {
    const ratio = overcommitted === 'both' ? ratios.mem : 1;
    const most = typeof mem === 'number' ? `${mem}Mi` : mem;
    limits.memory = most;
    requests.memory = ratio === 1 ? most : `${Math.max(1, share(mebibytesOf(mem), ratio))}Mi`;
  }
  return { requests: { ...requests, ...stated.requests }, limits: { ...limits, ...stated.limits } };
}

export function quotaRefusal({ settings: { cpuNumQuota } }: Group, resources: Resources): string | undefined {
  const cores = Math.max(
    ...[resources.cpu, resources.requests?.cpu, resources.limits?.cpu].map((cpu) => coresOf(cpu ?? 0)),
  );
  return cpuNumQuota > 0 && cores > cpuNumQuota
    ? `${cores} cores exceed the Cluster's cpuNumQuota of ${cpuNumQuota}`
    : undefined;
}

/** For DaemonSets and StatefulSets, whose CPU limit comes from the Cluster's quota unless they state one within it. */
export function resourcesUnderQuota(group: Group, { name, resources }: Service) {
  const refusal = quotaRefusal(group, resources);
  if (refusal) throw new Stall('QuotaExceeded', `${name}: ${refusal}`);
  const { requests, limits } = resourcesOf(group, resources);
  const { cpu: _declared, ...others } = limits;
  const quota = group.settings.cpuNumQuota;
  const cpu = coresOf(resources.cpu ?? requests.cpu ?? 0);
  const cores = quota === -1 ? Math.max(cpu, burst(cpu)) : quota;
  return { requests, limits: { ...(cores > 0 && { cpu: `${millicores(cores)}m` }), ...others, ...resources.limits } };
}
