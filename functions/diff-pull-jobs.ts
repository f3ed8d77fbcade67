import { stepHandler } from '../lib/engine/step-handler.ts';
import { diffPullJobs } from '../lib/kinds/image-list-pull-job/steps/diff-pull-jobs.ts';

export const handler = stepHandler(diffPullJobs);
