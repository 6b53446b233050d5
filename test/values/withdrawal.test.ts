import { describe, expect, test } from 'vitest';
import { HOUR } from '../../src/clock/duration.js';
import { setCollection } from '../../src/operations/collections.js';
import { explain } from '../../src/operations/explain/explain.js';
import { addView, removeView, setView } from '../../src/operations/views.js';
import { restore, withdraw } from '../../src/operations/withdraw.js';
import { listWithdrawals } from '../../src/store/suppressions/withdrawals.js';
import { auditOf } from '../access/fixture.js';
import { signedIn } from '../console/visitor.js';
import { marked, revise, stix, withPattern } from '../push/objects.js';
import { address, valuesScene } from './rig.js';

const V = '192.0.2.53';
const UNGUARDED = { views: { all: { from: '*', guards: false } } };
const HASH = 'ab'.repeat(16);

const disguises = () => [
  address(V, { indicator_types: ['benign'] }),
  withPattern(`[domain-name:value = 'a.example.com' AND domain-name:resolves_to_refs[*].value = '${V}']`),
  withPattern(`[ipv4-addr:value = '${V}' AND ipv4-addr:value = '${V}']`),
  { type: 'ipv4-addr', spec_version: '2.1', id: `ipv4-addr--${crypto.randomUUID()}`, value: V },
  address('192.0.2.0/24'),
  withPattern("[ipv4-addr:value ISSUBSET '192.0.0.0/16']"),
];

describe.each(['alpha', 'local'])('in the collection %s', (collection) => {
  test('a never-publish value is not served in any guise', async () => {
    const scene = await valuesScene({ 'never-publish': [V] });
    const innocent = withPattern(`[ipv4-addr:value = '198.51.100.1' OR ipv4-addr:value != '${V}']`);
    await scene.partner.post(collection, [...disguises(), innocent]);
    expect(await scene.live(collection)).toEqual([innocent.pattern]);
    await scene.settle();
    expect(await scene.live('all')).toEqual(["[ipv4-addr:value = '198.51.100.1']"]);
  });

  test('a withdrawal takes every guise while the service is down, and restore brings them back', async () => {
    const scene = await valuesScene(UNGUARDED);
    await scene.partner.post(collection, disguises());
    await scene.settle();
    const before = [await scene.live(collection), await scene.live('all')].map((all) => all.sort());
    const end = scene.proxy.outage('reset');

    expect(await scene.bridge.withdraw(V)).toMatchObject({ takes: { [collection]: 6, all: 4 }, total: 10 });
    expect(await scene.live(collection)).toEqual([]);
    await scene.bridge.duties.views.run();
    expect(await scene.live('all')).toEqual([]);
    expect(await explain(scene.bridge.context, V)).toMatchObject({
      ok: false,
      standing: { state: 'suppressed' },
    });

    end();
    await restore(scene.bridge.context, { text: '192.0.2[.]53:53' });
    await scene.settle();
    expect([await scene.live(collection), await scene.live('all')].map((all) => all.sort())).toEqual(before);
  });
});

test('safelisting a file name leaves the hash that is named beside it', async () => {
  const scene = await valuesScene({ 'never-publish': ['svchost.exe'] });
  const both = withPattern(`[file:name = 'svchost.exe' AND file:hashes.MD5 = '${HASH}']`);
  await scene.partner.post('local', [both, withPattern("[file:name = 'svchost.exe']")]);
  expect(await scene.live('local')).toEqual([both.pattern]);
});

test('what was served before the collection began to republish can be withdrawn and revoked', async () => {
  const scene = await valuesScene();
  const [first, second] = [address(V), address('192.0.2.54')];
  await scene.partner.post('alpha', [first, second]);
  await scene.settle();
  await setCollection(scene.bridge.context, 'alpha', { contributions: 'republish' });

  await scene.bridge.withdraw(V);
  await scene.partner.post('alpha', [revise(second, { revoked: true }), address('192.0.2.55')]);
  expect(await scene.partner.objects('alpha', { 'match[type]': 'indicator' })).toMatchObject([
    { id: second.id, revoked: true },
  ]);
  const { findings } = await explain(scene.bridge.context, V);
  expect(findings.map(({ state }) => state)).not.toContain('served');
});

