import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadMappings } from '../../src/mapping/tables/load.js';
import { exceptValues } from '../../src/operations/guards.js';
import { addWarninglists } from '../../src/operations/warninglists.js';
import { Guards } from '../../src/values/guards.js';
import { valueKey } from '../../src/values/key.js';
import { NO_WARNINGLISTS } from '../../src/values/warninglists.js';
import { entryOf, indicator, withPattern } from '../push/objects.js';
import { scratchFolder } from '../support/scratch.js';
import { startSite } from '../support/site.js';
import { address, valuesScene } from './rig.js';

const url = (value, fields = {}) => withPattern(`[url:value = '${value}']`, fields);
const EMPTY_MD5 = 'd41d8cd98f00b204e9800998ecf8427e';
const guards = new Guards(loadMappings().wellKnown, NO_WARNINGLISTS);

test.each([
  ...['0.0.0.0/0', '0.0.0.0', '127.0.0.1', '10.1.2.3', '172.31.0.1', '192.168.0.0/24', '169.254.169.254'],
  ...['100.64.0.1', '224.0.0.251', '255.255.255.255', '44.0.0.0/7', '8.8.8.8', '8.8.0.0/16', '1.1.1.1'],
  ...[
    '::',
    '::1',
    '::/0',
    'fe80::1',
    'fd00::1',
    'ff02::1',
    '2a00::/12',
    '::ffff:8.8.8.8',
    '2001:4860:4860::8888',
  ],
  ...['co.uk', 'pages.dev', 'duckdns.org', 'github.io', 'microsoft.com', 'WWW.Google.com.', 'github.com'],
  ...['https://github.com/', 'https://www.google.com/*', 'http://8.8.8.8', EMPTY_MD5.toUpperCase()],
])('%s is guarded', (value) => expect(guards.on(valueKey(value))).toMatch(/^it /));

test.each([
  ...[
    'pay.pages.dev',
    'evil.duckdns.org',
    'https://github.com/someone/loader/raw/main/a.exe',
    'microsoft.com.evil.example',
  ],
  ...[
    'ec2-203-0-113-7.compute-1.amazonaws.com',
    'login-microsoft.com',
    'someone@gmail.com',
    'http://192.168.1.1/cgi-bin/x',
  ],
  ...['203.0.113.0/24', '198.51.100.7', '2001:db8::1', '44.0.0.0/8', '172.32.0.1', 'ab'.repeat(16)],
])('%s passes', (value) => expect(guards.on(valueKey(value))).toBeUndefined());

test("a member's junk stays in its collection, reaches no view, and everyone is told why", async () => {
  const scene = await valuesScene();
  const sure = { confidence: 100 };
  const junk = [
    address('0.0.0.0/0', sure),
    address('8.8.8.8', sure),
    indicator('microsoft.com', sure),
    withPattern(`[file:hashes.MD5 = '${EMPTY_MD5}']`, sure),
    withPattern("[domain-name:value LIKE '%.com']", sure),
    withPattern("[ipv4-addr:value != '203.0.113.1']", sure),
    withPattern("[network-traffic:dst_ref.value = '1.1.1.1' AND network-traffic:dst_port = 53]", sure),
  ];
  const mixed = withPattern("[ipv4-addr:value IN ('9.9.9.9', '203.0.113.9')]");
  const status = await scene.partner.post('alpha', [...junk, mixed, indicator('pay.pages.dev')]);
  await scene.settle();

  for (const each of junk) expect(entryOf(status, each).message).toContain('is guarded, because');
  expect(await scene.live('alpha')).toHaveLength(junk.length + 2);
  expect((await scene.live('all')).sort()).toEqual([
    "[domain-name:value = 'pay.pages.dev']",
    "[ipv4-addr:value = '203.0.113.9']",
  ]);
  expect((await scene.lookUp(['8.8.8.8']))[0].standing.state).toBe('guarded');
  expect(await scene.run('explain', '8.8.8.8')).toMatchObject({
    code: 3,
    stdout: expect.stringContaining('because it is a well-known public resolver'),
  });
  const { problems, guarded } = (await scene.run('status', '--json')).json();
  expect(problems.map(({ code }) => code)).toContain('pushes-guarded');
  expect(guarded).toMatchObject([{ view: 'all', enforced: true, count: junk.length + 1 }]);
});

test('wildcards and partial addresses are guarded by what they cover', async () => {
  const scene = await valuesScene();
  const junk = [
    "[ipv4-addr:value = '8.8.8.*']",
    "[ipv4-addr:value LIKE '192.168.%']",
    "[email-addr:value = '@gmail.com']",
    "[email-message:from_ref.value LIKE '%@gmail.com']",
    "[file:hashes.MD5 LIKE '%']",
    "[file:name MATCHES '.*']",
  ];
  const real = [
    "[ipv4-addr:value LIKE '203.0.113.%']",
    "[email-addr:value LIKE '%@evil.example']",
    "[email-addr:value MATCHES '^bad@gmail.com$']",
    "[file:name MATCHES '^[a-f0-9]{32}$']",
  ];
  await scene.partner.post(
    'local',
    [...junk, ...real].map((pattern) => withPattern(pattern)),
  );
  await scene.settle();
  expect((await scene.live('all')).sort()).toEqual(real.sort());
});

