import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { DAY } from '../../src/clock/duration.js';
import { objectsOf, scratchBridge } from '../access/fixture.js';
import { signedIn } from '../console/visitor.js';
import { entryOf, indicator, report, revise, stix } from '../push/objects.js';
import { manualClock } from '../support/clock.js';
import { startHub } from '../support/hub.js';
import { artifact, listIndicator, MB, times } from './loads.js';

async function setUp(settings = {}) {
  const clock = manualClock();
  const hub = await startHub({ clock });
  onTestFinished(() => hub.close());
  const collection = { id: hub.addEnclave('Exchange') };
  const upstream = { ...hub.addUser([collection.id]), url: hub.url };
  const bridge = await scratchBridge({ upstream, settings, clock, logger: pino({ level: 'silent' }) });
  await bridge.sync();
  const partner = await bridge.account();
  const path = objectsOf(collection);
  return {
    ...{ bridge, clock, collection, partner, path },
    post: (objects) => partner.call('POST', path, { body: { objects } }),
    async store(objects) {
      for (const object of objects)
        expect((await partner.post(collection.id, [object])).failure_count).toBe(0);
      return objects;
    },
  };
}

/** Counts what the database hands over while `work` runs: rows in all, and the most text in one reply. */
async function readsDuring({ store }, work) {
  const reads = { rows: 0, mostText: 0 };
  const executor = Object.getPrototypeOf(Object.getPrototypeOf(store.read.getExecutor()));
  const { executeQuery } = executor;
  const restore = () => void Object.assign(executor, { executeQuery });
  onTestFinished(restore);
  executor.executeQuery = async function (...args) {
    const result = await executeQuery.apply(this, args);
    const text = result.rows.reduce((sum, row) => sum + (row.json?.length ?? 0), 0);
    reads.rows += result.rows.length;
    reads.mostText = Math.max(reads.mostText, text);
    return result;
  };
  await work().finally(restore);
  return reads;
}

const LARGE = 5 * MB;
const wordy = { description: '.'.repeat(LARGE) };

test('reports that list a stored indicator do not read its values, and are refused past the limit', async () => {
  const { bridge, post, store, partner, collection } = await setUp();
  const [member] = await store([listIndicator(30_000)]);
  const reports = (count) => times(count, () => report([member]));

  const reads = await readsDuring(bridge, async () =>
    expect((await post(reports(10))).body.pending_count).toBe(10),
  );
  expect(reads.rows).toBeLessThan(1000);
  const refused = await post(reports(100));
  expect([refused.status, refused.body.description]).toEqual([
    422,
    expect.stringMatching(/3000000 .*limit is 2000000/),
  ]);
  expect(await partner.objects(collection.id, { 'match[type]': 'report' })).toHaveLength(10);
});

test('values too many to hold at once are revoked in parts, and no report is sent with them', async () => {
  const { bridge, post, store, partner } = await setUp();
  const members = times(4, (n) => listIndicator(100_001, n * 100_001));
  const container = report(members);
  const { id } = (await post([container])).body;
  await store(members);

  const revocations = members.map((member) => revise(member, { revoked: true }));
  const refused = await post(revocations);
  expect([refused.status, refused.body.description]).toEqual([
    422,
    expect.stringMatching(/400000 .*in parts/),
  ]);

  // Its members go on in batches, which would take long to deliver.
  const stopping = new AbortController();
  bridge.upstream.service('delivery').onCall(() => stopping.abort());
  await bridge.duties.delivery.run(stopping.signal);
  expect(entryOf(await partner.status(id), container)).toMatchObject({
    outcome: 'failures',
    message: expect.stringMatching(/^The report lists more than 400000 indicator values/),
  });
  expect((await post(revocations.slice(0, 1))).status).toBe(202);
});

test('a small POST that names large objects reads none that it need not, and only so much of the rest', async () => {
  const { bridge, collection, path, post, store } = await setUp();
  const artifacts = await store(times(3, () => artifact(LARGE)));
  const reads = await readsDuring(bridge, async () => {
    const { body } = await post(artifacts.map(({ id }) => artifact(4, id)));
    expect(body.successes.map(({ message }) => message)).toEqual(
      Array(3).fill(expect.stringContaining('that one stands')),
    );
  });
  expect(reads.mostText).toBeLessThan(LARGE);

  const indicators = await store(
    times(3, (n) => indicator(`${n}.example.com`, { description: '.'.repeat(23 * MB) })),
  );
  const copies = indicators.map((object) => ({ ...object, description: 'Short' }));
  const other = await bridge.account();
  const refused = await other.call('POST', path, { body: { objects: copies } });
  expect([refused.status, refused.body.description]).toEqual([
    422,
    expect.stringMatching(/more than \d+ bytes.*in parts/),
  ]);
  expect((await other.post(collection.id, copies.slice(1))).failure_count).toBe(0);
});