test('a script needs --yes for a block that looks like a slip, and --exact takes the block alone', async () => {
  const scene = await valuesScene(UNGUARDED);
  await scene.submit('203.0.113.21');
  await scene.partner.post('local', [address('0.0.0.0/0'), address(V)]);
  await scene.settle();
  const everything = await scene.live('all');

  for (const block of ['0.0.0.0/0', '203.0.113.21/2', '203.0.113.21/24']) {
    expect(await scene.run('withdraw', block, '--reason', 'Junk'), block).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('--yes'),
    });
  }
  expect((await scene.run('withdraw', '0.0.0.0/0', '--dry-run', '--json')).json()).toMatchObject({
    takes: { alpha: 1, local: 2, all: 3 },
  });
  expect(await listWithdrawals(scene.bridge.store.read)).toEqual([]);

  const exact = await scene.run('withdraw', '0.0.0.0/0', '--exact', '--reason', 'Junk', '--json');
  expect(exact.json()).toMatchObject({ value: '0.0.0.0/0', takes: { local: 1, all: 1 }, total: 2 });
  await scene.settle();
  expect((await scene.live('all')).sort()).toEqual(
    everything.filter((pattern) => !pattern.includes('/0')).sort(),
  );
  expect((await scene.bridgeUser.newToken()) && (await scene.analyst.get('/1.3/whitelist')).items).toEqual(
    [],
  );

  const wide = await scene.run('withdraw', '0.0.0.0/0', '--yes', '--reason', 'All of it', '--json');
  expect(wide.json()).toMatchObject({ revoked: { alpha: 1 } });
  expect(await scene.live('local')).toEqual([]);
});

test('values are withdrawn as people paste them, all or none, and the first reason stands', async () => {
  const scene = await valuesScene();
  const { context } = scene.bridge;
  await scene.submit(`https://evil.example/a 203.0.113.32 203.0.113.10 203.0.113.11 ${HASH}`);
  await scene.partner.post('local', [stix('malware', { name: 'Grey Heron', is_family: true })]);
  await scene.settle();
  const take = (values, reason = 'First') => withdraw(context, { values, reason, exact: false }, () => true);

  for (const junk of ['203.0.113.999', 'Purple Heron', '203.0.113.32 oops'])
    await expect(take(['203.0.113.10', junk])).rejects.toThrow('Nothing was withdrawn');
  expect(await listWithdrawals(context.store.read)).toEqual([]);

  const typed = [
    'hxxp[s]://evil[.]example/a',
    '203\\.0\\.113\\.32',
    '"203.0.113.10:443", 203[.]0[.]113[.]11.',
    `md5:${HASH}`,
    'grey heron',
  ];
  expect(await take(typed)).toMatchObject({ revoked: { alpha: 5 }, takes: { local: 1 } });
  expect(await scene.live('alpha')).toEqual(["[domain-name:value = 'evil.example']"]);

  const first = await listWithdrawals(context.store.read);
  scene.clock.advance(1000);
  const again = await take(["[ipv4-addr:value = '203.0.113.32']"], 'Second');
  expect(again.values).toMatchObject([{ already: { reason: 'First' } }]);
  expect(await listWithdrawals(context.store.read)).toEqual(first);
  expect(await auditOf(scene.bridge, 'withdraw')).toHaveLength(6);
});

test('the console shows a count before it takes a block, and needs a grant on all that is touched', async () => {
  const scene = await valuesScene();
  await scene.partner.post('local', [address(V)]);
  await scene.settle();
  const operator = async (...grants) =>
    signedIn(scene.bridge.url, await scene.bridge.account(grants, { operator: true }));
  const form = { value: '192.0.2.0/24', reason: 'Ours' };

  for (const grants of [[], ['alpha:read'], ['local:read']])
    expect(
      (await (await operator(...grants)).post('/revocations/withdraw', { ...form, takes: '9' })).status,
    ).toBe(403);
  const outsider = await operator('alpha:read');
  await scene.partner.post('local', [stix('threat-actor', { name: 'Quiet Otter' })]);
  const ask = async (value) => (await outsider.post('/revocations/withdraw', { ...form, value })).status;
  expect([await ask('192.0.2.0/24'), await ask('198.51.100.0/24')]).toEqual([200, 200]);
  expect([await ask('Quiet Otter'), await ask('Quiet Badger')]).toEqual([400, 400]);
  const audit = await scene.run('audit', 'export');
  expect(audit.stdout.match(/withdraw-refused/g)).toHaveLength(2);

  const granted = await operator('local:read', 'all:read');
  const asked = await granted.post('/revocations/withdraw', form);
  expect(asked.text).toContain('takes 2 objects');
  await scene.partner.post('local', [address('192.0.2.54')]);
  expect((await granted.post('/revocations/withdraw', { ...form, takes: '2' })).text).toContain(
    'takes 3 objects',
  );
  expect(await scene.live('local')).toHaveLength(2);
  expect((await granted.post('/revocations/withdraw', { ...form, takes: '3' })).status).toBe(303);
  expect(await scene.live('local')).toEqual([]);
});

