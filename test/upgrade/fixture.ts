import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { onTestFinished } from 'vitest';
import { addBridgeSecret } from '../../src/hub/admin/users.js';
import { startBridge, taxiiClient } from '../support/bridge.js';
import { manualClock } from '../support/clock.js';
import { startHub } from '../support/hub.js';
import { databaseFor } from '../support/postgres.js';
import { scratchFolder } from '../support/scratch.js';

export const fixtureFile = (name, file) =>
  fileURLToPath(new URL(`fixtures/${name}/${file}`, import.meta.url));

/** What a poller keeps of a reply: its bytes, which hold the cursor, and the dates that it may resume from. */
export async function replyTo(client, path) {
  const { status, headers, text } = await client.get(path);
  return {
    status,
    first: headers['x-taxii-date-added-first'],
    last: headers['x-taxii-date-added-last'],
    text,
  };
}

/**
 * Lays a fixture's databases into `dataDir`, or the bridge's into PostgreSQL in that suite, as the release left
 * them. Resolves to `{ madeAt, accounts, notes, replies, settings, databaseUrl }`.
 */
export async function unpackFixture(name, dataDir) {
  const read = (file) => gunzipSync(readFileSync(fixtureFile(name, `${file}.gz`)));
  const databaseUrl = await databaseFor(dataDir);
  writeFileSync(join(dataDir, 'hub.db'), read('hub.db'));
  if (databaseUrl)
    execFileSync('psql', ['-Xq', '-v', 'ON_ERROR_STOP=1', databaseUrl], { input: read('postgres.sql') });
  else writeFileSync(join(dataDir, 'bridge.db'), read('bridge.db'));
  const { settings } = await import(fixtureFile(name, 'scenario.ts'));
  return { ...JSON.parse(read('record.json').toString()), settings, databaseUrl };
}

/** Today's bridge and hub on a fixture, a second after the release stopped. Nothing syncs until the test says so. */
export async function openFixture(name, settings = {}) {
  const dataDir = scratchFolder();
  const fixture = await unpackFixture(name, dataDir);
  const clock = manualClock(fixture.madeAt + 1000);
  const hub = await startHub({ dataDir, clock, tagsMoveUpdated: true });
  onTestFinished(hub.close);
  const bridge = await startBridge({
    upstream: { url: hub.url, ...addBridgeSecret(hub.db) },
    settings: { ...fixture.settings, 'data-dir': dataDir, ...settings },
    clock,
  });
  onTestFinished(bridge.close);
  return {
    ...fixture,
    clock,
    hub,
    bridge,
    as: (account) => taxiiClient(bridge.url, fixture.accounts[account]),
  };
}
