import { gunzipSync } from 'node:zlib';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../src/clock/duration.js';
import { describeList, LISTS } from '../../src/formats/lists/catalogue.js';
import { changeAccount } from '../../src/operations/accounts.js';
import { addCollection } from '../../src/operations/collections.js';
import { explain } from '../../src/operations/explain/explain.js';
import { restore } from '../../src/operations/withdraw.js';
import { auditOf } from '../access/fixture.js';
import { domains, indicator, marked, revise, withPattern } from '../push/objects.js';
import { startBridge, taxiiClient } from '../support/bridge.js';
import { runCli } from '../support/cli.js';
import { seededRandom } from '../support/random.js';
import { address } from '../values/rig.js';
import { listsScene, url } from './rig.js';

const soon = (scene, ms) => new Date(scene.clock.now() + ms).toISOString();
const serialOf = (zone) => Number(zone[1].split(' ')[4]);

test('a list has each value that is to be blocked once, the best first, and a limit keeps the best', async () => {
  const scene = await listsScene({ 'never-publish': ['203.0.113.66'] });
  const capped = await scene.bridge.account(undefined, { maxConfidence: 20 });
  await capped.post('local', [address('203.0.113.4', { confidence: 100 })]);
  await scene.partner.post('local', [
    address('203.0.113.1', { confidence: 10 }),
    address('203.0.113.1', { confidence: 90 }),
    address('198.51.100.0/24', { confidence: 50 }),
    withPattern("[ipv6-addr:value = '2001:db8::1']"),
    indicator('evil.example'),
    ...['8.8.8.8', '203.0.113.66'].map((value) => address(value, { confidence: 100 })),
    address('203.0.113.7', { indicator_types: ['benign'] }),
    address('203.0.113.8', { revoked: true }),
    withPattern("[ipv4-addr:value = '203.0.113.9' AND process:name = 'a.exe']"),
  ]);
  const all = ['203.0.113.1', '198.51.100.0/24', '203.0.113.4', '2001:db8::1'];
  expect(await scene.lines('local/ip.txt')).toEqual(all);
  await scene.settle();
  expect(await scene.lines('all/ip.txt')).toEqual(all);
  expect(await scene.lines('local/ipv4.txt?min-confidence=50')).toEqual(all.slice(0, 2));
  expect(await scene.fetch('/lists/local/ip.txt?limit=1')).toMatchObject({
    text: '203.0.113.1\n',
    headers: { 'x-list-count': '1', 'x-list-over-limit': '3', 'content-type': 'text/plain; charset=utf-8' },
  });
  const exported = await scene.run('export', 'local', '--format', 'csv');
  expect((await scene.lines('local/all.csv')).sort()).toEqual(exported.stdout.trim().split('\n').sort());
  expect((await scene.run('export', 'local', '--format', 'ip.txt', '--profile', 'nftables')).stdout).toBe(
    (await scene.fetch('/lists/local/ip.txt?profile=nftables')).text,
  );
});

test('what a consumer cannot express is dropped and counted, and what it spells alike is listed once', async () => {
  const scene = await listsScene();
  await scene.partner.post('local', [
    ...[
      'http://evil.example/a',
      'https://evil.example/a',
      'http://evil.example:81/a',
      'http://evil.example/*',
    ].map((each) => url(each)),
    ...['198.51.100.0/24', '198.51.100.7', '198.51.100.128/25'].map((each) => address(each)),
  ]);
  expect(await scene.fetch('/lists/local/url.txt?profile=PaloAlto')).toMatchObject({
    text: 'evil.example/a\n',
    headers: { 'x-list-dropped': '2' },
  });
  expect(await scene.lines('local/ip.txt?profile=squid')).toEqual(['198.51.100.0/24']);
  expect((await scene.run('explain', 'http://evil.example:81/a')).stdout).toMatch(
    /local +In url.txt,.* cannot express it: url.txt\?profile=paloalto\./,
  );
});

