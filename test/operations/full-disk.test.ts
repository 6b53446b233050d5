import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { writeBackup } from '../../src/operations/backup/backup.js';
import { visitor } from '../console/visitor.js';
import { taxiiClient } from '../support/bridge.js';
import { spawnCli, spawnServer, upstreamVariables } from '../support/cli.js';
import { scratchFolder } from '../support/scratch.js';
import { backupScene, indicator, poller } from './rig.js';

// A limit on the size of a process's files makes its writes fail for real, half way, and needs no privilege.
const withLimits = test.skipIf(spawnSync('prlimit', ['--version']).status !== 0);
const limit = (child, bytes) => execFileSync('prlimit', ['--pid', `${child.pid}`, `--fsize=${bytes}:`]);
const PATIENTLY = { timeout: 90_000, interval: 100 };

function integrityOf(file) {
  const connection = new Sqlite(file);
  onTestFinished(() => connection.close());
  return connection.pragma('integrity_check', { simple: true });
}

const many = (count) => Array.from({ length: count }, (_, n) => indicator(`h${n}.example.com`));

withLimits('a full disk refuses a POST and holds up sync, while polls go on, and both recover', async () => {
  const rig = await backupScene();
  const { alpha, analyst, dataDir } = rig;
  const operator = await rig.bridge.account([], { operator: true });
  await rig.stop();
  const server = await spawnServer(['serve', '--data-dir', dataDir, '--sync-interval', '200ms'], {
    env: {
      ...upstreamVariables(rig.hub, analyst),
      BRIDGE_UPSTREAM_RATE: '0',
    },
  });
  onTestFinished(() => server.stop('SIGKILL'));
  const partner = taxiiClient(server.url, rig.partner);
  const siem = poller(alpha);
  const polled = () => siem.poll(partner).then(siem.values);
  await analyst.submit(alpha, { body: 'before.example.com' });
  await expect.poll(polled, PATIENTLY).toEqual(['before.example.com']);

  limit(server.child, statSync(join(dataDir, 'bridge.db-wal')).size + 10_000);
  const objects = many(300).map((object) => ({ ...object, name: 'pushed' }));
  const refused = await partner.call('POST', `/intel/collections/${alpha}/objects/`, { body: { objects } });
  expect(refused).toMatchObject({
    status: 507,
    body: { description: expect.stringContaining('disk is full') },
  });
  await analyst.submit(alpha, { body: 'during.example.com' });
  await expect.poll(() => server.output.stderr, PATIENTLY).toMatch(/"duty":"pull".*disk is full/);
  expect(await polled()).toEqual(['before.example.com']);
  expect(await partner.objects(alpha)).toHaveLength(siem.received.length);

  limit(server.child, 'unlimited');
  await expect.poll(polled, PATIENTLY).toEqual(['before.example.com', 'during.example.com']);
  expect(await partner.post(alpha, objects)).toMatchObject({ total_count: 300, failure_count: 0 });
  await siem.poll(partner);
  expect(siem.received.filter(({ type }) => type === 'indicator')).toHaveLength(302);

  limit(server.child, 1);
  expect(await visitor(server.url).signIn(operator)).toMatchObject({
    status: 507,
    text: expect.stringContaining('disk is full'),
  });
  expect(await server.stop()).toMatchObject({ code: 0 });
  expect(integrityOf(join(dataDir, 'bridge.db'))).toBe('ok');
});

withLimits(
  'a backup, an export or a restore that fills the disk says so, and leaves things as they were',
  async () => {
    const rig = await backupScene();
    await rig.partner.post(rig.alpha, many(1000));
    await rig.stop();
    const folder = scratchFolder();
    const [good, failed, list] = ['good', 'failed', 'list.csv'].map((name) => join(folder, name));
    await writeBackup({ dataDir: rig.dataDir }, good);
    writeFileSync(list, 'the last list');
    const database = readFileSync(join(rig.dataDir, 'bridge.db'));

    for (const args of [
      ['backup', failed],
      ['export', 'alpha', '--output', list],
      ['restore-backup', good],
    ]) {
      const { child, ended } = spawnCli([...args, '--data-dir', rig.dataDir]);
      limit(child, 100_000);
      expect(await ended).toMatchObject({
        code: 1,
        stdout: '',
        stderr: expect.stringContaining('disk is full'),
      });
    }
    expect(readdirSync(folder).sort()).toEqual(['good', 'list.csv']);
    expect(readFileSync(list, 'utf8')).toBe('the last list');
    expect(existsSync(join(rig.dataDir, 'restoring'))).toBe(false);
    expect(readFileSync(join(rig.dataDir, 'bridge.db')).equals(database)).toBe(true);
  },
);
