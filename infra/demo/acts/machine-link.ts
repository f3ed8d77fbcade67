import { Machines } from '../../sandbox/stand-ins/machine-link/index.ts';
import type { Act } from '../act.ts';

export const act: Act = {
  title: 'Link an EC2 instance to a Karpenter Machine',
  manifest: 'machine-link.yaml',
  async check({ simulated }) {
    const [machine, ...others] = (await simulated?.cluster.kube.list(Machines)) ?? [];
    if (!machine || others.length > 0) throw new Error('expected exactly one Machine');
    return `Machine ${machine.metadata.name} stands for ${machine.status?.providerID}`;
  },
};
