import { expect, test } from 'vitest';
import { updateIndex } from '../../src/ledger/value-index.js';
import { loadMappings } from '../../src/mapping/tables/load.js';
import { auditOf } from '../access/fixture.js';
import { indicator, marked, observable, report, revise, stix, withPattern } from '../push/objects.js';
import { spawnCli } from '../support/cli.js';
import { openFixture } from '../upgrade/fixture.js';
import { address, valuesScene } from './rig.js';

const states = (results) => results.map(({ standing }) => standing?.state ?? null);

test('each value gets its standing, its collections and reports, and what covers it, in the order given', async () => {
  const scene = await valuesScene();
  scene.hub.score('203.0.113.7', 2);
  await scene.submit('203.0.113.7', { title: 'Pulled' });
  await scene.settle();
  const pushed = address('203.0.113.7', { confidence: 90 });
  const above = [address('198.51.100.0/24', { confidence: 60 }), indicator('evil.example')];
  await scene.partner.post('local', [pushed, ...above, report([pushed], { name: 'Pushed' })]);

  const results = await scene.lookUp([
    '"203.0.113[.]7:443", 198.51.100.9',
    'hxxp://a.evil[.]example/x',
    '203.0.113.999',
    '',
  ]);
  expect(results.map(({ input, value, found }) => [input, value, found])).toEqual([
    ['"203.0.113[.]7:443"', '203.0.113.7', true],
    ['198.51.100.9', '198.51.100.9', false],
    ['hxxp://a.evil[.]example/x', 'http://a.evil.example/x', false],
    ['203.0.113.999', null, false],
    ['', null, false],
  ]);
  const [known, inBlock, underDomain] = results;
  expect(known.standing).toMatchObject({ state: 'active', confidence: 90, contributors: 2 });
  expect(
    Object.fromEntries(known.collections.map(({ alias, confidence }) => [alias, confidence])),
  ).toMatchObject({ alpha: 50, local: 90 });
  expect(known.reports.map(({ collection, title }) => `${collection} ${title}`)).toEqual(
    expect.arrayContaining(['alpha Pulled', 'local Pushed']),
  );
  expect(inBlock).toMatchObject({
    standing: { state: 'unknown' },
    coveredBy: { value: '198.51.100.0/24', state: 'active', confidence: 60 },
  });
  expect(underDomain.coveredBy).toMatchObject({ value: 'evil.example' });
  expect(await auditOf(scene.bridge, 'lookup')).toMatchObject([
    { account: scene.partner.name, count: 5, found: 1 },
  ]);
});

test('only an indicator that is valid now makes a value active, and none takes from another', async () => {
  const scene = await valuesScene();
  const [revoked, deleted] = [address('192.0.2.4'), address('192.0.2.8')];
  const past = { valid_until: '2025-04-01T00:00:00Z' };
  await scene.partner.post('local', [
    address('192.0.2.1', past),
    address('192.0.2.2', { valid_from: '2999-01-01T00:00:00Z' }),
    address('192.0.2.3', { indicator_types: ['benign'] }),
    revoked,
    withPattern("[ipv4-addr:value = '192.0.2.5' AND ipv4-addr:x_port = 1]"),
    observable('seen.example'),
    ...[past, { indicator_types: ['benign'], confidence: 100 }, { confidence: 30 }].map((fields) =>
      address('192.0.2.7', fields),
    ),
    deleted,
  ]);
  const values = [
    '192.0.2.1',
    '192.0.2.2',
    '192.0.2.3',
    '192.0.2.4',
    '192.0.2.5',
    'seen.example',
    '192.0.2.7',
    '192.0.2.8',
  ];
  expect(states(await scene.lookUp(['192.0.2.4', '192.0.2.8']))).toEqual(['active', 'active']);
  await scene.partner.post('local', [revise(revoked, { revoked: true })]);
  await scene.partner.call('DELETE', `/intel/collections/local/objects/${deleted.id}/`);

  const results = await scene.lookUp(values);
  expect(states(results)).toEqual([
    'expired',
    'not-yet-valid',
    'benign',
    'revoked',
    'mentioned',
    'mentioned',
    'active',
    'unknown',
  ]);
  expect(results[6].standing.confidence).toBe(30);
  const rows = await scene.bridge.store.read
    .selectFrom('ledger_values')
    .select('key')
    .where('key', '=', '192.0.2.8')
    .execute();
  expect(rows).toEqual([]);
});

test('what a caller may not see gives the very answer that nothing would', async () => {
  const scene = await valuesScene();
  const green = await scene.bridge.account(['local:read'], { maxTlp: 'green' });
  const shown = address('192.0.2.1', { confidence: 10, ...marked('green') });
  await scene.partner.post('local', [shown]);
  const asked = ['192.0.2.1', '192.0.2.2', '192.0.2.3', '198.51.100.1', '203.0.113.9', 'Grey Heron'];
  const before = await scene.lookUp(asked, green);

  await scene.partner.post('local', [
    address('192.0.2.1', { confidence: 99, ...marked('red') }),
    address('192.0.2.2'),
    address('198.51.100.0/24', marked('amber')),
    stix('malware', { name: 'Grey Heron', is_family: true, ...marked('red') }),
    report([shown], { name: 'Secret', ...marked('red') }),
  ]);
  await scene.partner.post('alpha', [address('192.0.2.3', marked('clear', '2.0'))]);
  await scene.bridge.withdraw('203.0.113.9');
  await scene.settle();

  expect(await scene.lookUp(asked, green)).toEqual(before);
  expect(states(await scene.lookUp(asked))).toEqual([
    'active',
    'active',
    'active',
    'unknown',
    'suppressed',
    'mentioned',
  ]);
  expect(
    (
      await green.call('POST', '/values/lookup', {
        body: { values: asked },
        headers: { authorization: undefined },
      })
    ).status,
  ).toBe(401);
});

