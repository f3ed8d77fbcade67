import { watchHandler } from '../lib/engine/watch/handler.ts';

export const handler = watchHandler();
