import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { tlpMarking } from '../../src/stix/tlp.js';
import { idsOf, indicator, marked, observable, report, revise, stix } from '../push/objects.js';
import { indicators, LAST, sharedBridge } from './fixture.js';

const shared = sharedBridge();
const words = (text) => text.trim().split(/\s+/);
const matching = (fields) =>
  Object.fromEntries(Object.entries(fields).map(([field, value]) => [`match[${field}]`, value]));
/** A custom type may carry any property, so one shape serves every field. */
const thing = (fields) => stix('x-thing', fields);

/** Fills a collection, and gives a function from filters to the positions of the objects that pass. */
async function filtering(objects) {
  const { list, get } = await shared.collection(objects);
  return async (fields) => {
    const ids = idsOf(await list(matching(fields)));
    expect(idsOf((await get('manifest/', matching(fields))).body.objects ?? [])).toEqual(ids);
    return ids.map((id) => idsOf(objects).indexOf(id));
  };
}

test('T26 T29 I21: a malformed or repeated parameter is 400', async () => {
  const { get } = await shared.collection(indicators(1));
  const date = '2025-01-01T00:00:00Z';
  for (const query of [
    ...['0', '-1', '1.5', 'ten', '', '1&limit=2'].map((limit) => `limit=${limit}`),
    ...['yesterday', '2025-02-30T00:00:00Z', `${date},${date}`, `${date}&added_after=${date}`].map(
      (text) => `added_after=${text}`,
    ),
    ...['newest', 'all,last', 'last,last', '2025-01-01'].map((version) => `match[version]=${version}`),
    'match[type]=indicator&match[type]=report',
    'match[type]=indicator&match%5Btype%5D=indicator',
    'match[type]=',
    'match[id]=17',
    'next=made-up',
    'match[confidence]=high',
    'match[dst_port-gte]=1.5',
    'match[revoked]=maybe',
    'match[modified-gte]=today',
    'match[tlp]=purple',
    'match[relationships-all]=17',
  ]) {
    for (const path of ['objects', 'manifest'])
      expect((await get(`${path}/?${query}`)).status, query).toBe(400);
  }
  expect((await get(`objects/?added_after=${date}&added_after=${date}`)).text).toContain('takes one value');
  expect((await get('objects/?match[type]=report&match[type]=note')).text).toContain('with commas');
});

test('T14 T27 I19 C8 C10: added_after is exclusive, at any precision and offset, and ignores the times in objects', async () => {
  const { get, add, list } = await shared.collection(indicators(2));
  const date = (await get('objects/')).headers[LAST];
  const later = indicator('old.example.com', {
    created: '2001-01-01T00:00:00.000Z',
    modified: '2001-01-01T00:00:00.000Z',
  });
  await add(later);
  const shifted = (hours, zone) =>
    new Date(Date.parse(date) + hours * 3.6e6).toISOString().replace('Z', zone);
  for (const added_after of [
    date,
    date.replace('000Z', 'Z'),
    date.replace('Z', '999Z'),
    shifted(2, '+02:00'),
    shifted(-5.5, '-05:30'),
  ]) {
    expect(await list({ added_after }), added_after).toEqual([later]);
  }
  expect((await get(`objects/?added_after=${shifted(2, '+02:00')}`)).body.objects).toEqual([later]);
  expect(await list({ added_after: shifted(-1 / 3.6e6, '999Z') })).toHaveLength(2);
  expect(await list({ added_after: '2002-01-01T00:00:00Z' })).toHaveLength(3);
});

test('T29 T30 I19 I20: values are ORed, fields are ANDed, and an unknown field is ignored', async () => {
  const objects = [...indicators(2), stix('identity', { name: 'ISAC' }), thing({})];
  const passing = await filtering(objects);
  expect(await passing({ type: 'indicator' })).toEqual([0, 1]);
  expect(await passing({ type: 'x-thing,identity' })).toEqual([2, 3]);
  expect(await passing({ type: 'campaign' })).toEqual([]);
  expect(await passing({ id: `${objects[2].id},${objects[0].id}` })).toEqual([0, 2]);
  expect(await passing({ id: idsOf(objects.slice(1)).join(), type: 'indicator,identity' })).toEqual([1, 2]);
  expect(await passing({ colour: 'red', constructor: 'x' })).toEqual([0, 1, 2, 3]);
});

