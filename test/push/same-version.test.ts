import { describe, expect, it } from 'vitest';
import { checkObject } from '../../src/stix/check.js';
import { runCli } from '../support/cli.js';
import { databaseFor } from '../support/postgres.js';
import { startCommunity } from './community.js';
import { entryOf, grouping, idsOf, indicator, marked, observable, report, revise, stix } from './objects.js';
import { pushScene } from './rig.js';

const SECRET = 'secret.example.com';
const red = (object) => ({ ...object, ...marked('red') });

describe('a stricter marking under the same `modified`', () => {
  it('holds at once for every version, in views and upstream, and pollers learn of it', async () => {
    const c = await startCommunity();
    const [member, lone] = [
      indicator(SECRET, marked('green')),
      observable('lone.example.com', marked('green')),
    ];
    const first = report([member], { description: 'The victim is Acme', ...marked('green') });
    const second = revise(first, { name: 'Second wave' });
    await c.owner.post(c.alpha, [member, lone, first, second]);
    expect(await c.tagsOf(SECRET)).toEqual([['tlp-green']]);
    const { headers } = await c.owner.get(`/intel/collections/${c.alpha}/objects/`);
    const since = { added_after: headers['x-taxii-date-added-last'] };

    const stricter = [member, lone, second].map(red);
    const status = await c.owner.post(c.alpha, stricter);
    expect(status.pending_count).toBe(3);
    for (const text of [SECRET, 'lone.', 'Acme']) expect(await c.reads(c.green, text)).toBe(false);
    expect(await c.owner.objects(c.alpha, since)).toEqual(expect.arrayContaining(stricter));
    const [notice, ...others] = await c.green.objects(c.alpha, since);
    expect([notice.object_refs.sort(), others]).toEqual([idsOf(stricter).sort(), []]);
    expect(checkObject(notice)).toMatchObject({ ok: true, warnings: [] });

    expect([await c.tagsOf(SECRET), await c.tagsOf('lone.')]).toEqual([[['tlp-red']], [['tlp-red']]]);
    expect((await c.owner.status(status.id)).success_count).toBe(3);
    for (const text of [SECRET, 'Acme']) expect(await c.reads(c.green, text, 'all')).toBe(false);
    expect(await c.green.objects('all', { 'match[type]': 'indicator' })).toMatchObject([{ revoked: true }]);

    // Neither a replay nor the loss of the newest version brings the old marking back.
    expect((await c.owner.post(c.alpha, stricter)).success_count).toBe(3);
    await c.owner.post(c.alpha, [member, lone, first, second]);
    await c.owner.call('DELETE', `/intel/collections/${c.alpha}/objects/${first.id}/`, {
      query: { 'match[version]': 'last' },
    });
    for (const text of [SECRET, 'lone.', 'Acme']) expect(await c.reads(c.green, text)).toBe(false);
  });

  it('holds when it comes as a label, in the same request, or from an account with `manage`, and from no other', async () => {
    const c = await startCommunity();
    const [labelled, twice, managed, kept] = ['labelled', 'twice', 'managed', 'kept'].map((name) =>
      indicator(`${name}.example.com`, marked('green')),
    );
    await c.owner.post(c.alpha, [labelled, twice, red(twice), managed, kept]);
    await c.owner.post(c.alpha, [{ ...labelled, labels: ['tlp:amber'] }]);
    await (await c.operator()).post(c.alpha, [{ ...red(managed), name: 'In other words' }]);
    await (await c.bridge.account()).post(c.alpha, [red(kept)]);
    expect(await c.green.objects(c.alpha, { 'match[type]': 'indicator' })).toEqual([kept]);
    expect(await c.stored(managed)).toEqual(red(managed));
    expect([await c.tagsOf('twice.'), await c.tagsOf('labelled.')]).toEqual([[['tlp-red']], [['tlp-amber']]]);
  });

  it('holds though the members changed too, which fails and needs attention', async () => {
    const c = await startCommunity();
    const members = [indicator('a.example.com'), indicator('b.example.com')];
    const sent = report(members.slice(0, 1), { description: 'The victim is Acme', ...marked('green') });
    await c.owner.post(c.alpha, [members[0], sent]);
    const status = await c.owner.post(c.alpha, [members[1], { ...red(sent), object_refs: idsOf(members) }]);
    expect(entryOf(status, sent)).toMatchObject({
      outcome: 'failures',
      message: expect.stringMatching(/object_refs.*marking now holds/),
    });
    expect(await c.stored(sent)).toEqual(red(sent));
    expect(await c.reads(c.green, 'Acme')).toBe(false);
    expect(await c.tagsOf('Acme')).toEqual([['tlp-red']]);

    const env = {
      BRIDGE_DATA_DIR: c.bridge.dataDir,
      BRIDGE_DATABASE_URL: await databaseFor(c.bridge.dataDir),
    };
    expect((await runCli(['status', '--json'], { env })).json().problems).toContainEqual(
      expect.objectContaining({ code: 'pushes-failed', cause: expect.stringContaining(sent.id) }),
    );
  });

  it('reaches the original of a report that the bridge published', async () => {
    const c = await startCommunity();
    await c.submit('Insider', SECRET);
    await c.run();
    const [published] = await c.owner.objects(c.alpha, { 'match[type]': 'report' });
    const manager = await c.operator();
    await manager.post(c.alpha, [{ ...published, ...marked('amber') }]);
    await manager.post(c.alpha, [red(published)]);
    expect((await c.tagsOf(SECRET))[0]).toContain('tlp-red');
  });

  it("leaves no text of a grouping in a view's revocation", async () => {
    const c = await startCommunity();
    const member = indicator('a.example.com', marked('green'));
    const event = grouping([member], {
      name: 'Breach at Acme',
      x_summary: 'Acme was hit',
      ...marked('green'),
    });
    for (const objects of [[member, event], [red(event)]]) {
      await c.owner.post(c.alpha, objects);
      await c.bridge.duties.views.run();
    }
    const served = await c.green.objects('all', { 'match[type]': 'grouping' });
    expect(served).toMatchObject([{ revoked: true }]);
    expect(JSON.stringify(served)).not.toContain('Acme');
  });

  it('holds for what the bridge republishes', async () => {
    const c = await startCommunity({ collections: { '*': { contributions: 'republish' } } });
    const member = indicator(SECRET, marked('green'));
    const sent = report([member], { description: 'The victim is Acme', ...marked('green') });
    await c.owner.post(c.alpha, [member, sent]);
    await c.run(3);
    expect(await c.reads(c.green, 'Acme')).toBe(true);
    await c.owner.post(c.alpha, [red(member), red(sent)]);
    await c.run(3);
    expect([await c.reads(c.green, 'Acme'), await c.reads(c.owner, 'Acme')]).toEqual([false, true]);
    expect(await c.reads(c.green, sent.id)).toBe(false);
  });

  it('keeps an unsent value from a service that the bridge cannot tag, and says so', async () => {
    const rig = await pushScene({ rights: 'read,create' });
    const open = indicator(SECRET, marked('clear'));
    await rig.post([open]);
    expect((await rig.push([red(open)])).failures).toMatchObject([
      { message: expect.stringMatching(/UPDATE permission/) },
    ]);
    expect(await rig.text()).not.toContain(SECRET);
  });
});

