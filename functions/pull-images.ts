import { stepHandler } from '../lib/engine/step-handler.ts';
import { pullImages } from '../lib/kinds/image-list-pull-job/steps/pull-images.ts';

export const handler = stepHandler(pullImages);
