import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { OPERATIONS } from '../../src/hub/api/operations.js';
import { hashes, idsIn, scene, valuesIn } from './scene.js';

const MIB = 2 ** 20;
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const tagsNamed = (count, from = 0) => times(count, (index) => ({ name: `tag-${from + index}` }));
const refusal = (status, words) => ({ status, body: { status, message: expect.stringContaining(words) } });

async function postText(hub, user, path, body, headers = {}) {
  const authorization = `Bearer ${await user.newToken()}`;
  const reply = await fetch(`${hub.url}/api${path}`, {
    method: 'POST',
    headers: { authorization, ...headers },
    body,
  });
  return { status: reply.status, body: await reply.json() };
}

test('a large body from a user who can write nowhere is refused whatever it holds', async () => {
  const { hub, main } = await scene();
  const reader = hub.addUser({ [main]: 'read' });
  const writes = OPERATIONS.filter(
    ({ route, body }) => body && /^POST .*(upsert|-tags|[23]\/(reports?|indicators))$/.test(route),
  );
  expect(writes).toHaveLength(11);
  for (const { route } of writes) {
    const reply = await postText(hub, reader, route.slice('POST '.length), 'not JSON '.repeat(50_000));
    expect(reply, route).toMatchObject(refusal(403, 'permission on any enclave'));
  }
});

test.each([
  ['length', ' '.repeat(16 * MIB + 1), 413, 'over 16777216 bytes'],
  ['depth', '['.repeat(MIB), 400, 'at most 100 levels'],
  ['number of values', `[${'1,'.repeat(500_000)}1]`, 413, 'at most 500000 JSON values'],
  ['length of a name', `{"${'n'.repeat(10_001)}":1}`, 413, 'names of up to 10000 bytes'],
  ['number of members', `{${times(10_001, (index) => `"${index}":1`)}}`, 413, 'at most 10000 members'],
])(
  "a body's %s is limited before it is parsed, also when it is compressed",
  async (_, body, status, words) => {
    const { hub, user } = await scene();
    expect(await postText(hub, user, '/1.3/indicators', body)).toMatchObject(refusal(status, words));
    const compressed = await postText(hub, user, '/1.3/indicators', gzipSync(body), {
      'content-encoding': 'gzip',
    });
    expect(compressed).toMatchObject(refusal(status, words));
  },
);

test('brackets, commas and quotes inside a text count towards no limit', async () => {
  const { user, submit } = await scene();
  const text = `\\"${'[{:,'.repeat(20_000)}\\`;
  expect((await user.get(`/1.3/reports/${await submit(text)}`)).reportBody).toBe(text);
});

test('a long list is checked up to its first bad item, and its length before any', async () => {
  const { user, main } = await scene();
  const junk = times(9000, () => 1);
  const submission = (indicators) => ({ title: 'T', enclaveGuid: main, content: { indicators } });
  const observable = { type: 'IP4', value: '192.0.2.1' };
  const cases = [
    [
      'POST /1.3/indicators',
      { enclaveIds: [main], content: [{ value: '192.0.2.1' }, ...junk] },
      'body.content[1]',
    ],
    ['POST /1.3/indicators/metadata', junk, 'body[0]'],
    ['POST /1.3/indicators/summaries', junk, 'body[0]'],
    ['POST /1.3/whitelist', junk, 'body[0]'],
    ['PATCH /2.0/safelist-libraries/any', { entries: junk }, 'body.entries[0]'],
    ['POST /1.3/reports', { title: 'T', reportBody: 'B', enclaveIds: junk }, 'body.enclaveIds'],
    ['POST /2.0/submissions/indicators/upsert', submission(junk), 'body.content.indicators[0]'],
    [
      'POST /2.0/submissions/indicators/upsert',
      submission([{ observable, properties: { ...junk } }]),
      'body.content.indicators[0].properties',
    ],
  ];
  for (const [route, body, place] of cases) {
    const { status, body: error } = await user.call(...route.split(' '), { body });
    expect([status, error.message.split('; ').map((problem) => problem.split(':')[0])], route).toEqual([
      400,
      [place],
    ]);
  }
  const body = { enclaveIds: [main], content: times(10_001, () => 1) };
  expect(await user.call('POST', '/1.3/indicators', { body })).toMatchObject(
    refusal(413, 'at most 10000 indicators'),
  );
});

