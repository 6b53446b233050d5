import { defineConfig } from 'vitest/config';

const tests = (...folders) => folders.map((folder) => `test/${folder}/**/*.test.ts`);

// These start many processes or move many megabytes, and would take `npm test` past five minutes on two cores.
const SLOW = [
  'test/serve/hub-binding.test.ts',
  'test/pull/{changes,commands,kept-settings}.test.ts',
  'test/limits/{work,transfers}.test.ts',
  'test/push/chaos.test.ts',
  'test/console/guide.test.ts',
  'test/operations/missing-database.test.ts',
  'test/serve/serve.test.ts',
  'test/push/{echo,parts}.test.ts',
  'test/pull/oddities.test.ts',
  'test/upstream/doctor.test.ts',
  'test/operations/restore.test.ts',
  'test/reports/built-in-hub.test.ts',
  'test/sources/{commands,contract}.test.ts',
];

export default defineConfig({
  test: {
    globalSetup: 'test/support/build.ts',
    // Timeouts only catch hangs: no test asserts speed.
    testTimeout: 120_000,
    hookTimeout: 600_000,
    // Loading the product anew for each file would take as long as the tests.
    isolate: false,
    maxWorkers: '100%',
    projects: [
      {
        // Projects start in the order of their names, and the model's one long file should not be left to run alone.
        name: 'quick',
        include: ['test/**/*.test.ts'],
        exclude: [...tests('model', 'interop', 'consumers', 'postgres', 'browser'), ...SLOW],
      },
      { name: 'slow', include: SLOW },
      // It replaces the source of random ids.
      { name: 'model', include: tests('model'), isolate: true },
      // The rest need more than Node.
      { name: 'interop', include: tests('interop') },
      { name: 'consumers', include: tests('consumers') },
      { name: 'browser', include: tests('browser') },
      {
        name: 'postgres',
        // The other folders are the store's contract, and run on SQLite too.
        include: [
          ...tests('postgres', 'lists', 'review', 'sources', 'store', 'upgrade', 'values', 'views'),
          'test/operations/{export,missing-database,restore}.test.ts',
          'test/serve/hub-binding.test.ts',
          'test/pull/{clock-steps,sources,large-reports,kept-settings,withdrawals,collections}.test.ts',
          'test/access/live-only.test.ts',
          'test/push/{definitions,same-version,faults,gateways,innocent,replicas}.test.ts',
          'test/clients/revocations.test.ts',
          'test/limits/work.test.ts',
          'test/console/{census,explain,members,pages,reports,work}.test.ts',
        ],
        env: { ON_POSTGRES: 'yes' },
        globalSetup: 'test/postgres/server.ts',
      },
    ].map((test) => ({ extends: true, test })),
  },
});