test('an exception, and a view without guards, let a value through until they end', async () => {
  const scene = await valuesScene();
  await scene.partner.post('local', [address('10.0.0.5'), address('10.0.0.6')]);
  await scene.run('view', 'add', 'raw', '--from', 'local', '--no-guards');
  await scene.run('guard', 'except', '10.0.0[.]5', '--reason', 'A host of ours that was taken over');
  await scene.settle();
  expect([await scene.blocked('all'), await scene.blocked('raw')]).toEqual([
    ['10.0.0.5'],
    ['10.0.0.5', '10.0.0.6'],
  ]);
  expect((await scene.lookUp(['10.0.0.6']))[0].standing.state).toBe('guarded');

  await scene.run('guard', 'restore', '10.0.0.5');
  await scene.run('view', 'set', 'raw', '--guards');
  await scene.settle();
  expect([await scene.blocked('all'), await scene.blocked('raw')]).toEqual([[], []]);
});

test('a host that reports name only inside a URL with a path is guarded, until one names it alone', async () => {
  const scene = await valuesScene();
  const link = 'https://files.shared-host.example/u/7/loader.exe';
  await scene.submit(`It fetches ${link} and calls c2.evil.example.`);
  await scene.settle();
  expect(await scene.blocked('alpha')).toContain('files.shared-host.example');
  expect(await scene.blocked('all')).toEqual(['c2.evil.example', link]);

  await scene.submit('The operators run files.shared-host[.]example themselves.');
  await scene.settle();
  expect(await scene.blocked('all')).toContain('files.shared-host.example');
});

describe('warninglists', () => {
  function listsIn(lists) {
    const folder = scratchFolder();
    for (const [at, list] of lists.entries()) {
      mkdirSync(join(folder, `list-${at}`));
      writeFileSync(
        join(folder, `list-${at}`, 'list.json'),
        JSON.stringify({ version: 1, description: '', ...list }),
      );
    }
    return folder;
  }
  const CDN = { name: 'A CDN', type: 'cidr', list: ['198.51.100.0/28'] };
  const POPULAR = { name: 'Top 1000 sites', type: 'hostname', list: ['popular.example'] };
  const VENDOR = { name: 'A vendor', type: 'hostname', list: ['.vendor.example'] };
  const UNDER_POPULAR = ['a.popular.example', 'https://popular.example/a.exe'];

  test.each([
    ['warn', 7, 7],
    ['guard', 7, 3],
    ['suppress', 3, 3],
  ])(
    'that %s leave %i of 7 in the collection and %i in the view, until they are removed',
    async (action, held, viewed) => {
      const scene = await valuesScene();
      await scene.partner.post('local', [
        ...['198.51.100.1', '198.51.100.0/24', '198.51.100.99'].map((value) => address(value)),
        ...['popular.example', 'a.popular.example', 'cdn.vendor.example'].map((value) => indicator(value)),
        url(UNDER_POPULAR[1]),
      ]);
      await scene.settle();
      const folder = listsIn([CDN, POPULAR, VENDOR]);
      expect((await scene.run('warninglist', 'add', folder, '--action', action)).code).toBe(0);
      await scene.settle();
      expect(await scene.blocked('local')).toHaveLength(held);
      expect(await scene.blocked('all')).toHaveLength(viewed);
      expect(await scene.blocked('all')).toEqual(expect.arrayContaining(['198.51.100.99', ...UNDER_POPULAR]));
      expect((await scene.lookUp(['popular.example']))[0].standing.reasons.join()).toContain('warninglist');

      await scene.run('warninglist', 'remove', folder);
      await scene.settle();
      expect(await scene.blocked('all')).toHaveLength(7);
    },
  );

  test("one that names part of a hosting platform hides no customer's name there", async () => {
    const scene = await valuesScene();
    const names = ['cloudapp.azure.com', 'evil.eastus.cloudapp.azure.com'];
    await scene.partner.post(
      'local',
      names.map((name) => indicator(name)),
    );
    const folder = listsIn([{ name: 'A cloud', type: 'string', list: ['.cloudapp.azure.com'] }]);
    await scene.run('warninglist', 'add', folder, '--action', 'guard');
    await scene.settle();
    expect(await scene.blocked('all')).toEqual([names[1]]);
  });

  test('an excepted value passes one that suppresses', async () => {
    const scene = await valuesScene();
    await addWarninglists(scene.bridge.context, listsIn([CDN]), {
      action: 'suppress',
      exact: false,
      dryRun: false,
    });
    await scene.submit('198.51.100.1 198.51.100.2');
    await scene.settle();
    expect(await scene.blocked('alpha')).toEqual([]);
    await exceptValues(scene.bridge.context, ['198.51.100.2'], 'Taken over');
    await scene.settle();
    expect([await scene.blocked('alpha'), await scene.blocked('all')]).toEqual([
      ['198.51.100.2'],
      ['198.51.100.2'],
    ]);
  });

  test('one is read from a URL, and a bad download leaves it in force', async () => {
    const scene = await valuesScene();
    const site = await startSite();
    const add = () =>
      scene.run('warninglist', 'add', `${site.url}/list.json?key=SECRET`, '--action', 'guard');
    site.pages['/list.json'] = JSON.stringify(CDN);
    expect((await add()).code).toBe(0);
    for (const [page, cause] of [
      ['<html>Sign in</html>', 'line 1'],
      [JSON.stringify({ ...CDN, list: [] }), 'no entry'],
      [undefined, '404'],
    ]) {
      site.pages['/list.json'] = page;
      expect(await add()).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) });
    }
    expect((await scene.run('warninglist', 'list', '--json')).json()).toMatchObject([
      { name: 'A CDN', entries: 1, origin: `${site.url}/list.json` },
    ]);
  });
});