test('values times tags times enclaves is limited, and nothing is stored', async () => {
  const { user, main, other } = await scene();
  const content = hashes(1000).map((value) => ({ value }));
  const body = { enclaveIds: [main, other], content, tags: tagsNamed(100) };
  expect(await user.call('POST', '/1.3/indicators', { body })).toMatchObject(
    refusal(413, 'at most 200000 values, tags'),
  );
  expect((await user.get('/1.3/indicators')).items).toEqual([]);
});

test('tags and notes cannot pile up without end, and what is full can still be changed', async () => {
  const { user, main, submit } = await scene();
  const value = '192.0.2.1';
  const id = await submit(value);
  const alter = (body) => user.call('POST', `/1.3/reports/${id}/alter-tags`, { body });
  expect((await alter({ addedTags: tagsNamed(1000) })).status).toBe(200);
  expect(await alter({ addedTags: tagsNamed(1, 1000) })).toMatchObject(refusal(413, 'at most 1000 tags'));
  expect((await alter({ addedTags: tagsNamed(1, 1000), removedTags: tagsNamed(1) })).status).toBe(200);

  const tagValue = (addedTags) =>
    user.call('POST', '/2.0/observables/alter-tags', {
      body: { observableValue: value, enclaveGuid: main, addedTags },
    });
  const send = (item) =>
    user.call('POST', '/1.3/indicators', {
      body: { enclaveIds: [main], content: [{ value: '192.0.2.2' }, { value, ...item }] },
    });
  const indicators = [{ observable: { type: 'IP4', value }, tags: ['more'] }];
  const stated = { body: { title: 'T', enclaveGuid: main, content: { indicators } } };
  expect((await tagValue(hashes(1000))).status).toBe(200);
  const full = refusal(413, 'at most 1000 tags');
  expect(await tagValue(['more'])).toMatchObject(full);
  expect(await send({ tags: tagsNamed(1) })).toMatchObject(full);
  expect(await user.call('POST', '/2.0/submissions/indicators/upsert', stated)).toMatchObject(full);
  expect(valuesIn(await user.get('/1.3/indicators'))).toEqual([value]);

  expect((await send({ notes: 'a'.repeat(60_000) })).status).toBe(200);
  expect(await send({ notes: 'b'.repeat(60_000) })).toMatchObject(refusal(413, '100000 characters'));
  expect((await send({ notes: 'a'.repeat(60_000) })).status).toBe(200);
});

test("a company's lists have a limit in bytes, and an entry that is there already is still accepted", async () => {
  const { user } = await scene();
  const urls = hashes(2100).map((hash) => `https://example.com/${hash}/${'x'.repeat(8000)}`);
  await user.whitelist(...urls.slice(0, 1100));
  const full = refusal(413, '16777216 bytes in all');
  expect(await user.call('POST', '/1.3/whitelist', { body: urls.slice(1100) })).toMatchObject(full);
  expect(await user.call('POST', '/2.0/safelist-libraries/migrate')).toMatchObject(full);
  expect(await user.get('/2.0/safelist-libraries')).toEqual([]);
  expect(await user.whitelist(...urls.slice(0, 1100))).toHaveLength(1100);
});

test('a library of many entries is copied, read and deleted whole', async () => {
  const { hub, user } = await scene();
  await user.whitelist(...hashes(1201));
  const [[{ guid }], again] = await Promise.all(times(2, () => user.post('/2.0/safelist-libraries/migrate')));
  expect(again).toHaveLength(1);
  const { entries } = await user.get(`/2.0/safelist-libraries/${guid}`);
  expect(entries.map(({ entity }) => entity)).toEqual(hashes(1201));
  await user.ok('DELETE', `/2.0/safelist-libraries/${guid}`);
  expect(hub.db.column('SELECT count(*) FROM safelist_entries')).toEqual([1201]);
});

test('a block of any width covers its addresses and no others', async () => {
  const { user, submit } = await scene();
  const outside = ['198.51.100.127', '2001:db8:1::1', '203.0.113.0/24', '203.0.113.8'];
  const inside = ['192.0.2.255', '198.51.100.129', '2001:db8::ffff', '203.0.113.7', '203.0.113.4/31'];
  const id = await submit([...outside, ...inside].join('\n'));
  await user.whitelist('192.0.0.0/8', '198.51.100.200/25', '2001:db8::/48', '203.0.113.0/29');
  expect(valuesIn(await user.get(`/1.3/reports/${id}/indicators`)).sort()).toEqual(outside);
});

