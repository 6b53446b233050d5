import fc from 'fast-check';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { resolveSettings } from '../../src/config/resolve.js';
import { checkObject } from '../../src/stix/check.js';
import { tlpMarking } from '../../src/stix/tlp.js';
import { startBridge, taxiiClient } from '../support/bridge.js';
import { manualClock } from '../support/clock.js';
import { startHub } from '../support/hub.js';
import { scratchFolder } from '../support/scratch.js';

const HIGH = { from: '*', observables: 'ipv4-addr, ipv6-addr', 'min-confidence': 80 };
const TIME = '2026-01-01T00:00:00.000Z';
const patternOf = (address) => `[ipv4-addr:value = '${address}']`;
const live = (objects, type = 'indicator') =>
  objects.filter((object) => object.type === type && !object.revoked);
const patterns = (objects) =>
  live(objects)
    .map(({ pattern }) => pattern)
    .sort();

const sdo = (type, fields) => ({
  type,
  spec_version: '2.1',
  id: `${type}--${crypto.randomUUID()}`,
  created: TIME,
  modified: TIME,
  ...fields,
});
const indicator = (address, fields = {}) =>
  sdo('indicator', {
    pattern: patternOf(address),
    pattern_type: 'stix',
    valid_from: TIME,
    confidence: 90,
    ...fields,
  });
const marked = (level) => ({ object_marking_refs: [tlpMarking(level).id] });
const revised = (object, fields) => ({
  ...object,
  modified: new Date(Date.parse(object.modified) + 1000).toISOString(),
  ...fields,
});

async function world(views, logger?) {
  const clock = manualClock();
  const hub = await startHub({ clock, tagsMoveUpdated: true });
  const enclaves = [hub.addEnclave('North'), hub.addEnclave('South')];
  const user = hub.addUser(enclaves);
  const dataDir = scratchFolder();
  const start = (given) =>
    startBridge({
      upstream: { url: hub.url, ...user },
      settings: { 'data-dir': dataDir, views: given },
      clock,
      logger,
    });
  const self = {
    hub,
    user,
    bridge: await start(views),
    client: undefined,
    async settle() {
      for (let round = 0; round < 3; round++) {
        clock.advance(61_000);
        await self.bridge.sync();
      }
    },
    async restart(given) {
      await self.bridge.close();
      self.bridge = await start(given);
      self.client = taxiiClient(self.bridge.url, { name: self.client.name, secret: self.client.secret });
      await self.bridge.duties.views.run();
    },
    async push(enclave, objects) {
      expect((await self.client.post(enclave, objects)).failure_count).toBe(0);
      await self.bridge.duties.views.run();
    },
  };
  onTestFinished(async () => {
    await self.bridge.close();
    await hub.close();
  });
  self.client = await self.bridge.account(['*:read,write,manage']);
  await self.bridge.sync();
  return Object.assign(self, { north: enclaves[0], south: enclaves[1] });
}

test('high-confidence addresses from two enclaves: one indicator a value, revoked when whitelisted, new when it returns', async () => {
  const w = await world({ block: { ...HIGH, from: ['North', 'south'] } });
  for (const [value, severity] of [
    ['203.0.113.1', 3],
    ['203.0.113.2', 2],
    ['evil.example.com', 3],
  ])
    w.hub.score(value, severity);
  await w.user.submit(w.north, { body: '203.0.113.1 203.0.113.2 evil.example.com' });
  await w.user.submit(w.south, { body: '203.0.113.1' });
  await w.settle();
  const objects = await w.client.objects('block');
  expect(patterns(objects)).toEqual([patternOf('203.0.113.1')]);
  expect(objects.map(({ type }) => type)).toEqual(['identity', 'marking-definition', 'indicator']);
  expect((await w.client.get('/intel/collections/block/')).body).toMatchObject({
    can_read: true,
    can_write: false,
  });
  const [first] = live(objects);

  await w.user.whitelist('203.0.113.1');
  for (let round = 0; round < 5; round++) await w.settle();
  expect((await w.client.objects('block')).at(-1)).toMatchObject({ id: first.id, revoked: true });

  await w.user.unwhitelist('203.0.113.1');
  for (let round = 0; round < 5; round++) await w.settle();
  const [returned] = live(await w.client.objects('block'));
  expect(returned.pattern).toBe(first.pattern);
  expect(returned.id).not.toBe(first.id);
});

