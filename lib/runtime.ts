// `lullplane/runtime`: the handlers, for generated code only.
export { actionHandler } from './engine/actions/handler.ts';
export { intakeHandler } from './engine/intake/handler.ts';
export { publishHandler } from './engine/publish-handler.ts';
export { stepHandler } from './engine/step-handler.ts';
export { sweepHandler } from './engine/sweep-handler.ts';
export { watchHandler } from './engine/watch/handler.ts';
export { kindsOf } from './kinds/cluster/definition.ts';
