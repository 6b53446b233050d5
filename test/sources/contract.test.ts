import { describe, expect, test } from 'vitest';
import { DAY } from '../../src/clock/duration.js';
import { approve } from '../../src/operations/review/decide.js';
import { approveShrinkage, pollSourceNow, removeSource } from '../../src/operations/sources/sources.js';
import { filePeer, mispPeer, taxiiPeer } from './peers.js';
import { hosts, json, sourceScene } from './rig.js';

// What every kind of source must do.

const PEERS = {
  list: (site) => filePeer(site, 'list', (all) => `# Banner\n${all.join('\n')}\n`),
  csv: (site) =>
    filePeer(site, 'csv', (all) => `id,ioc\n${all.map((each, at) => `${at},${each}\n`).join('')}`),
  json: (site) => filePeer(site, 'json', (all) => JSON.stringify({ data: all.map((ioc) => ({ ioc })) })),
  misp: mispPeer,
  'TAXII 2.1': taxiiPeer,
  'TAXII 2.0': (site) => taxiiPeer(site, { version: '2.0' }),
};
const ALL = hosts(24);

const BAD_REPLIES = {
  empty: '',
  'a login page': '<!DOCTYPE html>\n<html>\nhttps://login.example.org/\nlogin.example.org\n</html>',
  'an error under 200': json({ title: 'Quota exceeded', errors: ['https://help.example.org/quota'] }),
  prose: 'Rate limit exceeded.\nWrite to us at\nhelp.example.org\n',
  500: json({}, 500),
  401: json({}, 401),
  'cut off': (response) =>
    response.writeHead(200, { 'content-length': 9999 }).write(`${ALL[0]}\n`, () => response.destroy()),
  'a cut-off archive': Buffer.from('1f8b08000000000000034b4c', 'hex'),
};

describe.each(Object.entries(PEERS))('%s', (_, start) => {
  async function following(changes = {}) {
    const scene = await sourceScene();
    const peer = start(scene.site);
    peer.offer(ALL);
    await scene.add({ ...peer.settings, ...changes });
    return { ...scene, peer };
  }

  test('what it lists is served, what it drops is revoked, and what returns has a new id', async () => {
    const { peer, poll, served, partner, ledgerDate, context, add } = await following();
    await poll();
    expect(await served()).toEqual(ALL);
    const before = await ledgerDate();
    expect(await poll()).toMatchObject({ outcome: 'done', added: 0, changed: 0, withdrawn: 0 });
    expect(await ledgerDate()).toBe(before);

    peer.offer([...ALL.slice(1), 'new.example.com']);
    expect(await poll()).toMatchObject({ added: 1, withdrawn: 1 });
    expect(await served()).toEqual([...ALL.slice(1), 'new.example.com']);
    peer.offer(ALL);
    await poll();
    expect(await served()).toEqual(ALL);
    const both = (await partner.objects('feed')).filter(({ name }) => name === ALL[0]);
    expect(both.map(({ revoked }) => revoked)).toEqual([true, undefined]);

    await removeSource(context, 'feed');
    expect(await served()).toEqual([]);
    await add(peer.settings);
    await poll();
    expect(await served()).toEqual(ALL);
  });

  test('a bad reply withdraws and renews nothing, and a sharp shrinkage waits', async () => {
    const { peer, poll, served, site, clock, health, ledgerDate, lookUp, context } = await following();
    await poll();
    await served();
    const end = async () => (await lookUp([ALL[0]]))[0].standing.validUntil;
    const [date, until, pages] = [await ledgerDate(), await end(), { ...site.pages }];
    clock.advance(2 * DAY);
    for (const [name, reply] of Object.entries(BAD_REPLIES)) {
      for (const path of peer.paths) site.pages[path] = reply;
      expect([name, (await poll()).outcome, await health()]).toEqual([name, 'failed', 'failing']);
    }
    expect([await ledgerDate(), await end()]).toEqual([date, until]);
    Object.assign(site.pages, pages);
    expect((await poll()).outcome).toBe('done');
    expect(Date.parse(await end()) - Date.parse(until)).toBe(2 * DAY);

    peer.offer(ALL.slice(0, 3));
    for (const _ of ['once', 'again'])
      expect(await poll()).toMatchObject({ outcome: 'shrinkage-held', shrinkage: { gone: 21 } });
    expect([await health(), await served()]).toEqual(['held', ALL]);
    expect(await approveShrinkage(context, 'feed')).toMatchObject({ outcome: 'done', withdrawn: 21 });
    expect([await health(), await served()]).toEqual(['ok', ALL.slice(0, 3)]);
  });

  test('a poll that dies at any commit loses and doubles nothing', async () => {
    const { peer, served, context, partner } = await following();
    const changed = [...ALL.slice(2), 'new.example.com'];
    for (const wanted of [ALL, changed]) {
      peer.offer(wanted);
      for (let lives = 1, isDone = false; !isDone; lives++) {
        let left = lives;
        const write = (work) =>
          context.store.write(async (tx) => {
            const result = await work(tx);
            if (left-- <= 0) throw new Error('Killed');
            return result;
          });
        isDone = await pollSourceNow({ ...context, store: { ...context.store, write } }, 'feed').then(
          Boolean,
          () => false,
        );
      }
      expect(await served()).toEqual(wanted);
    }
    const versions = await partner.objects('feed', { 'match[type]': 'indicator', 'match[version]': 'all' });
    expect(versions).toHaveLength(ALL.length + 3);
  });

  test('review, suppression, max-confidence and the default marking apply', async () => {
    const settings = { review: 'all', severity: 'high', 'max-confidence': '40', 'default-tlp': 'red' };
    const { peer, poll, served, listed, follow, context, bridge, lookUp } = await following(settings);
    await bridge.withdraw(ALL[1]);
    await poll();
    expect(await served()).toEqual([]);
    peer.offer(ALL.slice(1));
    await poll();
    await approve(context, { kind: 'submission' });
    await follow();
    expect(await listed('all')).toEqual(ALL.slice(2));
    expect(await lookUp([ALL[2]])).toMatchObject([{ standing: { confidence: 40 } }]);
    const amber = await bridge.account(['*:read'], { maxTlp: 'amber' });
    expect(await lookUp([ALL[2]], amber)).toMatchObject([{ found: false }]);
  });
});