test("leaving a view revokes the view's copy alone, and a value stays while any source holds it", async () => {
  const w = await world({ block: HIGH });
  const [a, b] = [
    indicator('203.0.113.1', { valid_until: '2027-01-01T00:00:00Z' }),
    indicator('203.0.113.1', { confidence: 85 }),
  ];
  await w.push(w.north, [a]);
  await w.push(w.south, [b]);
  const [copy, ...others] = live(await w.client.objects('block'));
  expect([copy.confidence, copy.valid_until, others]).toEqual([90, '2027-01-01T00:00:00Z', []]);

  await w.push(w.north, [revised(a, { confidence: 10 })]);
  expect(live(await w.client.objects('block'))).toMatchObject([{ id: copy.id, confidence: 85 }]);

  await w.client.call('DELETE', `/intel/collections/${w.south}/objects/${b.id}/`);
  await w.bridge.duties.views.run();
  const revocation = (await w.client.objects('block')).at(-1);
  expect(revocation).toMatchObject({ id: copy.id, revoked: true });
  expect(Date.parse(revocation.valid_until)).toBeLessThan(Date.parse(revocation.modified));
  expect(live(await w.client.objects(w.north))).toMatchObject([{ id: a.id }]);
});

test('references point inside the view, after their targets, and withdrawn text is gone', async () => {
  const w = await world({ all: { from: 'North', 'without-labels': 'Internal' } });
  const [shown, hidden] = [indicator('203.0.113.1'), indicator('203.0.113.2', { labels: ['internal'] })];
  const malware = sdo('malware', { name: 'Worm', is_family: true });
  const link = ({ id }) =>
    sdo('relationship', { relationship_type: 'indicates', source_ref: id, target_ref: malware.id });
  const members = [shown, hidden, malware, link(shown), link(hidden)];
  const report = sdo('report', {
    name: 'R',
    description: 'secret text',
    published: TIME,
    object_refs: members.map(({ id }) => id),
  });
  await w.push(w.north, [report, ...members]);

  const objects = await w.client.objects('all');
  const seen = new Set();
  for (const object of objects) {
    const references = JSON.stringify({ ...object, id: '' }).match(/[a-z-]+--[0-9a-f-]{36}/g) ?? [];
    expect(references.filter((id) => !seen.has(id))).toEqual([]);
    expect(checkObject(object)).toMatchObject({ ok: true });
    seen.add(object.id);
  }
  expect(live(objects, 'relationship')).toHaveLength(1);
  expect(live(objects, 'report')[0].object_refs).toHaveLength(3);

  await w.push(w.north, [revised(shown, { revoked: true })]);
  const after = await w.client.objects('all');
  expect(live(after, 'relationship')).toEqual([]);
  expect(live(after, 'report')[0].object_refs).toEqual([live(after, 'malware')[0].id]);

  await w.push(w.north, [revised(report, { labels: ['internal'] })]);
  expect(JSON.stringify(await w.client.objects('all', { 'match[version]': 'all' }))).not.toContain(
    'secret text',
  );
});

test('a tightened marking is a revocation for those below it, and says nothing more', async () => {
  const w = await world({ block: HIGH });
  const green = await w.bridge.account(['block:read'], { maxTlp: 'green' });
  const object = indicator('203.0.113.1', marked('green'));
  await w.push(w.north, [object, indicator('203.0.113.9')]);
  expect(patterns(await green.objects('block'))).toEqual([object.pattern]);
  await w.push(w.north, [revised(object, { ...marked('red'), name: 'now secret' })]);
  const objects = await green.objects('block', { 'match[type]': 'indicator', 'match[version]': 'all' });
  expect(objects).toMatchObject([{ revoked: true, ...marked('green') }]);
  expect(JSON.stringify(objects)).not.toContain('now secret');
  expect(patterns(await w.client.objects('block'))).toHaveLength(2);
  expect((await green.collections()).map(({ alias }) => alias)).toEqual(['block']);
});

