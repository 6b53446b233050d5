import { expect, onTestFinished, test, vi } from 'vitest';
import { systemClock } from '../../src/clock/clock.js';
import { MINUTE } from '../../src/clock/duration.js';
import { addEnclave } from '../../src/hub/admin/enclaves.js';
import { addUser } from '../../src/hub/admin/users.js';
import { HubDb } from '../../src/hub/db/database.js';
import { spawnServer } from '../support/cli.js';
import { hubUser, startHub } from '../support/hub.js';
import { scratchFolder } from '../support/scratch.js';
import { hashes, idsIn, scene, valuesIn } from './scene.js';

test('a hub that is killed part-way through extraction finishes it at its next start', async () => {
  const dataDir = scratchFolder();
  const db = new HubDb(dataDir, systemClock);
  onTestFinished(() => db.close());
  const enclave = addEnclave(db, 'Main').id;
  const keys = addUser(db, 'a@example.org', { grants: [{ enclave, permissions: ['read', 'create'] }] });
  // Holds extraction at its halfway point, however fast or slow the machine is.
  db.run(
    `CREATE TRIGGER stall AFTER INSERT ON occurrences WHEN new.entity_id = 500 BEGIN SELECT RAISE(ABORT, 'stalled'); END`,
  );
  const { url, stop } = await spawnServer(['hub', 'serve', '--data-dir', dataDir]);
  onTestFinished(() => void stop('SIGKILL'));
  const id = await hubUser(url, keys).submit(enclave, { body: hashes(1000).join('\n') });
  await vi.waitUntil(() => db.get('SELECT 1 FROM index_queue WHERE failed_at'), { timeout: 60_000 });
  await stop('SIGKILL');
  db.run('DROP TRIGGER stall');
  db.run('UPDATE index_queue SET failed_at = NULL');
  expect(db.column('SELECT count(*) FROM occurrences')).toEqual([400]);

  const hub = await startHub({ dataDir });
  onTestFinished(() => hub.close());
  await vi.waitUntil(() => !db.get('SELECT 1 FROM index_queue'), { timeout: 60_000 });

  const user = hubUser(hub.url, keys);
  expect(await user.reports(enclave)).toMatchObject([{ id, values: hashes(1000) }]);
  const metadata = await user.post(
    '/1.3/indicators/metadata',
    hashes(1000).map((value) => ({ value })),
  );
  expect(metadata.map(({ sightings }) => sightings)).toEqual(Array(1000).fill(1));
  expect(idsIn(await user.get('/1.3/reports/search', { searchTerm: hashes(1, 999)[0] }))).toEqual([id]);
});

test('the status follows processing, and only the last of several edits counts', async () => {
  const { hub, user, submit } = await scene();
  await hub.pauseExtraction();
  const id = await submit('192.0.2.1');
  await user.edit(id, { body: '192.0.2.2' });
  await user.remove(await submit('192.0.2.3'));
  expect(await user.get(`/1.3/reports/${id}/status`)).toEqual({
    id,
    status: 'SUBMISSION_PROCESSING',
    errorMessage: '',
  });
  await hub.resumeExtraction();
  expect((await user.get(`/1.3/reports/${id}/status`)).status).toBe('SUBMISSION_SUCCESS');
  expect(valuesIn(await user.get('/1.3/indicators'))).toEqual(['192.0.2.2']);
});

test('a report whose indexing fails says so, holds up no other, and is tried again', async () => {
  const { hub, user, clock, submit } = await scene({ logLevel: 'silent' });
  hub.db.run(
    `CREATE TRIGGER fault AFTER INSERT ON entities WHEN new.value = '192.0.2.1' BEGIN SELECT RAISE(ABORT, 'fault'); END`,
  );
  const id = await submit('192.0.2.1');
  await submit('192.0.2.2');
  expect((await user.get(`/1.3/reports/${id}/status`)).status).toBe('SUBMISSION_FAILURE');
  expect(valuesIn(await user.get('/1.3/indicators'))).toEqual(['192.0.2.2']);
  hub.db.run('DROP TRIGGER fault');
  clock.advance(MINUTE);
  await user.get('/1.3/ping');
  expect(valuesIn(await user.get(`/1.3/reports/${id}/indicators`))).toEqual(['192.0.2.1']);
});

test('a database from a later release is refused', () => {
  const dataDir = scratchFolder();
  const db = new HubDb(dataDir, systemClock);
  db.run('PRAGMA user_version = 1000');
  db.close();
  expect(() => new HubDb(dataDir, systemClock)).toThrow('newer release');
});
