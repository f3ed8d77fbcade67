export const IS_SOAK = process.env.LULLPLANE_TEST_MODE === 'soak';

const [index = 1, count] = process.env.LULLPLANE_SOAK_SHARD?.split('/').map(Number) ?? [];
/** From `npm run soak -- --shard I/N`. */
export const SHARD = count ? { index, count } : undefined;
/** Every scenario's Cluster is watched, unless it says otherwise. */
export const IS_WATCHING = process.env.LULLPLANE_WATCH === '1';