test('a changed definition takes effect at the next start, and an unchanged one adds nothing', async () => {
  const w = await world({ block: HIGH });
  const south = indicator('203.0.113.2');
  await w.push(w.north, [indicator('203.0.113.1'), indicator('203.0.113.3', { confidence: 50 })]);
  await w.push(w.south, [south]);
  const manifest = async () => (await w.client.get('/intel/collections/block/manifest/')).body;
  const before = await manifest();
  await w.restart({ block: HIGH });
  expect(await manifest()).toEqual(before);

  await w.restart({ block: { ...HIGH, from: 'north', 'min-confidence': 50 } });
  expect(patterns(await w.client.objects('block'))).toEqual(['203.0.113.1', '203.0.113.3'].map(patternOf));
  await w.restart({ block: HIGH });

  await w.restart({});
  expect((await w.client.get('/intel/collections/block/')).status).toBe(404);
  await w.client.call('DELETE', `/intel/collections/${w.south}/objects/${south.id}/`);
  await w.bridge.duties.views.run();
  await w.restart({ block: HIGH });
  expect(patterns(await w.client.objects('block'))).toEqual([patternOf('203.0.113.1')]);
});

test('mistakes in a definition are named', async () => {
  const settings = (views) => () =>
    resolveSettings({ flags: {}, variables: { BRIDGE_VIEWS: JSON.stringify(views) } });
  expect(settings({ a: { from: '*', min_confidance: 1 } })).toThrow('did you mean "min-confidence"');
  expect(settings({ a: { from: '*', types: 'indicators' } })).toThrow(/a\.types\.0: expected/);
  expect(settings({ a: { types: 'indicator' } })).toThrow(/a\.from/);
  expect(settings({ 'a b': { from: '*' } })).toThrow('expected an alias');

  const logged = [];
  const w = await world({}, pino({ level: 'error' }, { write: (line) => logged.push(JSON.parse(line).msg) }));
  await w.restart({ north: { from: '*' }, other: { from: 'Nort' } });
  await w.bridge.duties.views.run();
  expect(logged).toEqual([
    expect.stringContaining('an enclave has that alias'),
    expect.stringContaining('"nort"'),
  ]);
});

test('through any history, a poller of a view holds just the values that pass its filter', async () => {
  const w = await world({ block: { ...HIGH, 'max-tlp': 'amber' } });
  const change = fc.record({
    slot: fc.nat(7),
    address: fc.nat(3),
    confidence: fc.constantFrom(10, 85, 95),
    level: fc.constantFrom('green', 'amber', 'red'),
    action: fc.constantFrom('post', 'post', 'post', 'delete', 'revoke'),
    follow: fc.boolean(),
  });
  const model = new Map();
  const [byId, byValue, revoked] = [new Map(), new Set(), new Set()];
  let after = '2020-01-01T00:00:00Z';

  for (const { slot, address, confidence, level, action, follow } of fc.sample(change, {
    seed: 6,
    numRuns: 120,
  })) {
    const enclave = slot % 2 ? w.north : w.south;
    const before = model.get(slot);
    const fields = { pattern: patternOf(`203.0.113.${address}`), confidence, ...marked(level) };
    model.delete(slot);
    if (action === 'post') {
      model.set(slot, before ? revised(before, fields) : indicator('', fields));
      await w.client.post(enclave, [model.get(slot)]);
    } else if (before && action === 'revoke')
      await w.client.post(enclave, [revised(before, { revoked: true })]);
    else if (before) await w.client.call('DELETE', `/intel/collections/${enclave}/objects/${before.id}/`);
    if (!follow) continue;

    await w.bridge.duties.views.run();
    const { body, headers } = await w.client.get('/intel/collections/block/objects/', {
      added_after: after,
      'match[type]': 'indicator',
    });
    after = headers['x-taxii-date-added-last'];
    for (const object of body.objects ?? []) {
      expect(revoked.has(object.id)).toBe(false);
      if (object.revoked) revoked.add(object.id);
      byValue[object.revoked ? 'delete' : 'add'](object.pattern);
      byId.set(object.id, object);
    }
    const passing = [...model.values()].filter(
      (object) => object.confidence >= 80 && object.object_marking_refs[0] !== tlpMarking('red').id,
    );
    const expected = new Set(passing.map(({ pattern }) => pattern));
    expect(new Set(patterns([...byId.values()]))).toEqual(expected);
    expect(byValue).toEqual(expected);
  }
  expect(revoked.size).toBeGreaterThan(5);
});