test('10,000 values are answered, and more, or another body, are refused with the cause', async () => {
  const scene = await valuesScene();
  const values = Array.from({ length: 10_000 }, (_, n) => `10.0.${n >> 8}.${n & 255}`);
  await scene.partner.post('local', [address(values.at(-1))]);
  expect((await scene.lookUp(values)).findIndex(({ found }) => found)).toBe(9999);
  await expect(scene.lookUp([...values, 'a.example'])).rejects.toThrow('400: At most 10,000 values');
  await expect(scene.lookUp([`${values.join(' ')} a.example`])).rejects.toThrow('400: At most 10,000 values');
  await expect(scene.lookUp('a.example')).rejects.toThrow('400: The body has no list');
  await expect(scene.lookUp(['x'.repeat(3 * 2 ** 20)])).rejects.toThrow('413');
});

test('the command reads arguments, and a file as Windows saves it', async () => {
  const scene = await valuesScene();
  await scene.partner.post('local', [address('192.0.2.1', { confidence: 70 })]);
  const { child, ended } = spawnCli(['lookup', 'nonsense', '-', '--json'], { env: scene.bridge.env });
  child.stdin.end(Buffer.from('\uFEFF# seen today\r\n192.0.2[.]1\r\n\r\n192.0.2.2\r\n', 'utf16le'));
  const { code, stdout } = await ended;
  expect([code, JSON.parse(stdout).results.map(({ value, found }) => [value, found])]).toEqual([
    0,
    [
      [null, false],
      ['192.0.2.1', true],
      ['192.0.2.2', false],
    ],
  ]);
  expect((await scene.run('lookup', '192.0.2.1', 'nonsense')).stdout).toMatch(
    /192\S+ +active +70 +[\d-]{10} +local\nnonsense +not a value\n$/,
  );
});

test('match[value] and match[name] find the same whether or not the index has reached an object', async () => {
  const scene = await valuesScene();
  const malware = stix('malware', { name: 'Grey Heron', is_family: true });
  const objects = () => [
    observable('Seen.Example'),
    observable('other.example'),
    stix('x-thing', { name: ['grey heron'], value: 'SEEN.example' }),
  ];
  await scene.partner.post('local', [malware, ...objects()]);
  await scene.partner.post('alpha', objects());
  await scene.bridge.duties.index.run();
  await scene.partner.post('local', [revise(malware, { name: 'Renamed' }), ...objects()]);
  const counts = async () => {
    const queries = [
      { 'match[value]': 'seen.example' },
      { 'match[name]': 'GREY HERON' },
      { 'match[name]': 'grey heron,renamed', 'match[version]': 'all' },
    ];
    return Promise.all(
      queries.map(async (query) => (await scene.partner.objects('local', { ...query, limit: 1 })).length),
    );
  };
  expect(await counts()).toEqual([4, 2, 4]);
  await scene.bridge.duties.index.run();
  expect(await counts()).toEqual([4, 2, 4]);
  // Only the index leads to what it has reached.
  await scene.bridge.store.write((tx) => tx.deleteFrom('ledger_values').execute());
  // So that no page of before is shared.
  await scene.partner.post('local', [revise(revise(malware), { name: 'Other' })]);
  expect(await counts()).toEqual([0, 0, 0]);
});

test('a backlog is indexed in steps, with progress, and resumes where it was cut off', async () => {
  const scene = await valuesScene();
  const padding = { description: 'x'.repeat(300_000) };
  await scene.partner.post(
    'local',
    Array.from({ length: 12 }, (_, n) => address(`192.0.2.${n}`, padding)),
  );
  const parts = { store: scene.bridge.store, mappings: loadMappings() };
  const seen = [];
  const progress = (done, total) => seen.push([done, total]);
  expect(await updateIndex(parts, { progress, isLate: () => seen.length > 0 })).toBeUndefined();
  await updateIndex(parts, { progress });
  expect(seen).toEqual([
    [3, 12],
    [3, 9],
    [6, 9],
  ]);
  expect(states(await scene.lookUp(['192.0.2.0', '192.0.2.11']))).toEqual(['active', 'active']);
});

test("the first release's data is indexed when it is first asked about", async () => {
  const { as } = await openFixture('v1');
  const values = [
    '203.0.113.10',
    'kept.example.net',
    'revoked.example.net',
    'withdrawn.example.net',
    'Fixture RAT',
  ];
  const { body } = await as('admin').call('POST', '/values/lookup', { body: { values } });
  expect(states(body.results)).toEqual(['active', 'active', 'revoked', 'suppressed', 'mentioned']);
});