test('time alone puts a value on a list and takes it off', async () => {
  const scene = await listsScene();
  await scene.partner.post('local', [
    address('203.0.113.1', { valid_from: soon(scene, MINUTE), valid_until: soon(scene, 2 * MINUTE) }),
  ]);
  const seen = [];
  for (let step = 0; step < 3; step++, scene.clock.advance(MINUTE))
    seen.push(await scene.lines('local/ip.txt'));
  expect(seen).toEqual([[], ['203.0.113.1'], []]);
});

test('a withdrawal leaves every list at once, in the form that makes its consumer forget', async () => {
  const scene = await listsScene();
  await scene.submit('evil.example');
  await scene.settle();
  const before = await scene.lines('all/rpz.zone');
  expect([before.at(-1), (await scene.lines('all/zeek.intel'))[1]]).toEqual([
    'evil.example CNAME .',
    expect.stringMatching(/^evil.example\tIntel::DOMAIN\t.*\tF$/),
  ]);

  // No duty runs, so the view still serves its copy.
  await scene.bridge.withdraw('evil.example');
  for (const list of LISTS.filter(({ file }) => file !== 'zeek.intel'))
    expect((await scene.lines(`all/${describeList(list)}`)).join()).not.toMatch(/evil|ZXZpbC/);
  expect(serialOf(await scene.lines('all/rpz.zone'))).toBeGreaterThan(serialOf(before));
  expect((await scene.lines('all/zeek.intel')).slice(1)).toEqual([
    expect.stringMatching(/^evil.example\t.*\tT$/),
  ]);
  expect(await scene.lines('all/domain.txt?profile=cisco')).toEqual(['empty-list.invalid']);
  expect(await scene.lines('all/domain.txt?profile=paloalto')).toEqual(['#']);

  await restore(scene.bridge.context, { text: 'evil.example' });
  await scene.settle();
  expect((await scene.lines('all/zeek.intel')).slice(1)).toEqual([expect.stringMatching(/\tF$/)]);
});

test('explain says who last fetched a list that held a withdrawn value', async () => {
  const scene = await listsScene();
  const [early, stale, fresh, choosy] = await Promise.all(
    ['early', 'stale', 'fresh', 'choosy'].map((name) => scene.bridge.account(undefined, { name })),
  );
  await scene.lines('all/ip.txt', early);
  scene.clock.advance(MINUTE);
  await scene.partner.post('local', [address('203.0.113.1', { confidence: 50 })]);
  await scene.settle();
  scene.clock.advance(MINUTE);
  await scene.lines('all/ip.txt', stale);
  await scene.lines('local/rpz.zone', stale);
  await scene.lines('all/domain.txt', choosy);
  await scene.lines('all/ip.txt?min-confidence=80', choosy);
  scene.clock.advance(MINUTE);
  await scene.bridge.withdraw('203.0.113.1');
  await scene.settle();
  await scene.lines('all/ip.txt', fresh);
  await scene.bridge.access.audit.flush();
  const { lists, listFetches } = await explain(scene.bridge.context, '203.0.113.1');
  expect(lists.map(({ reason }) => reason)).toEqual(Array(2).fill('An operator withdrew it.'));
  expect(
    listFetches.map(({ account, collection, state }) => `${account} ${collection} ${state}`).sort(),
  ).toEqual(['fresh all fetched-since', 'stale all holds', 'stale local holds']);
});

test('ETag, HEAD and gzip work, and each fetch is audited', async () => {
  const scene = await listsScene();
  await scene.partner.post(
    'local',
    domains(200).map((name) => indicator(name)),
  );
  const path = '/lists/local/domain.txt';
  const { headers, text } = await scene.fetch(path);
  const zipped = await scene.fetch(path, { headers: { 'accept-encoding': 'gzip' } });
  expect(gunzipSync(zipped.bytes).toString()).toBe(text);
  expect(await scene.fetch(path, { method: 'HEAD' })).toMatchObject({
    text: '',
    headers: { etag: headers.etag, 'content-length': `${text.length}` },
  });

  const again = async (etag) => (await scene.fetch(path, { headers: { 'if-none-match': etag } })).status;
  await scene.partner.post('local', [address('203.0.113.1')]);
  expect([await again(headers.etag), await again(zipped.headers.etag)]).toEqual([304, 304]);
  await scene.partner.post('local', [indicator('new.example')]);
  expect(await again(headers.etag)).toBe(200);
  expect((await auditOf(scene.bridge, 'list-fetch')).map(({ status, count }) => [status, count])).toEqual([
    [200, 200],
    [200, 200],
    [304, 200],
    [200, 201],
  ]);
});