test('explain knows pushed names and revocations, and names the filter that leaves a value out', async () => {
  const scene = await valuesScene();
  const { context } = scene.bridge;
  await addView(context, 'sure', { from: 'local', 'min-confidence': '80' });
  const revoked = address('192.0.2.54');
  const named = [
    stix('vulnerability', {
      name: 'Log4Shell',
      external_references: [{ source_name: 'cve', external_id: 'CVE-2021-44228' }],
    }),
    stix('malware', { name: 'Grey Heron', is_family: true }),
    stix('threat-actor', { name: 'APT 0' }),
  ];
  await scene.partner.post('local', [
    ...named,
    revoked,
    revise(revoked, { revoked: true }),
    address(V, { confidence: 50 }),
  ]);
  await scene.settle();

  for (const name of ['cve-2021-44228', 'Grey Heron', 'apt 0'])
    expect((await explain(context, name)).summary).toMatch(/^Served in/);
  expect((await explain(context, '192.0.2.54')).summary).toBe('Revoked in local. Its author revoked it.');
  expect((await explain(context, '203.0.113.999')).summary).toContain('not a value');
  const reason = async () =>
    (await explain(context, V)).findings.find(({ collection }) => collection.alias === 'sure').reason;
  expect(await reason()).toContain('min-confidence is 80, and it has 50');
  await setView(context, 'sure', { 'min-confidence': null, labels: 'c2' });
  expect(await reason()).toContain('labels is c2');
});

test('a value that two markings hold is one row of CSV, with the best of both', async () => {
  const scene = await valuesScene();
  await scene.partner.post('local', [
    address(V, { confidence: 40, valid_until: '2999-01-01T00:00:00.000Z', ...marked('green') }),
    address(V, { confidence: 90, valid_until: '2998-01-01T00:00:00.000Z', ...marked('amber') }),
  ]);
  await scene.settle();
  const rows = async (...flags) =>
    (await scene.run('export', 'all', '--format', 'csv', ...flags)).stdout.trim().split('\n').slice(1);
  expect(await rows()).toEqual([expect.stringMatching(/^192.0.2.53,ipv4,active,90,amber,[^,]+,2999-/)]);
  expect(await rows('--max-tlp', 'green')).toEqual([
    expect.stringMatching(/^192.0.2.53,ipv4,active,40,green,/),
  ]);
});

test('what is held as it was typed is taken as it stands, and LIKE or ISSUPERSET is no way round', async () => {
  const scene = await valuesScene();
  const domain = "[domain-name:value = 'c2.example']";
  const patterns = [
    "[url:value = 'c2.example:8080']",
    "[url:value = 'http://a.example/end.']",
    "[ipv4-addr:value LIKE '192.0.2.9']",
    "[ipv4-addr:value ISSUPERSET '192.0.2.9']",
  ];
  await scene.partner.post(
    'local',
    [domain, ...patterns].map((pattern) => withPattern(pattern)),
  );
  const values = ['c2.example:8080', 'http://a.example/end. 192.0.2.9/tcp'];
  await withdraw(scene.bridge.context, { values, exact: false, reason: 'Ours' }, () => true);
  expect(await scene.live('local')).toEqual([domain]);
});

test('a removed view is neither counted nor exported', async () => {
  const scene = await valuesScene();
  const { context } = scene.bridge;
  await addView(context, 'gone', { from: 'local' });
  await scene.partner.post('local', [address(V)]);
  await scene.settle();
  await removeView(context, 'gone');
  const { takes } = await withdraw(context, { values: [V], exact: false, reason: 'Ours' }, () => true);
  expect(takes).toEqual({ local: 1, all: 1 });
  expect((await scene.run('export', 'gone', '--format', 'list')).stderr).toContain('was removed');
});

test("a view's confidence is that of the indicators that are valid, as time passes", async () => {
  const scene = await valuesScene();
  const inHours = (hours) => new Date(scene.clock.now() + hours * HOUR).toISOString();
  await scene.partner.post('local', [
    address(V, { confidence: 95, valid_until: inHours(1) }),
    address(V, { confidence: 30 }),
    address(V, { confidence: 60, valid_from: inHours(3) }),
  ]);
  const seen = [];
  for (const hours of [0, 1.5, 2]) {
    scene.clock.advance(hours * HOUR);
    await scene.settle();
    const [copy] = (await scene.partner.objects('all')).filter(({ type }) => type === 'indicator');
    seen.push([copy.confidence, (await scene.lookUp([V]))[0].standing.confidence]);
  }
  expect(seen).toEqual([
    [95, 95],
    [30, 30],
    [60, 60],
  ]);
});
