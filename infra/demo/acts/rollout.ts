import { Deployments } from '../../../lib/kube/builtin.ts';
import type { Act } from '../act.ts';

const TARGET = { kind: 'Rollout', name: 'storefront' } as const;

export const act: Act = {
  title: 'Release to two clusters, canary first; then release an image that crashes',
  manifest: 'rollout.yaml',
  async check({ client, fleet }) {
    const { resources = [] } = (await client.get(TARGET))?.spec ?? {};
    const crashing = JSON.stringify(resources).replaceAll('storefront:1', 'storefront:crash');
    await client.patch(TARGET, { spec: { resources: JSON.parse(crashing) as unknown } });
    await client.wait(TARGET, { for: { phase: 'RolledBack' }, timeoutMs: 120_000 });
    const [canary, prod] = await Promise.all(
      fleet.map(({ plane }) => plane.kube.get(Deployments, { namespace: 'services--storefront', name: 'storefront' })),
    );
    const image = canary?.spec?.template.spec?.containers[0]?.image;
    if (image !== 'shop/storefront:1' || prod?.metadata.generation !== 1)
      throw new Error(`the canary runs ${image}, and prod's Deployment is at generation ${prod?.metadata.generation}`);
    return `the bad image stopped at the canary, which runs ${image} again; prod never saw it`;
  },
};
