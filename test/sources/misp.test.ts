import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { indicator, marked, report, revise } from '../push/objects.js';
import { hasShared, sharedFolder } from '../support/shared.js';
import { mispPeer } from './peers.js';
import { setVariable, sourceScene } from './rig.js';

const MD5 = '5d41402abc4b2a76b9719d911017c592';
const domain = (value, fields = {}) => ({ type: 'domain', value, to_ids: true, ...fields });

test('an event becomes a report, and its to_ids attributes indicators under the stricter marking', async () => {
  const { site, add, poll, partner, blocked } = await sourceScene();
  const peer = mispPeer(site);
  const event = {
    Tag: [{ name: 'tlp:green' }, { name: 'phishing' }, { name: 'tlp:red', deleted: true }],
    Attribute: [
      domain('loose.example.com', { Tag: [{ name: 'tlp:white' }] }),
      domain('strict.example.com', { Tag: [{ name: 'tlp:red' }] }),
      domain('context.example.com', { to_ids: false }),
      { type: 'ip-dst|port', value: '192.0.2.1|443', to_ids: '1' },
      { type: 'imphash', value: MD5.replace('5', '6'), to_ids: true },
    ],
    Object: [{ Attribute: [{ type: 'filename|md5', value: `a.exe|${MD5}`, to_ids: true }] }],
  };
  peer.put('Campaign', event);
  await add({ ...peer.settings, mode: 'window' });
  expect((await poll()).notes.join()).toContain('imphash');
  expect(await blocked('feed')).toEqual(['192.0.2.1', MD5, 'loose.example.com', 'strict.example.com']);
  const byName = Object.fromEntries((await partner.objects('feed')).map((each) => [each.name, each]));
  expect(byName['loose.example.com']).toMatchObject(marked('green'));
  expect(byName['strict.example.com']).toMatchObject(marked('red'));
  expect(byName.Campaign).toMatchObject({
    ...marked('green'),
    labels: ['phishing'],
    object_refs: { length: 4 },
  });

  const Attribute = [
    domain('loose.example.com', { deleted: true }),
    domain('strict.example.com', { to_ids: false }),
  ];
  peer.put('Campaign', { ...event, Attribute });
  await poll();
  expect(await blocked('feed')).toEqual([MD5]);
});

test('a missing event stops no other and is asked for again; one that leaves a window stays', async () => {
  const { site, add, poll, blocked } = await sourceScene();
  const peer = mispPeer(site);
  peer.manifest['../secrets'] = { timestamp: 1 };
  const [a, b] = ['a', 'b'].map((name) => peer.put(name, { Attribute: [domain(`${name}.example.com`)] }));
  const file = site.pages[`/misp/${a}.json`];
  delete site.pages[`/misp/${a}.json`];
  await add({ url: `${site.url}/misp/manifest.json`, format: 'misp' });
  expect(await poll()).toMatchObject({ outcome: 'done', notes: [expect.stringContaining(a)] });
  site.pages[`/misp/${a}.json`] = JSON.stringify({ response: [JSON.parse(file)] });
  site.requests.length = 0;
  await poll();
  expect(site.requests.map(({ path }) => path)).toEqual(['/misp/manifest.json', `/misp/${a}.json`]);
  delete peer.manifest[b];
  peer.put('c', {});
  await poll();
  expect(await blocked('feed')).toEqual(['a.example.com', 'b.example.com']);
});

test("another bridge's MISP feed and CSV are read, revocations included", async () => {
  const [theirs, ours] = [await sourceScene(), await sourceScene()];
  const [first, second] = [indicator('a.example.com', { confidence: 80 }), indicator('b.example.com')];
  await theirs.partner.post('local', [first, second, report([first])]);
  setVariable('PEER', theirs.partner.secret);
  await ours.add({ url: `${theirs.bridge.url}/misp/local/`, format: 'misp', 'secret-env': 'PEER' });
  await ours.add(
    { url: `${theirs.bridge.url}/lists/local/all.csv`, format: 'csv', 'secret-env': 'PEER' },
    'csv',
  );
  for (const expected of [['a.example.com', 'b.example.com'], ['a.example.com']]) {
    for (const name of ['feed', 'csv']) {
      expect(await ours.poll(name)).toMatchObject({ outcome: 'done', notes: [] });
      expect(await ours.blocked(name)).toEqual(expected);
    }
    await theirs.partner.post('local', [revise(second, { revoked: true })]);
    theirs.clock.advance(60_000);
  }
});

test.runIf(hasShared)("a publisher's real feed and CSV are read whole", async () => {
  const { site, add, poll, indicators } = await sourceScene();
  const folder = `${sharedFolder}text-samples/`;
  const expected = new Set();
  for (const name of readdirSync(`${folder}misp-feed`)) {
    site.pages[`/${name}`] = readFileSync(`${folder}misp-feed/${name}`);
    for (const { to_ids, value } of JSON.parse(site.pages[`/${name}`]).Event?.Attribute ?? [])
      if (to_ids) expected.add(value);
  }
  await add({ url: site.url, format: 'misp' });
  await poll();
  expect(new Set((await indicators('feed')).map(({ name }) => name))).toEqual(expected);

  site.pages['/csv'] = readFileSync(`${folder}volexity-disgomoji.csv`);
  const { preview } = await add({ url: `${site.url}/csv`, format: 'csv' }, 'csv');
  const sha1 = new Set(String(site.pages['/csv']).match(/\b[\da-f]{40}\b/g)).size;
  expect(preview).toMatchObject({ rejected: 0, counts: { sha1, ipv4: 5 } });
});