test('a view, retention, DELETE and the console take large objects a few at a time', async () => {
  const { bridge, clock, collection, partner, path, store } = await setUp({
    views: { all: { from: '*' } },
    retention: '1d',
  });
  const members = await store(times(4, (n) => stix('campaign', { name: `Campaign ${n}`, ...wordy })));
  const [container] = await store([report(members)]);
  const history = (object) => times(4, (n) => ({ ...object, modified: `2025-04-0${n + 1}T00:00:00.000Z` }));
  const mostText = async (work) => (await readsDuring(bridge, work)).mostText;

  expect(await mostText(() => bridge.duties.views.run())).toBeLessThan(2 * LARGE);
  const copies = await partner.objects('all', { 'match[type]': 'campaign' });
  expect(copies.map(({ name }) => name).sort()).toEqual(members.map(({ name }) => name));

  const operator = await signedIn(bridge.url, await bridge.account(undefined, { operator: true }));
  const page = `/collections/${collection.id}/objects/${container.id}`;
  const browsing = async () => expect((await operator.get(page)).markup).toContain(members[3].id);
  expect(await mostText(browsing)).toBeLessThan(2 * LARGE);

  await store(history(members[0]));
  const deleting = async () =>
    expect((await partner.call('DELETE', `${path}${members[0].id}/`)).status).toBe(200);
  expect(await mostText(deleting)).toBeLessThan(2 * LARGE);
  expect((await partner.get(`${path}${members[0].id}/versions/`)).status).toBe(404);

  await store(history(members[1]));
  clock.advance(2 * DAY);
  expect(await mostText(() => bridge.duties.retention.run())).toBeLessThan(2 * LARGE);
  expect((await partner.get(`${path}${members[1].id}/versions/`)).body.versions).toHaveLength(1);
});

test("a copy is made from so many bytes of objects, and one partner's bulk leaves another's value in the view", async () => {
  const { bridge, collection, partner, store } = await setUp({ views: { all: { from: '*' } } });
  const bulky = await store(
    times(4, () => indicator('same.example.com', { description: '.'.repeat(23 * MB) })),
  );
  await (await bridge.account()).post(collection.id, [indicator('same.example.com', { confidence: 90 })]);

  expect((await readsDuring(bridge, () => bridge.duties.views.run())).mostText).toBeLessThan(64 * 2 ** 20);
  const copies = await partner.objects('all', { 'match[type]': 'indicator' });
  expect(copies.map(({ confidence }) => confidence)).toEqual([90]);

  const operator = await signedIn(bridge.url, await bridge.account(undefined, { operator: true }));
  const explain = async () =>
    expect((await operator.get('/explain?value=same.example.com')).markup).toContain(bulky[3].id);
  expect((await readsDuring(bridge, explain)).mostText).toBeLessThan(24 * MB);
});

test('junk is refused whole and leaves no status, while real objects fail one by one in any number', async () => {
  const { bridge, post } = await setUp();
  for (const junk of [0, { type: 'a', id: 'a' }]) {
    const { status, body } = await post(Array(250_000).fill(junk));
    expect([status, body.description]).toEqual([
      422,
      expect.stringMatching(/more than 1000 .*not valid.*The first/),
    ]);
  }
  expect(await bridge.store.read.selectFrom('statuses').select('id').execute()).toEqual([]);

  const flawed = times(3000, (n) => indicator(`${n}.example.com`, { confidence: 101 }));
  const { body } = await post([...flawed, ...Array(500).fill(0), indicator('sound.example.com')]);
  expect([body.failure_count, body.pending_count]).toEqual([3500, 1]);
});

test('a version too long to list in a manifest fails', async () => {
  const { post } = await setUp();
  const withDigits = (count) =>
    indicator('a.example.com', { modified: `2025-04-01T00:00:00.${'1'.repeat(count)}Z` });
  const { body, bytes } = await post([withDigits(50), withDigits(MB)]);
  expect(body.pending_count).toBe(1);
  expect(body.failures).toEqual([
    expect.objectContaining({ message: expect.stringMatching(/limit of 100 characters/) }),
  ]);
  expect(bytes.length).toBeLessThan(2000);
});