describe('another spelling of one version', () => {
  const member = indicator('a.example.com');
  const sighting = stix('sighting', { sighting_of_ref: member.id });
  const listing = report([member, sighting]);

  it('is a repeat', async () => {
    const rig = await pushScene();
    const spellings = [
      [listing, { revoked: false }],
      [listing, { lang: 'en' }],
      [listing, { labels: [], description: null }],
      [listing, { modified: '2025-03-01T00:00:00Z', published: '2025-03-01T00:00:00.000000Z' }],
      [listing, { object_refs: listing.object_refs.toReversed() }],
      [sighting, { summary: false }],
      [member, { pattern_version: '2.1', valid_from: '2025-03-01T00:00:00Z' }],
      [observable('b.example.com'), { defanged: false, spec_version: undefined }],
    ];
    for (const [object, spelling] of spellings) {
      for (const pair of [
        [object, { ...object, ...spelling }],
        [{ ...object, ...spelling }, object],
      ]) {
        const id = `${object.type}--${crypto.randomUUID()}`;
        await rig.push([{ ...pair[0], id }]);
        const { message } = entryOf(await rig.post([{ ...pair[1], id }]), { id });
        expect(message, JSON.stringify(spelling)).toMatch(/^Already stored/);
      }
    }
  });

  it('is not any other value', async () => {
    const rig = await pushScene();
    await rig.post([listing, sighting]);
    const changed = [
      { revoked: true },
      { lang: 'de' },
      { x_flag: false },
      { published: '2025-03-01T00:00:00.0001Z' },
    ];
    const status = await rig.post([
      ...changed.map((fields) => ({ ...listing, ...fields })),
      { ...sighting, summary: true },
    ]);
    expect(status.failure_count).toBe(5);
  });
});

