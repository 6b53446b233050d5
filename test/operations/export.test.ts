import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { tlpRank } from '../../src/stix/tlp.js';
import { appendVersions } from '../../src/store/ledger/append.js';
import { withholdObjects } from '../../src/store/ledger/remove.js';
import { openStore } from '../../src/store/open.js';
import { runCli, spawnCli } from '../support/cli.js';
import { databaseFor } from '../support/postgres.js';
import { makeFolder, scratchFolder } from '../support/scratch.js';
import { addCollection } from '../support/store.js';
import { indicator } from './rig.js';

const folder = makeFolder();
const env = { BRIDGE_DATABASE_URL: await databaseFor(folder.path) };
const run = (...args) => runCli(['export', ...args, '--data-dir', folder.path], { env });
const rowsOf = (text) => parse(text, { columns: true });
const revocation = (object) => ({ ...object, modified: '2021-01-01T00:00:00.000Z', revoked: true });

const recalled = indicator('revoked.example', { confidence: 85 });
const withheld = indicator('withheld.example');
const red = indicator('red.example', { confidence: 85 });
const served = [
  indicator('high.example', { confidence: 85, labels: ['a', 'b'] }),
  indicator('', { pattern: "[ipv4-addr:value IN ('192.0.2.1', '192.0.2.2')]", confidence: 15 }),
  indicator('', { pattern: "[file:name = '=1+1.exe']", name: ' @SUM(1)\nevil.example;=2', labels: ['-3'] }),
  indicator('expired.example', { valid_until: '2020-02-01T00:00:00Z' }),
  indicator('future.example', { valid_from: '2999-01-01T00:00:00Z' }),
  indicator('benign.example', { indicator_types: ['benign'] }),
  indicator('', { pattern: "[domain-name:value != 'negated.example']" }),
  { ...indicator(''), type: 'malware', id: `malware--${crypto.randomUUID()}` },
  revocation(recalled),
];
let store: Awaited<ReturnType<typeof openStore>>;

function add(key, objects, rank = null) {
  const versions = objects.map((object) => ({ object, tlpRank: rank, owner: null }));
  return store.write((tx) => appendVersions(tx, key, versions, Date.now()));
}

beforeAll(async () => {
  store = await openStore({ dataDir: folder.path, databaseUrl: env.BRIDGE_DATABASE_URL });
  const { key } = await addCollection(store, { alias: 'feed', settings: { defaultTlp: 'green' } });
  await add(key, [recalled, withheld, ...served]);
  await add(key, [red], tlpRank('red'));
  await store.write((tx) => withholdObjects(tx, key, [withheld.id], Date.now()));
});
afterAll(() => store.close().finally(folder.remove));

test('a bundle holds the newest version of all that is served, and the summary warns of what is inactive', async () => {
  const { code, json, stderr } = await run('feed');
  expect(code).toBe(0);
  expect(json()).toEqual({
    type: 'bundle',
    id: expect.stringMatching(/^bundle--/),
    objects: [...served, red],
  });
  expect(stderr).toContain('10 objects of feed, marked up to TLP:RED');
  expect(stderr).toContain('1 expired, 1 not yet valid, 1 benign, 1 revoked');
});

test('CSV holds only what may be blocked, says what it left out, and keeps formulas as text', async () => {
  const file = join(scratchFolder(), 'list.CSV');
  writeFileSync(file, 'old', { mode: 0o640 });
  const { json } = await run('feed', '--output', file, '--max-tlp', 'TLP:AMBER', '--json');
  const rows = rowsOf(readFileSync(file));
  expect(rows.map(({ value }) => value)).toEqual(['high.example', '192.0.2.1', '192.0.2.2', "'=1+1.exe"]);
  expect(rows[0]).toMatchObject({
    type: 'domain',
    status: 'active',
    confidence: '85',
    tlp: 'green',
    labels: 'a|b',
  });
  expect(rows[3]).toMatchObject({ name: "'@SUM(1) evil.example;'=2", labels: "'-3" });
  expect(json()).toMatchObject({ written: 4, strictestTlp: 'green', inactive: {} });
  expect(json().leftOut).toEqual({
    revoked: 1,
    expired: 1,
    'not-yet-valid': 1,
    benign: 1,
    'no-single-value': 1,
  });
  expect(statSync(file).mode & 0o777).toBe(0o640);
  expect(readdirSync(join(file, '..'))).toEqual(['list.CSV']);
});

test('filters choose by type and confidence, and inactive values are marked when asked for', async () => {
  const flags = ['--format', 'CSV', '--include-inactive', '--type', 'domain', '--min-confidence', '50'];
  const rows = rowsOf((await run('feed', ...flags)).stdout);
  expect(rows.map(({ value, status }) => `${value} ${status}`)).toEqual([
    'high.example active',
    'revoked.example revoked',
    'red.example active',
  ]);
});

test('an export of nothing is a valid bundle, and exits 3', async () => {
  const { code, json } = await run('feed', '--type', 'report');
  expect([code, Object.keys(json())]).toEqual([3, ['type', 'id']]);
});

test('a slow reader gets the collection as it was when the export began', async () => {
  const { key } = await addCollection(store, { alias: 'large' });
  const objects = Array.from({ length: 2500 }, (_, n) =>
    indicator(`h${n}.example`, { name: 'x'.repeat(500) }),
  );
  await add(key, objects);
  const { child, ended } = spawnCli(['export', 'large', '--data-dir', folder.path], { env });
  await new Promise((resolve) =>
    child.stdout.on('data', (text) => text.includes('h0.') && resolve(child.stdout.pause())),
  );
  await add(key, [revocation(objects[0]), revocation(objects.at(-1))]);
  child.stdout.resume();
  expect(JSON.parse((await ended).stdout).objects).toEqual(objects);
});

test('a wrong collection, type or data dir is named, and nothing is created', async () => {
  const missing = join(scratchFolder(), 'typo');
  const results = await Promise.all([
    run('fed'),
    run('feed', '--format', 'csv', '--type', 'domains'),
    runCli(['export', 'feed', '--data-dir', missing]),
  ]);
  expect(results).toMatchObject([
    { code: 2, stdout: '', stderr: expect.stringMatching(/There are: .*feed/) },
    { code: 2, stdout: '', stderr: expect.stringContaining('did you mean "domain"') },
    { code: 2, stdout: '', stderr: expect.stringContaining('Check --data-dir') },
  ]);
  expect(existsSync(missing)).toBe(false);
});

test('a .txt file gets a plain list of what may be blocked, each value once', async () => {
  const { key } = await addCollection(store, { alias: 'twice' });
  const again = indicator('expired.example');
  await add(key, [...served, indicator('high.example'), again]);
  const file = join(scratchFolder(), 'ips.txt');
  const { json } = await run('twice', '-o', file, '--type', 'ipv4,domain', '--json');
  expect(readFileSync(file, 'utf8')).toBe('high.example\n192.0.2.1\n192.0.2.2\nexpired.example\n');
  expect(json()).toMatchObject({ format: 'list', written: 4 });

  expect(await run('twice', '-o', file, '--include-inactive')).toMatchObject({ code: 2 });
  await run('twice', '-o', file, '--format', 'bundle');
  expect(JSON.parse(readFileSync(file, 'utf8'))).toMatchObject({ type: 'bundle' });
  expect(await run('twice', '-o', `${file}.xlsx`)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('No format writes .xlsx'),
  });
});
