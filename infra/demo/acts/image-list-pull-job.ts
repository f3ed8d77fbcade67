import type { Act } from '../act.ts';

export const act: Act = { title: 'Pre-pull images onto every node', manifest: 'image-list-pull-job.yaml' };
