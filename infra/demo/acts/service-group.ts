import { Pods } from '../../../lib/kube/builtin.ts';
import type { Act } from '../act.ts';

export const act: Act = {
  title: 'Deploy a shop: web, api, worker, an agent on every node and a stateful store',
  manifest: 'service-group.yaml',
  async check({ simulated }) {
    if (!simulated) throw new Error('this act needs the simulated cluster');
    const pods = await simulated.cluster.kube.list(Pods, { labelSelector: 'servicegroup-id in (shop,store)' });
    const running = pods.filter(({ status }) => status?.phase === 'Running');
    const byApp = Map.groupBy(running, ({ metadata }) => metadata.labels?.app);
    const counts = ['web', 'api', 'worker', 'agent', 'store'].map((app) => {
      if (!byApp.has(app)) throw new Error(`no pod of ${app} is running`);
      return `${byApp.get(app)?.length} ${app}`;
    });
    return `pods running: ${counts.join(', ')}`;
  },
};
