import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { scratchFolder } from '../support/scratch.js';
import { unpackFixture } from './fixture.js';
import { stricterTable } from './fixtures/own-tables/scenario.js';

test('a sync without the tables that the release was given names mappings, and runs with them', async () => {
  const [dataDir, tables] = [scratchFolder(), scratchFolder()];
  const { databaseUrl } = await unpackFixture('own-tables', dataDir);
  const env = { BRIDGE_DATA_DIR: dataDir, BRIDGE_DATABASE_URL: databaseUrl };
  for (const more of [{}, { BRIDGE_COLLECTIONS: '{}' }]) {
    expect(await runCli(['sync', '--once'], { env: { ...env, ...more } })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('was not given: mappings.'),
    });
  }
  writeFileSync(join(tables, 'tlp.json'), stricterTable());
  expect((await runCli(['sync', '--once', '--mappings', tables], { env })).code).toBe(0);
});