test("a list and a feed keep to the caller's grants and ceiling, in their confidence too", async () => {
  const scene = await listsScene();
  await scene.partner.post('local', [
    address('203.0.113.1', { confidence: 10, ...marked('green') }),
    address('203.0.113.1', { confidence: 90, ...marked('red') }),
    address('203.0.113.2'),
  ]);
  const green = await scene.bridge.account(['local:read', 'alpha:write'], { maxTlp: 'green' });
  await scene.lines('local/zeek.intel');
  await scene.fetch('/misp/local/manifest.json');
  await scene.bridge.withdraw('203.0.113.2');
  expect(await scene.lines('local/ip.txt?min-confidence=50', green)).toEqual([]);
  expect((await scene.lines('local/all.csv', green)).slice(1)).toEqual([
    expect.stringContaining('203.0.113.1,ipv4,active,10,green'),
  ]);
  expect(await scene.lines('local/zeek.intel', green)).toHaveLength(2);
  const events = async (client) =>
    Object.keys((await scene.fetch('/misp/local/manifest.json', { client })).body);
  const [own, all] = [await events(green), await events(scene.partner)];
  expect([own.length, all.length]).toEqual([1, 3]);
  const hidden = all.find((uuid) => uuid !== own[0]);
  for (const [path, status] of [
    [`/misp/local/${hidden}.json`, 404],
    ['/lists/all/ip.txt', 404],
    ['/lists/alpha/ip.txt', 403],
    ['/misp/alpha/manifest.json', 403],
  ])
    expect((await scene.fetch(path, { client: green })).status, path).toBe(status);
  expect((await scene.fetch('/lists/local/ip.txt', { client: taxiiClient(scene.bridge.url) })).status).toBe(
    401,
  );
});

test('a token reads lists and nothing else, can be rotated, and is never logged', async () => {
  const log = [];
  const bridge = await startBridge({ logger: pino({ level: 'debug' }, { write: (line) => log.push(line) }) });
  onTestFinished(bridge.close);
  await addCollection(bridge.context, 'local', {});
  const { name, secret } = await bridge.account();
  const issue = async (...flags) =>
    (await runCli(['account', 'token', name, '--json', ...flags], { env: bridge.env })).json().token;
  const status = async (path, headers = {}) =>
    (await taxiiClient(bridge.url).call('GET', path, { headers })).status;
  const token = await issue();
  for (const [path, expected] of [
    [`/t/${token}/lists/local/ip.txt`, 200],
    [`/t/${token}/misp/local//manifest.json`, 200],
    [`/t/${token}/intel/collections/`, 404],
    [`/T/${token}/lists/local/ip.txt`, 404],
    [`/t/${token}x/lists/local/ip.txt`, 401],
    [`/t/${secret}/lists/local/ip.txt`, 401],
  ])
    expect(await status(path), path).toBe(expected);
  expect(await status('/intel/collections/', { authorization: `Bearer ${token}` })).toBe(401);
  expect(await status('/lists/local/ip.txt', { authorization: `Bearer ${secret}` })).toBe(200);

  const [second, third] = [await issue(), await issue('--overlap', '1h')];
  await bridge.access.refresh();
  expect(
    await Promise.all([token, second, third].map((each) => status(`/t/${each}/lists/local/ip.txt`))),
  ).toEqual([401, 200, 200]);
  const written = log.join() + JSON.stringify(await auditOf(bridge));
  expect(written).toContain('/lists/local/ip.txt');
  for (const each of [token, second, third, secret]) expect(written).not.toContain(each);
});

