import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { HOUR } from '../../src/clock/duration.js';
import { unconfirmedIdsMigration } from '../../src/store/schema/unconfirmed-ids.js';
import { entryOf, indicator, marked, report, revise } from './objects.js';
import { pushScene } from './rig.js';

const ALWAYS = Number.POSITIVE_INFINITY;
const UPSERT = 'upsert';
const saying = (body) => ({ kind: 'reply', status: 200, body });
const NO_REPORTS_ID = '6f1d3c52-7a0b-4c8e-9b21-5d4e8f0a7c13';
const NO_IDS = ['OK', 'null', 'true', '{"id":"ok"}'];

async function start(options = {}, fields = marked('red')) {
  const rig = await pushScene(options);
  const member = indicator('lure.example.com', fields);
  const container = report([member], fields);
  async function expectDelivered(status, tags) {
    const held = await rig.reports();
    expect(held).toMatchObject([{ tags, values: ['lure.example.com'] }]);
    expect(entryOf(status, container)).toMatchObject({
      outcome: 'successes',
      message: expect.stringContaining(held[0].id),
    });
  }
  return { rig, container, objects: [member, container], expectDelivered };
}

test.for([...NO_IDS, NO_REPORTS_ID])(
  'an upsert that a gateway swallows with %j is sent again',
  async (body) => {
    const { rig, objects, expectDelivered } = await start();
    rig.proxy.inject(saying(body), { match: UPSERT });
    await expectDelivered(await rig.push(objects), ['tlp-red']);
  },
);

test.for([...NO_IDS, NO_REPORTS_ID])(
  'an upsert that arrives, and whose reply becomes %j, is found and marked, and not sent again',
  async (body) => {
    const { rig, objects, expectDelivered } = await start();
    rig.proxy.inject({ kind: 'reply-after', body }, { match: UPSERT });
    await expectDelivered(await rig.push(objects), ['tlp-red']);
    expect(rig.proxy.calls.filter(({ route }) => route.includes(UPSERT))).toHaveLength(1);
  },
);

test.for(['read,create,update', 'create'])(
  'with the rights %s, a push that needs no tag is pending for as long as a gateway says OK',
  async (rights) => {
    const { rig, objects, expectDelivered } = await start({ rights }, {});
    const end = rig.proxy.inject(saying('OK'), { match: UPSERT, times: ALWAYS });
    const first = await rig.post(objects);
    await rig.drain(HOUR);
    expect(await rig.status(first)).toMatchObject({ status: 'pending', success_count: 0 });
    end();
    await rig.drain();
    await expectDelivered(await rig.status(first), []);
  },
);

test.for([
  ['1.2', 'OK'],
  ['1.2', ''],
  ['1.2', '{"status":"ok"}'],
  ['1.3', 'null'],
])('a marking that a gateway swallows on %s with %j is sent again', async ([version, body]) => {
  const { rig, objects, expectDelivered } = await start({ variant: { legacyGone: version === '1.3' } });
  rig.proxy.inject(saying(body), {
    match: ({ writes, route }) => writes && RegExp(`${version}.*tags`).test(route),
  });
  await expectDelivered(await rig.push(objects), ['tlp-red']);
});

test.for(['OK', '', 'null'])(
  'an edit, untagging and deletion answered %j are each sent again',
  async (body) => {
    const variant = { without: /upsert/ };
    const { rig, objects, container } = await start(
      { variant, settings: { deleteUpstream: true } },
      { labels: ['draft'] },
    );
    await rig.push(objects);
    for (const match of ['PUT', 'alter-tags', 'DELETE /1.3/reports'])
      rig.proxy.inject(saying(body), { match });

    await rig.push([revise(container, { name: 'Final', labels: undefined })]);
    expect(await rig.reports()).toMatchObject([{ title: 'Final', tags: [] }]);

    for (const { id } of objects.toReversed()) await rig.remove(id);
    await rig.drain();
    expect(await rig.reports()).toEqual([]);
    expect(rig.proxy.calls.filter(({ fault }) => fault)).toHaveLength(3);
  },
);

test('a new version answered with the id of no report is sent again', async () => {
  const { rig, objects, container } = await start({}, {});
  await rig.push(objects);
  rig.proxy.inject(saying(NO_REPORTS_ID), { match: UPSERT });
  await rig.push([revise(container, { name: 'Final' })]);
  expect(await rig.reports()).toMatchObject([{ title: 'Final' }]);
});

test('an upgrade finds and marks a report that is stored under the id "OK", and leaves the others alone', async () => {
  const { rig, objects } = await start();
  const other = indicator('other.example.com');
  await rig.push([...objects, other, report([other], { name: 'Sound' })]);
  const [{ id }] = await rig.reports();
  await rig.user.tag(id, [], ['tlp-red']);
  const [, ...repairs] = unconfirmedIdsMigration.statements({});
  await rig.store.write(async (tx) => {
    await sql`update outbox_parts set report_id = 'OK', tags = '[["tlp-red","unsure"]]', value_keys = '[]'
      where report_id = ${id}`.execute(tx);
    for (const statement of repairs) await sql.raw(statement).execute(tx);
  });

  const calls = await rig.proxy.during(() => rig.drain());
  expect(await rig.reports()).toMatchObject([{ id, tags: ['tlp-red'] }, { title: 'Sound' }]);
  expect(calls.map(({ route }) => route)).toEqual([
    'GET /1.3/reports/{id}',
    'POST /1.2/reports/{id}/enclave-tags',
  ]);
});