test('a page of large reports ends early where a client can go on, and is refused where it cannot', async () => {
  const { hub, user, submit } = await scene();
  const ids = [];
  for (let count = 0; count < 5; count++) ids.unshift(await submit('192.0.2.1'));
  // An edited report stays correlated through the values that it had, until it has been indexed again.
  await hub.pauseExtraction();
  for (const id of ids.toReversed()) await user.edit(id, { body: ' '.repeat(4 * MIB - 1).concat('x') });
  const list = await user.get('/1.3/reports');
  expect([idsIn(list), list.hasNext]).toEqual([ids.slice(0, 4), true]);
  const correlated = (pageSize) =>
    user.call('GET', '/1.3/reports/correlated', { query: { indicators: '192.0.2.1', pageSize } });
  expect(await correlated(25)).toMatchObject(refusal(413, '16777216 bytes at item 4'));
  expect(idsIn((await correlated(4)).body)).toEqual(ids.slice(0, 4));
});

test('a report that JSON would spell at six times its size is refused', async () => {
  const { user, main } = await scene();
  const body = { title: 'T', reportBody: '\u0001'.repeat(1.5 * MIB), enclaveIds: [main] };
  expect(await user.call('POST', '/1.3/reports', { body })).toMatchObject(refusal(413, 'as a JSON string'));
});

test('a cursor goes on after a page that was cut by size, and many submissions hide no score', async () => {
  const { hub, user, main, other } = await scene();
  const state = (enclaveGuid, value, maliciousScore, text = '') => {
    const indicators = [{ observable: { type: 'MD5', value }, maliciousScore, properties: { text } }];
    return user.post('/2.0/submissions/indicators/upsert', {
      title: 'T',
      enclaveGuid,
      content: { indicators },
    });
  };
  const [popular] = hashes(1);
  await state(main, popular, 'HIGH');
  await state(other, popular, 'LOW');
  for (let count = 0; count < 6; count++) await state(main, popular, 'MEDIUM', ' '.repeat(100_000));
  const [{ priorityScore, scoreContexts }] = (await user.post('/2.0/indicators/search', {})).items;
  expect([priorityScore, scoreContexts.map((each) => each.normalizedScore).sort()]).toEqual([
    'HIGH',
    [1, 2, 2, 2, 3],
  ]);

  const large = hashes(20, 1);
  for (const value of large) hub.score(value, 1, { properties: { text: ' '.repeat(MIB) } });
  const search = (cursor?) =>
    user.post('/2.0/indicators/search', { pageSize: 999, priorityScores: [1], cursor });
  const first = await search();
  const second = await search(first.responseMetadata.nextCursor);
  expect([first.items.length, first.responseMetadata.totalItems, second.responseMetadata.nextCursor]).toEqual(
    [16, 20, ''],
  );
  expect([...valuesIn(first), ...valuesIn(second)]).toEqual(large.toReversed());
});

test('a long or repetitive term finds exactly the reports and values that hold it', async () => {
  const { user, main, submit } = await scene();
  for (const term of [
    `${'z'.repeat(400)}y`,
    `${'я'.repeat(400)}ю`,
    `${times(60, (index) => index + 100)}!`,
  ]) {
    const near = term.slice(0, -1);
    const id = await submit(`${'. '.repeat(16_300)}${term.toUpperCase()}`);
    await submit(near);
    expect(idsIn(await user.post('/1.3/reports/search', { searchTerm: term }))).toEqual([id]);
    const content = [term.toUpperCase(), near].map((value) => ({ value, indicatorType: 'SOFTWARE' }));
    await user.post('/1.3/indicators', { enclaveIds: [main], content });
    expect(valuesIn(await user.post('/1.3/indicators/search', { searchTerm: term }))).toEqual([
      term.toUpperCase(),
    ]);
  }
});

test('a search takes at most 100 tags that must all be there, and a text at most 100,000 terms', async () => {
  const { user } = await scene();
  const search = (count) =>
    user.call('GET', '/1.3/indicators/search', { query: { tags: times(count, String).join() } });
  expect((await search(100)).status).toBe(200);
  expect(await search(101)).toMatchObject(refusal(400, 'at most 100 items'));
  const body = { text: hashes(100_001).join('\n') };
  expect(await user.call('POST', '/2.0/safelist-libraries/extract', { body })).toMatchObject(
    refusal(413, '100000 terms'),
  );
});
