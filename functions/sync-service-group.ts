import { stepHandler } from '../lib/engine/step-handler.ts';
import { serviceGroup } from '../lib/kinds/service-group/definition.ts';

export const handler = await stepHandler([serviceGroup], 'sync-service-group');
