import { expect, test } from 'vitest';
import { MINUTE } from '../../src/clock/duration.js';
import { ENCLAVE_TYPES } from '../../src/hub/access/caller.js';
import { readFeed } from '../../src/hub/feeds/feed.js';
import { importFeed } from '../../src/hub/feeds/import.js';
import { address, pullScene, RECONCILED, tlpOf } from './rig.js';

const [A, B, C, REPORTED] = [1, 2, 3, 9].map(address);
/** The searches run every tenth cycle, and what only they show is confirmed a cycle later. */
const SEARCHED = 15 * MINUTE;
const FAST = { settings: { syncInterval: MINUTE, reconcileInterval: 100 * RECONCILED } };

function importInto({ hub }, enclave, rows, options = {}) {
  const feed = readFeed(hub.db, Buffer.from(['value,severity', ...rows].join('\n')), {});
  return importFeed(hub.db, `Feed of ${enclave}`, feed, { enclave, ...options });
}

test('values imported into an enclave that holds a report are served, whatever its type', async () => {
  const rig = await pullScene(FAST);
  const enclaves = ENCLAVE_TYPES.map((type) => rig.addEnclave(type, { type }));
  for (const enclave of enclaves) await rig.submit(REPORTED, { enclave });
  await rig.run();
  for (const enclave of enclaves) await importInto(rig, enclave, [`${A},high`, `${B},`]);
  await rig.run(SEARCHED);
  for (const enclave of enclaves) {
    expect(await rig.values(enclave)).toEqual([A, B, REPORTED]);
    expect((await rig.named(A, enclave)).confidence).toBeGreaterThan(70);
    await rig.expectSound(enclave);
  }
});

test('an import and a report that both precede the first sync are served a cycle later', async () => {
  const rig = await pullScene();
  await rig.submit(REPORTED);
  await importInto(rig, rig.alpha, [`${A},high`]);
  await rig.run();
  await rig.cycle();
  expect(await rig.values()).toEqual([A, REPORTED]);
});

test("an enclave's first report neither revokes nor changes the values imported before it", async () => {
  const rig = await pullScene();
  await importInto(rig, rig.alpha, [`${A},high`]);
  await rig.run(SEARCHED);
  const served = await rig.named(A);
  await rig.submit(REPORTED);
  await rig.run(2 * RECONCILED);
  expect(await rig.values()).toEqual([A, REPORTED]);
  expect(await rig.named(A)).toEqual(served);
});

test('a later import adds, rescores and withdraws values beside a report', async () => {
  const rig = await pullScene();
  await rig.submit(REPORTED);
  await importInto(rig, rig.alpha, [`${A},high`, `${B},high`]);
  await rig.run(SEARCHED);
  const before = await rig.named(A);
  await importInto(rig, rig.alpha, [`${A},low`, `${C},high`], { replace: true });
  await rig.run(3 * RECONCILED);
  expect(await rig.values()).toEqual([A, C, REPORTED]);
  expect((await rig.named(A)).id).toBe(before.id);
  expect((await rig.named(A)).confidence).toBeLessThan(before.confidence);
});

test.each(['import', 'report'])(
  'a value that is both imported and reported outlives the report, with the %s first',
  async (first) => {
    const rig = await pullScene();
    if (first === 'import') await importInto(rig, rig.alpha, [`${A},high`]);
    await rig.run(SEARCHED);
    const report = await rig.submit(`${A} ${REPORTED}`);
    await rig.run(SEARCHED);
    if (first === 'report') await importInto(rig, rig.alpha, [`${A},high`]);
    await rig.run(2 * RECONCILED);
    const { id } = await rig.named(A);
    await rig.analyst.remove(report);
    await rig.run(2 * RECONCILED);
    expect(await rig.live('indicator')).toMatchObject([{ id }]);
  },
);

test("a value whose summary comes from one of the enclave's reports goes with that report", async () => {
  const rig = await pullScene();
  const reportId = await rig.submit(A, { tags: ['tlp-red'] });
  await importInto(rig, rig.alpha, [`${A},high`]);
  const change = (page) => ({ ...page, items: page.items.map((item) => ({ ...item, reportId })) });
  rig.proxy.inject({ kind: 'rewrite', change }, { match: 'summaries', times: Number.POSITIVE_INFINITY });
  await rig.run(RECONCILED);
  expect(tlpOf(await rig.named(A))).toBe('red');
  const rows = await rig.store.read.selectFrom('pulled_values').select('standalone').execute();
  expect(rows).toEqual([{ standalone: 0 }]);
});

test('a source that is to be restricted is refused an enclave that every user reads', async () => {
  const rig = await pullScene();
  const open = rig.addEnclave('Open', { public: true });
  await expect(importInto(rig, open, [`${A},high`], { restricted: true })).rejects.toThrow('Every user');
  expect((await rig.analyst.post('/1.3/indicators/summaries', [A])).items).toEqual([]);
});