test('T30: match[id] takes a thousand ids, page after page', async () => {
  const objects = indicators(3);
  const ids = [...idsOf(objects), ...Array.from({ length: 997 }, () => `indicator--${randomUUID()}`)];
  expect(await (await shared.collection(objects)).list({ 'match[id]': ids.join(), limit: 2 })).toEqual(
    objects,
  );
});

test('T31 T68 I19: match[spec_version] holds on every operation that lists it, and STIX 2.0 is served as 2.1', async () => {
  const { spec_version, pattern_type, ...old } = indicator('a.example.com', {
    labels: ['malicious-activity'],
  });
  const { get, path, list } = await shared.collection([old]);
  expect(await list()).toMatchObject([{ id: old.id, spec_version, pattern_type }]);
  for (const rest of ['objects/', 'manifest/', `objects/${old.id}/`, `objects/${old.id}/versions/`]) {
    expect((await get(rest, matching({ spec_version: '2.0' }))).text, rest).toBe('{}');
    expect((await get(rest, matching({ spec_version: '2.0,2.1' }))).body.more, rest).toBe(false);
  }
  const remove = async (spec_version) =>
    (await shared.client.call('DELETE', `${path}objects/${old.id}/`, { query: matching({ spec_version }) }))
      .status;
  expect([await remove('2.0'), await remove('2.1')]).toEqual([404, 200]);
});

test('T32 I19: match[version] takes last, first, all and instants, in whatever order the versions came', async () => {
  const first = indicator('a.example.com');
  const second = revise(first);
  const third = revise(second);
  const { get, add } = await shared.collection();
  for (const version of [second, third, first]) await add(version);
  for (const [version, expected] of [
    [undefined, [third]],
    ['last', [third]],
    ['first', [first]],
    ['first,last', [third, first]],
    ['all', [second, third, first]],
    [second.modified.replace('.000Z', 'Z'), [second]],
    [`${second.modified.replace('Z', '000Z')},last`, [second, third]],
  ]) {
    for (const path of ['objects/', `objects/${first.id}/`]) {
      expect((await get(path, matching({ version }))).body.objects, version).toEqual(expected);
    }
  }
});

test('T33: a version is modified, else created, else a date that stays the same', async () => {
  const [marking, domain] = [tlpMarking('green'), observable('a.example.com')];
  const { get, add, list } = await shared.collection([marking, domain]);
  const versions = async () => (await get('manifest/')).body.objects.map(({ version }) => version);
  const [created, given] = await versions();
  expect(created).toBe(marking.created);
  await add(domain);
  expect(await versions()).toEqual([created, given]);
  expect(await list(matching({ version: given }))).toEqual([domain]);
});

test('T70: the latest version is chosen before the other filters', async () => {
  const old = indicator('a.example.com', { confidence: 85 });
  const { list } = await shared.collection([old, revise(old, { confidence: 15 })]);
  expect(await list(matching({ confidence: 85 }))).toEqual([]);
  expect(await list(matching({ confidence: 85, version: 'all' }))).toEqual([old]);
});

test('I24: each top-level property can be matched, and a missing revoked is false', async () => {
  const texts = words(`account_type context data_type encryption_algorithm identity_class name opinion pattern
    pattern_type primary_motivation region relationship_type resource_level result sophistication subject value`);
  const integers = words('confidence number src_port dst_port');
  const holders = [
    ...texts.map((field) => thing({ [field]: 'a b' })),
    ...integers.map((field) => thing({ [field]: 53 })),
  ];
  const passing = await filtering([...holders, thing({ revoked: true, x_inner: { name: 'a b' } })]);
  for (const [at, field] of [...texts, ...integers].entries()) {
    expect(await passing({ [field]: at < texts.length ? 'other,a b' : '7,53' }), field).toEqual([at]);
    expect(await passing({ [field]: at < texts.length ? 'a' : '5' }), field).toEqual([]);
  }
  expect(await passing({ revoked: 'true' })).toEqual([holders.length]);
  expect(await passing({ revoked: 'false' })).toEqual([...holders.keys()]);
});

