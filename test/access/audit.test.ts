import { pino } from 'pino';
import { expect, test } from 'vitest';
import { createAudit } from '../../src/access/audit.js';
import { DAY, MINUTE } from '../../src/clock/duration.js';
import { appendAudit, readAudit } from '../../src/store/audit/audit.js';
import { listPollPositions } from '../../src/store/audit/positions.js';
import { domains, indicator } from '../push/objects.js';
import { manualClock } from '../support/clock.js';
import { addCollection, scratchStore } from '../support/store.js';
import { auditOf, objectsOf, PATIENTLY, scratchBridge } from './fixture.js';

async function entries(store, query = {}) {
  const all = [];
  for await (const entry of readAudit(store.read, query)) all.push(entry);
  return all;
}

const entry = (at, detail = {}) => ({ at, action: 'read', account: 'soc', collectionId: null, detail });

test('the log says who pushed, read which range, and deleted', async () => {
  const bridge = await scratchBridge({ settings: { 'trust-proxy': 'loopback' } });
  const collection = await addCollection(bridge.store);
  const client = await bridge.account();
  const objects = domains(3).map((domain) => indicator(domain));
  const headers = { 'x-forwarded-for': '192.0.2.9:50123' };
  const posted = await client.call('POST', objectsOf(collection), { headers, body: { objects } });
  const query = { limit: 2, added_after: '2020-01-01T00:00:00.000042Z', 'match[type]': 'indicator' };
  const page = await client.call('GET', objectsOf(collection), { headers, query });
  await client.call('DELETE', `${objectsOf(collection)}${objects[0].id}/`, { headers });

  const who = { account: client.name, address: '192.0.2.9', collectionId: collection.id };
  expect(await auditOf(bridge, 'push', 'read', 'delete')).toMatchObject([
    { ...who, action: 'push', statusId: posted.body.id, counts: { total: 3, failure: 0 } },
    {
      ...who,
      action: 'read',
      endpoint: 'objects',
      count: 2,
      filters: 'type=indicator',
      after: query.added_after,
      first: page.headers['x-taxii-date-added-first'],
      last: page.headers['x-taxii-date-added-last'],
    },
    { ...who, action: 'delete', objectId: objects[0].id, versions: 1 },
  ]);
});

test('empty polls leave one entry a minute, and still show when the account last polled', async () => {
  const clock = manualClock();
  const bridge = await scratchBridge({ clock });
  const collection = await addCollection(bridge.store);
  const client = await bridge.account();
  for (let poll = 0; poll < 12; poll++) {
    clock.advance(MINUTE / 6);
    await client.get(objectsOf(collection));
  }
  expect(await auditOf(bridge, 'read')).toHaveLength(2);
  expect(await listPollPositions(bridge.store.read)).toMatchObject([
    { account: client.name, polledAt: clock.now() },
  ]);
});

test('entries are written with no one asking', async () => {
  const bridge = await scratchBridge();
  await (await bridge.account()).get(objectsOf(await addCollection(bridge.store)));
  await expect.poll(() => entries(bridge.store, { actions: ['read'] }), PATIENTLY).toHaveLength(1);
});

test('entries outlive a database that is down, and an overflow is recorded as a gap', async () => {
  const store = await scratchStore();
  let down = true;
  const writeUnordered = (work) => (down ? Promise.reject(new Error('down')) : store.writeUnordered(work));
  const audit = createAudit({
    store: { ...store, writeUnordered },
    clock: manualClock(),
    logger: pino({ level: 'silent' }),
  });
  for (let n = 0; n < 100_003; n++)
    audit.record({ action: 'login-failed', address: '192.0.2.1', reason: `${n}` });
  await audit.flush();
  expect(await entries(store)).toEqual([]);

  down = false;
  await audit.flush();
  const written = await entries(store);
  expect(written.slice(0, -1).every(({ detail }, n) => detail.reason === `${n}`)).toBe(true);
  expect([written.length, written.at(-1).action, written.at(-1).detail]).toEqual([
    100_001,
    'audit-gap',
    { dropped: 3 },
  ]);
});

test('entries of one millisecond are read once each, in either direction', async () => {
  const store = await scratchStore();
  const all = Array.from({ length: 2500 }, (_, n) => entry(n < 2200 ? 5 : 6, { n }));
  await store.write((tx) => appendAudit(tx, all));
  expect(await entries(store)).toEqual(all);
  expect(await entries(store, { newestFirst: true, until: 6 })).toEqual(all.slice(0, 2200).reverse());
});

test('entries are kept for --audit-retention', async () => {
  const clock = manualClock();
  const bridge = await scratchBridge({ clock, settings: { 'audit-retention': '100d' } });
  const [old, recent] = [101, 99].map((days) => entry(clock.now() - days * DAY));
  await bridge.store.write((tx) => appendAudit(tx, [old, recent]));
  await bridge.duties.retention.run();
  expect(await entries(bridge.store)).toEqual([recent]);
});
