import { expect, test } from 'vitest';
import { MINUTE } from '../../src/clock/duration.js';
import { tlpMarking } from '../../src/stix/tlp.js';
import { statement } from '../push/community.js';
import { hubUser } from '../support/hub.js';
import { openFixture } from './fixture.js';

async function upgraded() {
  const fixture = await openFixture('v1-markings');
  const { as, bridge, clock, hub, replies } = fixture;
  const objects = (account, collection, query = {}) =>
    as(account).objects(collection, { 'match[version]': 'all', ...query });
  return {
    ...fixture,
    objects,
    /** The text of every version of what is not revoked. */
    async live(account, collection) {
      const all = await objects(account, collection);
      return JSON.stringify(all.filter(({ id }) => !all.some((other) => other.id === id && other.revoked)));
    },
    before: (account) =>
      replies
        .filter((reply) => reply.account === account)
        .map(({ text }) => text)
        .join(),
    async run() {
      for (let round = 0; round < 3; round++) {
        clock.advance(MINUTE);
        await bridge.sync();
        await hub.settled();
      }
    },
  };
}

test('what the release ranked too loosely is hidden from the first request, and then in views and upstream', async () => {
  const { before, live, objects, run, hub, notes, replies } = await upgraded();
  const pushed = ['purple.example.com', 'members.example.com'];
  for (const value of [...pushed, 'pulled.example.com']) expect(before('green')).toContain(value);
  for (const value of pushed) expect(await live('green', 'north')).not.toContain(value);
  const added_after = replies
    .flatMap(({ last }) => last ?? [])
    .sort()
    .at(-1);
  const announced = JSON.stringify(await objects('owner', 'north', { added_after }));
  expect(announced.match(/\w+(?=\.example\.com)/g).sort()).toEqual(['members', 'purple']);

  await run();
  for (const collection of ['north', 'all']) {
    for (const value of [...pushed, 'pulled.example.com']) {
      expect(await live('green', collection)).not.toContain(value);
      expect(await live('owner', collection)).toContain(value);
    }
    expect(await live('green', collection)).toContain('sound.example.com');
    // Too strict, and left so: an upgrade shows nobody more.
    expect(await live('green', collection)).not.toContain('pap.example.com');
  }
  const reports = await hubUser(hub.url, notes.login).reports(notes.north);
  const tagsOf = (value) =>
    reports.filter(({ reportBody }) => reportBody.includes(value)).map(({ tags }) => tags);
  expect(pushed.map(tagsOf)).toEqual([[['tlp-red']], [['tlp-amber']]]);
});

test("a standard marking that a partner sent first becomes the bridge's own", async () => {
  const { as, before, live, objects, notes } = await upgraded();
  expect(before('owner')).toContain('Forged');
  for (const collection of ['north', 'all']) {
    expect(await live('owner', collection)).not.toContain('Forged');
    expect(await objects('owner', collection)).toContainEqual(tlpMarking('red', '2.0'));
  }
  for (const { id } of [...notes.forged, tlpMarking('clear')])
    expect((await as('green').call('DELETE', `/intel/collections/north/objects/${id}/`)).status).toBe(403);
});

test('a stricter definition reaches objects that the release stored', async () => {
  const { as, live, notes } = await upgraded();
  await as('owner').post('north', [statement('TLP:RED', notes.copyright.id)]);
  expect(await live('green', 'north')).not.toContain('sound.example.com');
});

test("a view's copy goes back to the collection that a writer elsewhere took it from", async () => {
  const { before, objects, run, notes } = await upgraded();
  expect(before('owner')).toContain('2099');
  await run();
  const copies = await objects('owner', 'all');
  expect(copies.find(({ id }) => id === notes.copy.id)).toMatchObject({
    description: 'As its owner wrote it',
  });
  expect(copies.filter(({ pattern }) => pattern?.includes('shared.'))).toMatchObject([
    { valid_from: '2025-03-01T00:00:00.000Z' },
  ]);
});
