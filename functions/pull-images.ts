import { stepHandler } from '../lib/engine/step-handler.ts';
import { imageListPullJob } from '../lib/kinds/image-list-pull-job/definition.ts';

export const handler = await stepHandler([imageListPullJob], 'pull-images');