describe('a revocation with a flaw', () => {
  const flaws = {
    'valid_until at valid_from': { valid_until: '2025-03-01T00:00:00.000Z' },
    'valid_until before valid_from': { valid_until: '2024-01-01T00:00:00Z' },
    'confidence out of range': { confidence: 101 },
    'labels that are no list': { labels: 'phishing' },
    'no pattern': { pattern: undefined },
    'a marking that is no id': { object_marking_refs: ['TLP:GREEN'] },
    'a time with an offset': { modified: '2025-03-02T02:00:00+02:00' },
  };

  it('takes effect, and is served as valid STIX under the same marking', async () => {
    const c = await startCommunity();
    const objects = Object.keys(flaws).map((_, at) => indicator(`host${at}.example.com`, marked('amber')));
    await c.owner.post(c.alpha, objects);
    await c.run(1);
    const revocations = Object.values(flaws).map((flaw, at) =>
      revise(objects[at], { revoked: true, ...flaw }),
    );
    await (await c.bridge.account()).post(c.alpha, revocations);
    expect((await c.owner.objects(c.alpha)).filter(({ revoked }) => revoked)).toEqual([]);

    for (let round = 0; round < 2; round++)
      expect((await c.owner.post(c.alpha, revocations)).failures).toBeUndefined();
    for (const object of objects) {
      const served = await c.stored(object);
      expect(served).toMatchObject({ revoked: true, pattern: object.pattern, ...marked('amber') });
      expect(checkObject(served)).toMatchObject({ ok: true, warnings: [] });
    }
    expect(await c.tagsOf('host')).toEqual([]);
    expect(await c.reads(c.owner, 'host', 'all')).toBe(false);
  });

  it.each([
    ['a marking', marked('red')],
    ['a marking that is no id', { object_marking_refs: 'TLP:RED' }],
    ['a label', { labels: ['tlp:red'] }],
    ['a granular marking', { granular_markings: [{ marking_ref: marked('red').object_marking_refs[0] }] }],
  ])('makes every version stricter by %s', async (_, marking) => {
    const c = await startCommunity();
    const object = indicator('a.example.com', marked('green'));
    await c.owner.post(c.alpha, [object]);
    expect(await c.reads(c.green, object.pattern)).toBe(true);
    const revocation = revise(object, { revoked: true, confidence: 200, ...marking });
    for (let round = 0; round < 2; round++)
      expect((await c.owner.post(c.alpha, [revocation])).failures).toBeUndefined();
    expect(await c.stored(object)).toMatchObject({ revoked: true, ...marked('red') });
    expect(await c.reads(c.green, object.pattern)).toBe(false);
  });

  it('fails when it is older than the live version, which it leaves live', async () => {
    const rig = await pushScene();
    const first = indicator('a.example.com');
    await rig.post([revise(revise(first))]);
    expect((await rig.post([revise(first, { revoked: true })])).failures).toMatchObject([
      { message: expect.stringMatching(/stays live/) },
    ]);
  });
});
