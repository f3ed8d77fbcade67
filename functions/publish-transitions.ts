import { publishHandler } from '../lib/engine/publish-handler.ts';

export const handler = publishHandler();
