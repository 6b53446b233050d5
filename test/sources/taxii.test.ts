import { expect, test } from 'vitest';
import { HOUR } from '../../src/clock/duration.js';
import { indicator, marked, observable, report, revise, stix } from '../push/objects.js';
import { taxiiPeer } from './peers.js';
import { hosts, json, setVariable, sourceScene } from './rig.js';

const ALL = hosts(30);

test('every quirk of paging is followed to the end, and then comes to rest', async () => {
  const { add, poll, blocked, site, ledgerDate } = await sourceScene();
  const QUIRKS = {
    'pages by date': { paging: 'date' },
    'shares dates across pages': { paging: 'date', tie: 3 },
    'has an inclusive added_after': { paging: 'date', tie: 2, inclusive: true },
    'ignores added_after': { ignoresDate: true },
    'has no date header': { header: () => undefined },
    'writes dates as JavaScript does': { header: String },
    'writes an offset': { paging: 'date', header: (date) => date.toISOString().replace('Z', '+00:00') },
    'pages out of order': { unordered: true },
    'drops a cursor': { expires: (count) => count === 2 },
    'drops every cursor': { expires: () => true },
    'ignores its cursor': { paging: 'stuck' },
    'answers 413': { refusesOver: 4 },
    'refuses a large limit': { refusesOver: 500, refusal: 400 },
    '2.0 with a space in Range': { version: '2.0', range: 'items ' },
    '2.0 with no total': { version: '2.0', total: '*' },
    '2.0 with no Content-Range': { version: '2.0', total: false },
    '2.0 with an inclusive added_after': { version: '2.0', inclusive: true, tie: 9 },
  };
  for (const [at, [quirk, settings]] of Object.entries(QUIRKS).entries()) {
    const [name, peer] = [`q${at}`, taxiiPeer(site, settings)];
    peer.offer(ALL.slice(0, 20));
    await add(peer.settings, name);
    await poll(name);
    expect([quirk, await blocked(name)]).toEqual([quirk, ALL.slice(0, 20)]);
    peer.offer(ALL.slice(1));
    expect([quirk, await poll(name)]).toMatchObject([quirk, { added: 10, withdrawn: 1, notes: [] }]);
    const date = await ledgerDate();
    await poll(name);
    expect([quirk, await ledgerDate()]).toEqual([quirk, date]);
  }
});

test('a server whose pages cannot all be reached says so, and loses nothing here', async () => {
  const { add, poll, blocked, site } = await sourceScene();
  const peer = taxiiPeer(site, { paging: 'date', tie: 10 });
  peer.offer(ALL);
  await add(peer.settings);
  const { notes } = await poll();
  expect(notes.join()).toContain('share one date');
  expect(await blocked('feed')).toHaveLength(21);
  expect(site.requests.length).toBeLessThan(50);
});

test('a collection is found by its title, on the host that was named', async () => {
  const { add, poll, blocked, site } = await sourceScene();
  taxiiPeer(site).offer(ALL);
  const settings = { url: `${site.url}/taxii`, format: 'taxii' };
  await expect(add(settings)).rejects.toThrow('--collection. There are: "Other", "Phishing"');
  await add({ ...settings, collection: 'phishing' });
  await poll();
  expect(await blocked('feed')).toEqual(ALL);
});

test('a bad object is set aside, a revocation may be taken back, and the manifest finds a late arrival', async () => {
  const { add, poll, blocked, site, partner, clock, bridge } = await sourceScene();
  const peer = taxiiPeer(site);
  const first = peer.put(indicator('a.example.com'));
  peer.put(indicator('b.example.com', { pattern: '[' }));
  peer.put(observable('seen.example.com'));
  await add(peer.settings);
  expect((await poll()).notes.join()).toContain('set aside: indicator--');
  const revoked = peer.put(revise(first, { revoked: true }));
  await poll();
  expect(await blocked('feed')).toEqual([]);
  peer.put(revise(revoked, { revoked: false }));
  await poll();
  expect(await blocked('feed')).toEqual(['a.example.com']);

  peer.put(indicator('late.example.com'), 1000);
  const seen = [];
  for (let hour = 1; hour <= 10; hour++) {
    clock.advance(HOUR);
    await bridge.duties.sources.run();
    await bridge.duties.sources.idle();
    seen.push((await blocked('feed')).length);
  }
  expect(seen).toEqual([1, 1, 1, 1, 1, 1, 1, 1, 1, 2]);
  peer.offer([]);
  peer.put(first);
  await poll();
  expect(await partner.objects('feed', { 'match[type]': 'domain-name' })).toEqual([]);
});

