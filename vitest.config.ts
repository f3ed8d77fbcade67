import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';
import { withoutGuard } from './test/harness/guards.ts';

const MINUTE = 60_000;

const SCENARIOS = 'test/{unit,scenario}/**/*.test.ts';
const CRASHES = 'test/scenario/**/crash.test.ts';
/** The engine's crashes, and those of the kind whose work cannot be repeated, do not wait for the soak. */
const FIRST_CRASHES = 'test/scenario/{engine,import}/crash.test.ts';
const SOAKED = ['test/scenario/!(engine|import)/crash.test.ts', 'test/scenario/**/sequences.test.ts'];
/** With these, `npm test` would take over ten minutes on a slow machine. */
const LONG = [
  FIRST_CRASHES,
  'test/scenario/compatibility/formats.test.ts',
  'test/scenario/dm-cluster/{defaults,faults,lifecycle}.test.ts',
  'test/scenario/dm-task/faults.test.ts',
  'test/scenario/engine/{stalls,watch}.test.ts',
  'test/scenario/import/failures.test.ts',
  'test/scenario/rollout/clusters.test.ts',
  'test/scenario/service-group/groups.test.ts',
];

const INCLUDE: Record<string, string[]> = {
  soak: [
    CRASHES,
    ...(process.env.LULLPLANE_SOAK_SHARD
      ? []
      : ['test/soak/**/*.test.ts', 'test/release/adding-a-kind.test.ts', ...SOAKED]),
  ],
  guard: [SCENARIOS],
  node: ['test/node/**/*.test.ts'],
  bench: ['test/bench/**/*.test.ts'],
  release: ['test/release/**/*.test.ts', ...LONG],
  test: [SCENARIOS, ...[...SOAKED, ...LONG].map((pattern) => `!${pattern}`)],
};

const isSlow = ({ moduleId }: TestSpecification) =>
  /\/(stack|package|adding-a-kind|docs|crash)\.test\.ts$/.test(moduleId);

/** Files are sorted by size, so these short but slow ones would run last, on one worker. */
class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const sorted = await super.sort(files);
    return [...sorted.filter(isSlow), ...sorted.filter((file) => !isSlow(file))];
  }
}

export default defineConfig(({ mode }) => ({
  plugins: [withoutGuard(process.env.LULLPLANE_WITHOUT_GUARD)],
  test: {
    include: INCLUDE[mode],
    setupFiles: ['test/harness/setup.ts'],
    // Each worker starts one control plane, and keeps it for all its files.
    isolate: false,
    // Its cache would mix up a file with its guard and the same file without.
    fsModuleCache: !process.env.LULLPLANE_WITHOUT_GUARD,
    maxWorkers: 2,
    sequence: { sequencer: SlowFirst },
    testTimeout: (mode === 'test' ? 4 : 20) * MINUTE,
    hookTimeout: 4 * MINUTE,
    env: { LULLPLANE_TEST_MODE: mode },
  },
}));