test('a slip in the URL is refused by name, and a failure is no short list', async () => {
  const scene = await listsScene();
  for (const [path, status, cause] of [
    ['ips.txt', 404, 'ip.txt, ipv4.txt'],
    ['ip.txt?min_confidence=80', 400, 'min_confidence'],
    ['ip.txt?min-confidence=high', 400, 'whole number'],
    ['ip.txt?limit=0', 400, 'limit'],
    ['ip.txt?profile=palo', 400, 'paloalto'],
    ['url.txt?profile=nftables', 400, 'has no url.txt'],
  ])
    expect(await scene.fetch(`/lists/local/${path}`)).toMatchObject({
      status,
      body: { description: expect.stringContaining(cause) },
    });

  await scene.partner.post('local', [address('203.0.113.1')]);
  const rename = (from, to) =>
    scene.bridge.store.write((tx) => tx.schema.alterTable(from).renameTo(to).execute());
  await rename('ledger_values', 'elsewhere');
  expect((await scene.fetch('/lists/local/ip.txt')).status).toBe(500);
  await rename('elsewhere', 'ledger_values');
  expect(await scene.lines('local/ip.txt')).toEqual(['203.0.113.1']);
});

test('through any changes, a list is what look-up says, and a replica that starts anew gives the same bytes', async () => {
  const random = seededRandom(15);
  const scene = await listsScene();
  const { context } = scene.bridge;
  const names = domains(12, 'moving');
  const objects = [];
  async function post(count, name?) {
    const batch = Array.from({ length: count }, (_, at) =>
      indicator(name ?? `${objects.length}-${at}.example.org`, {
        confidence: random.pick([undefined, 20, 90]),
      }),
    );
    await scene.partner.post('local', batch);
    if (name) objects.push(...batch);
  }
  async function change(fields) {
    const at = random.between(0, objects.length - 1);
    objects[at] = revise(objects[at], fields);
    await scene.partner.post('local', [objects[at]]);
  }
  for (const name of names) await post(1, name);
  await post(2100);
  const acts = [
    () => post(1, random.pick(names)),
    () => change({ confidence: random.between(0, 100) }),
    () => change({ revoked: true }),
    () => change({ valid_until: soon(scene, DAY) }),
    () => scene.partner.call('DELETE', `/intel/collections/local/objects/${random.pick(objects).id}/`),
    () => scene.bridge.withdraw(random.pick(names)).catch(() => undefined),
    () => restore(context, { text: random.pick(names) }).catch(() => undefined),
    () => changeAccount(context, scene.partner.name, { maxConfidence: random.pick([30, null]) }),
    () => scene.clock.advance(random.pick([HOUR, DAY])),
    async () => {
      await scene.feedback(scene.partner, random.pick(names), 'seen');
      await scene.bridge.duties.feedback.run();
    },
  ];
  const files = [
    'lists/local/domain.txt',
    'lists/local/all.csv',
    'lists/local/rpz.zone',
    'lists/local/zeek.intel',
    'misp/local/manifest.json',
  ];
  for (let step = 1; step <= 40; step++) {
    await random.pick(acts)();
    const listed = (await scene.lines('local/domain.txt?min-confidence=25')).filter((name) =>
      names.includes(name),
    );
    const active = (await scene.lookUp(names)).filter(
      ({ standing }) => standing.state === 'active' && standing.confidence >= 25,
    );
    expect(listed.sort(), `step ${step}`).toEqual(active.map(({ value }) => value).sort());
    if (step % 10 > 0) continue;
    const replica = await scene.replica();
    for (const file of files) {
      const [one, other] = [
        await scene.fetch(`/${file}`),
        await scene.fetch(`/${file}`, { client: replica }),
      ];
      expect([other.status, other.headers.etag, other.text === one.text], file).toEqual([
        200,
        one.headers.etag,
        true,
      ]);
    }
  }
});