test('nothing is revoked on an empty manifest, or on one that skips what the server still has', async () => {
  const { add, poll, blocked, site } = await sourceScene();
  const peer = taxiiPeer(site);
  peer.offer(ALL.slice(0, 3));
  await add(peer.settings);
  await poll();
  site.pages[peer.paths[1]] = json({});
  expect((await poll()).outcome).toBe('shrinkage-held');
  site.pages[peer.paths[1]] = json({ objects: [{ id: stix('note').id }] });
  expect((await poll()).outcome).toBe('done');
  delete site.pages[peer.paths[1]];
  expect((await poll()).notes).toEqual(['Deletions cannot be found, because it gives no manifest (404).']);
  expect(await blocked('feed')).toEqual(ALL.slice(0, 3));
});

test("two bridges that follow each other's views come to rest, and a revocation leaves both", async () => {
  const both = [await sourceScene(), await sourceScene()];
  const [a, b] = both;
  const [own, shared] = [indicator('a.example.com'), indicator('both.example.com', { confidence: 80 })];
  const sighting = stix('sighting', { sighting_of_ref: shared.id });
  await a.partner.post('local', [own, shared, sighting, report([own])]);
  await b.partner.post('local', [indicator('b.example.com'), indicator('both.example.com')]);
  for (const [at, scene] of both.entries()) {
    const other = both[1 - at];
    setVariable(`PEER_${at}`, `${other.partner.name}:${other.partner.secret}`);
    await scene.add({
      url: `${other.bridge.url}/taxii2/`,
      collection: 'all',
      format: 'taxii',
      'secret-env': `PEER_${at}`,
    });
  }
  async function rest() {
    const dates = [];
    for (let round = 0; round < 6; round++) {
      for (const scene of both) {
        scene.clock.advance(1000);
        expect((await scene.poll()).outcome).toBe('done');
        await scene.follow();
      }
      dates.push([await a.ledgerDate(), await b.ledgerDate()]);
    }
    expect(dates[5]).toEqual(dates[3]);
    return [await a.blocked('all'), await b.blocked('all')];
  }
  expect(await rest()).toEqual(Array(2).fill(['a.example.com', 'b.example.com', 'both.example.com']));
  expect(await b.partner.objects('all', { 'match[type]': 'report' })).toHaveLength(1);
  await a.partner.post(
    'local',
    [own, shared].map((each) => revise(each, { revoked: true })),
  );
  expect(await rest()).toEqual(Array(2).fill(['b.example.com', 'both.example.com']));
});

test('reports are delivered into an enclave under their marking, with members that come later', async () => {
  const { add, poll, site, analyst, ids, settle, partner } = await sourceScene();
  const peer = taxiiPeer(site);
  const [early, late] = [indicator('early.example.com'), indicator('late.example.com')];
  peer.put(early);
  peer.put(indicator('lone.example.com'));
  const sent = peer.put(report([early, late], { name: 'Campaign' }));
  await expect(add({ ...peer.settings, 'deliver-to': 'local' })).rejects.toThrow('no enclave');
  await add({ ...peer.settings, 'deliver-to': 'alpha', 'default-tlp': 'red' });
  await poll();
  peer.put(late);
  await poll();
  await settle();
  const reports = await analyst.reports(ids[0]);
  expect(reports).toMatchObject([{ title: 'Campaign' }]);
  expect(reports[0].values.sort()).toEqual(['early.example.com', 'late.example.com']);
  expect(await partner.objects('alpha', { 'match[id]': sent.id })).toMatchObject([marked('red')]);
  peer.put(revise(sent, { revoked: true }));
  await poll();
  await settle();
  expect(await partner.objects('alpha', { 'match[id]': sent.id })).toMatchObject([{ revoked: true }]);
});
