import { expect, test } from 'vitest';
import { DAY } from '../../src/clock/duration.js';
import { changeAccount } from '../../src/operations/accounts.js';
import { bridgedEnclave } from '../clients/world.js';
import { signedIn } from '../console/visitor.js';
import { domains, idsOf, indicator, revise, stix } from '../push/objects.js';

const LAST = 'x-taxii-date-added-last';

async function start() {
  const world = await bridgedEnclave();
  const { bridge, client, clock, id } = world;
  const reader = await bridge.account(['*:read'], { name: 'xsoar', liveOnly: true });
  return {
    ...world,
    reader,
    path: `/intel/collections/${id}`,
    inDays: (days) => ({ valid_until: new Date(clock.now() + days * DAY).toISOString() }),
    async push(...objects) {
      expect((await client.post(id, objects)).failure_count).toBe(0);
    },
  };
}

test('no version of a revoked or expired indicator is served on any route, and all else is', async () => {
  const { reader, client, push, id, path, inDays } = await start();
  const [live, revoked, cutShort] = domains(3).map((value) => indicator(value));
  const expired = indicator('expired.example.com', inDays(-1));
  const early = indicator('early.example.com', { valid_from: inDays(1).valid_until });
  const other = stix('campaign', { name: 'Over', revoked: true });
  await push(live, revoked, cutShort, expired, early, other);
  await push(revise(live, inDays(5)), revise(revoked, { revoked: true }), revise(cutShort, inDays(-1)));

  const served = new Set(idsOf([live, early, other]));
  for (const version of [undefined, 'all', 'first', live.modified]) {
    const query = { 'match[version]': version, 'match[type]': 'indicator,campaign' };
    expect(new Set(idsOf(await reader.objects(id, query)))).toEqual(served);
    expect(new Set(idsOf((await reader.get(`${path}/manifest/`, query)).body.objects))).toEqual(served);
  }
  expect(idsOf(await reader.objects(id, { 'match[revoked]': 'true' }))).toEqual([other.id]);
  expect((await reader.get(`${path}/objects/${live.id}/versions/`)).body.versions).toHaveLength(2);
  for (const gone of [revoked, cutShort, expired]) {
    for (const rest of ['', 'versions/', `?match[version]=${gone.modified}`]) {
      const url = `${path}/objects/${gone.id}/${rest}`;
      expect([(await reader.get(url)).status, (await client.get(url)).status]).toEqual([404, 200]);
    }
  }
});

test('pages are full and end exactly, by cursor and by date', async () => {
  const { reader, push, path, inDays } = await start();
  const all = domains(31).map((value, n) => indicator(value, inDays(n % 5 === 1 ? 1 : -1)));
  await push(...all);
  const live = idsOf(all.filter((_, n) => n % 5 === 1));

  for (const resume of [
    ({ body }) => ({ next: body.next }),
    ({ headers }) => ({ added_after: headers[LAST] }),
  ]) {
    const pages = [];
    for (let position = {}, more = true; more; ) {
      const reply = await reader.get(`${path}/objects/`, {
        'match[type]': 'indicator',
        limit: 3,
        ...position,
      });
      pages.push(idsOf(reply.body.objects));
      [position, more] = [resume(reply), reply.body.more];
    }
    expect(pages).toEqual([live.slice(0, 3), live.slice(3)]);
  }
});

test('an indicator leaves as it expires, and reaches a poller that has moved on when it is renewed', async () => {
  const { reader, push, clock, id, path, inDays } = await start();
  const [brief, lasting] = [indicator('brief.example.com', inDays(1)), indicator('lasting.example.com')];
  const query = { 'match[type]': 'indicator' };
  await push(brief, lasting);
  expect(idsOf(await reader.objects(id, query))).toEqual(idsOf([brief, lasting]));

  clock.advance(DAY);
  const { body, headers } = await reader.get(`${path}/objects/`, query);
  expect(body.objects).toEqual([lasting]);

  const renewed = revise(brief, inDays(1));
  await push(renewed);
  expect(await reader.objects(id, { ...query, added_after: headers[LAST] })).toEqual([renewed]);
});

test('the console sets and shows it, does not count what is left out as lag, and it can be turned off', async () => {
  const { bridge, reader, push, id, inDays } = await start();
  const admin = await signedIn(bridge.url, await bridge.account(['*:read'], { operator: true }));
  const form = { name: 'soar', ceiling: 'amber', 'grant:*': 'read', 'live-only': 'yes' };
  expect((await admin.post('/add-partner', form)).text).toMatch(/Live only.*Live ones only/);

  await reader.objects(id);
  await push(indicator('expired.example.com', inDays(-1)));
  await bridge.access.audit.flush();
  expect((await admin.get('/partners')).text).toMatch(/xsoar live only .*Up to date/);

  await changeAccount(bridge.context, 'xsoar', { liveOnly: false });
  await bridge.access.refresh();
  expect((await admin.get('/partners/xsoar')).text).toMatch(/Phishing .* behind/);
  expect(await reader.objects(id, { 'match[type]': 'indicator' })).toHaveLength(1);
});