test('I25: any item of each top-level list can be matched', async () => {
  const fields =
    words(`aliases architecture_execution_envs capabilities extension_types implementation_languages
    indicator_types infrastructure_types labels malware_types personal_motivations report_types roles
    secondary_motivations sectors threat_actor_types tool_types`);
  const passing = await filtering(fields.map((field) => thing({ [field]: ['one', 'two'] })));
  for (const [at, field] of fields.entries()) {
    expect([await passing({ [field]: 'two,three' }), await passing({ [field]: 'three' })], field).toEqual([
      [at],
      [],
    ]);
  }
});

test('I26: each nested property can be matched, and so can TLP on the object or a part of it', async () => {
  const fields =
    words(`address_family external_id integrity_level pe_type phase_name service_status service_type
    socket_type source_name start_type MD5 SHA-1 SHA-256 SHA-512 SHA3-256 SHA3-512 SSDEEP TLSH`);
  const passing = await filtering(fields.map((field) => thing({ x_outer: [{ inner: { [field]: 'one' } }] })));
  for (const [at, field] of fields.entries()) {
    expect([await passing({ [field]: 'one' }), await passing({ [field]: 'two' })], field).toEqual([[at], []]);
  }
  const granular = { granular_markings: [{ marking_ref: tlpMarking('red').id, selectors: ['pattern'] }] };
  const markings = [marked('clear'), marked('green'), marked('green', '2.0'), granular, {}];
  const byTlp = await filtering(markings.map((marking, n) => indicator(`h${n}.example.com`, marking)));
  expect([
    await byTlp({ tlp: 'white,red' }),
    await byTlp({ tlp: 'green' }),
    await byTlp({ tlp: 'amber' }),
  ]).toEqual([[0, 3], [1, 2], []]);
});

test('I27: relationships-all finds whatever refers to an id at any depth, and not the object itself', async () => {
  const [target, other] = indicators(2);
  const passing = await filtering([
    target,
    other,
    report([other, target]),
    stix('relationship', { relationship_type: 'related-to', source_ref: other.id, target_ref: target.id }),
    thing({ x_outer: [{ inner_ref: target.id }] }),
    thing({ description: target.id }),
  ]);
  expect((await passing({ 'relationships-all': target.id })).sort()).toEqual([2, 3, 4]);
});

test('I28 I29: comparisons are inclusive, and an indicator without valid_until never expires', async () => {
  const fields = words('confidence number src_port dst_port');
  const numbered = [10, 20, 30].map((number) =>
    thing(Object.fromEntries(fields.map((field) => [field, number]))),
  );
  const byNumber = await filtering([...numbered, thing({})]);
  for (const field of fields) {
    expect(await byNumber({ [`${field}-gte`]: '20,99' }), field).toEqual([1, 2]);
    expect(await byNumber({ [`${field}-lte`]: '20' }), field).toEqual([0, 1]);
    expect(await byNumber({ [`${field}-gte`]: '11', [`${field}-lte`]: '29' }), field).toEqual([1]);
  }
  const day = (month) => `2026-0${month}-01T00:00:00.000Z`;
  const dated = [1, 2, 3].map((month) =>
    indicator(`h${month}.example.com`, {
      modified: day(month),
      valid_from: day(month),
      valid_until: month < 3 ? day(month + 3) : undefined,
    }),
  );
  const byDate = await filtering([...dated, observable('a.example.com')]);
  expect(await byDate({ 'modified-gte': '2026-02-01T00:00:00Z' })).toEqual([1, 2]);
  expect(await byDate({ 'modified-lte': day(2) })).toEqual([0, 1]);
  expect(await byDate({ 'valid_from-lte': day(2) })).toEqual([0, 1]);
  expect(await byDate({ 'valid_until-gte': day(5) })).toEqual([1, 2]);
});

test('I30: text is matched without regard to case, as plain text, and never inside a pattern', async () => {
  const passing = await filtering([
    indicator('a.example.com', { labels: ["Bob's 100%"] }),
    observable('a.example.com'),
  ]);
  expect(await passing({ labels: "BOB'S 100%" })).toEqual([0]);
  expect(await passing({ labels: '%,.*' })).toEqual([]);
  expect(await passing({ value: 'A.example.com' })).toEqual([1]);
});
