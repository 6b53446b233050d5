import { Resolver } from 'node:dns/promises';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, test, vi } from 'vitest';
import { FILES } from '../../src/formats/lists/catalogue.js';
import { rotateToken } from '../../src/operations/accounts.js';
import { addCollection } from '../../src/operations/collections.js';
import { listsScene, url } from '../lists/rig.js';
import { indicator, withPattern } from '../push/objects.js';
import { freePort } from '../support/postgres.js';
import { pythonWith } from '../support/python.js';
import { scratchFolder } from '../support/scratch.js';
import { address } from '../values/rig.js';
import { captureOf } from './capture.js';
import { lacks, run, start } from './programs.js';

const here = (file) => fileURLToPath(new URL(file, import.meta.url));
const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 200 });

/** The view `all` with values of every kind, some of them awkward, and the empty collection `alpha`. */
async function filled() {
  const scene = await listsScene();
  await scene.partner.post('local', [
    ...['evil.example', 'a.evil.example', '_x.other.example', 'trap.rpz-ip', 'bücher.example'].map((name) =>
      indicator(name),
    ),
    ...['203.0.113.7', '198.51.100.9', '198.51.100.0/24', '198.51.100.128/25'].map((value) => address(value)),
    ...['2001:db8::7', '2001:db8:1::/48', '2001:db8:1::1'].map((value) =>
      withPattern(`[ipv6-addr:value = '${value}']`),
    ),
    ...['http://evil.example/a?b=(c[*', 'https://evil.example:8443/é "x";'].map((value) => url(value)),
    withPattern(`[file:hashes.MD5 = '${'a1'.repeat(16)}']`),
    withPattern(`[file:hashes.'SHA-256' = '${'a1'.repeat(32)}']`),
    withPattern("[email-addr:value = 'someone@evil.example']"),
    withPattern("[file:name = 'loader.exe']"),
  ]);
  await scene.submit('It calls c2.evil.example.');
  await scene.settle();
  await addCollection(scene.bridge.context, 'empty', {});
  const { token } = await rotateToken(scene.bridge.context, scene.partner.name);
  const folder = scratchFolder();
  function write(name, content) {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  }
  const save = async (collection, list) =>
    write(list.split('?')[0], `${[...(await scene.lines(`${collection}/${list}`)), ''].join('\n')}`);
  return { ...scene, folder, write, save, base: `${scene.bridge.url}/t/${token}` };
}

test.skipIf(lacks('unbound'))(
  'Unbound fetches the zone, answers NXDOMAIN for a listed name, and stops after a withdrawal',
  async () => {
    const scene = await filled();
    const port = await freePort();
    const zone = scene.write(
      'example.zone',
      '@ 1 SOA ns. host. 1 1 1 1 1\n@ 1 NS ns.\n* 1 A 192.0.2.1\nlisted-address 1 A 203.0.113.7\n',
    );
    // Every other name is refused, so it never asks another server.
    const config = scene.write(
      'unbound.conf',
      `server:
  interface: 127.0.0.1@${port}
  module-config: "respip iterator"
  directory: "${scene.folder}"
  username: ""
  chroot: ""
  pidfile: ""
  do-ip6: no
  do-not-query-localhost: no
  local-zone: "." refuse
  local-zone: "example." transparent
remote-control:
  control-enable: yes
  control-interface: "${scene.folder}/control"
auth-zone:
  name: "example."
  zonefile: "${zone}"
  for-downstream: no
rpz:
  name: "bridge.rpz."
  url: "${scene.base}/lists/all/rpz.zone"
`,
    );
    start('unbound', ['-d', '-c', config]);
    const resolver = new Resolver({ timeout: 500, tries: 1 });
    resolver.setServers([`127.0.0.1:${port}`]);
    const answers = (...names) =>
      Promise.all(names.map((name) => resolver.resolve4(name).then(String, ({ code }) => code)));
    await eventually(async () =>
      expect(await answers('evil.example', 'listed-address.example', 'b.evil.example')).toEqual([
        'ENOTFOUND',
        'ENOTFOUND',
        '192.0.2.1',
      ]),
    );

    await scene.bridge.withdraw('evil.example');
    // In place of waiting out the zone's refresh time.
    await run('unbound-control', ['-c', config, 'auth_zone_transfer', 'bridge.rpz.']);
    await eventually(async () =>
      expect(await answers('evil.example', 'a.evil.example')).toEqual(['192.0.2.1', 'ENOTFOUND']),
    );
  },
);

describe.each(['all', 'empty'])('the lists of %s', (collection) => {
  test.skipIf(lacks('named-checkzone'))('are a zone to BIND', async () => {
    const scene = await filled();
    expect(await run('named-checkzone', ['bridge.rpz', await scene.save(collection, 'rpz.zone')])).toMatch(
      /^zone bridge.rpz\/IN: loaded serial \d+\nOK/,
    );
  });

  test.skipIf(lacks('squid'))('pass Squid with no warning', async () => {
    const scene = await filled();
    const acls = [];
    for (const [kind, type] of Object.entries({ domain: 'dstdomain', ip: 'dst', url: 'url_regex' }))
      acls.push(
        `acl listed_${kind} ${type} "${await scene.save(collection, `${kind}.txt?profile=squid`)}"\nhttp_access deny listed_${kind}\n`,
      );
    // Squid reads them as its own user.
    await run('chmod', ['a+rx', scene.folder]);
    const output = await run('squid', [
      '-k',
      'parse',
      '-f',
      scene.write('squid.conf', `visible_hostname localhost\n${acls.join('')}`),
    ]);
    expect(output).toContain('listed_url');
    expect(output).not.toMatch(/WARNING|ERROR|FATAL/);
  });

  test.skipIf(lacks('nft'))('pass nft', async () => {
    const scene = await filled();
    // Even a check needs the right to administer a network, which others have in a namespace of their own.
    const check = (file) =>
      process.getuid() === 0
        ? run('nft', ['-c', '-f', file])
        : run('unshare', ['-rn', 'nft', '-c', '-f', file]);
    expect(await check(await scene.save(collection, 'ip.txt?profile=nftables'))).toBe('');
    await expect(
      check(scene.write('broken', 'add element inet enclave_bridge absent { 1.2.3 }')),
    ).rejects.toThrow('Error');
  });

  test.skipIf(lacks('suricata'))('make Suricata alert on what is listed, and on nothing else', async () => {
    const scene = await filled();
    for (const file of FILES.filter((name) => name.startsWith('suricata')))
      await scene.save(collection, file);
    const capture = scene.write(
      'dns.pcap',
      captureOf([
        ['EVIL.example', '192.0.2.53'],
        ['good.example', '192.0.2.53'],
        ['good.example', '203.0.113.7'],
      ]),
    );
    const config = scene.write(
      'suricata.yaml',
      `%YAML 1.1\n---\ndefault-rule-path: ${scene.folder}\nrule-files: [suricata.rules]\noutputs:\n  - fast:\n      enabled: yes\n      filename: fast.log\n`,
    );
    await run(
      'suricata',
      [
        '-c',
        config,
        '-r',
        capture,
        '-k',
        'none',
        '-l',
        scene.folder,
        '--runmode',
        'single',
        '--init-errors-fatal',
      ],
      scene.folder,
    );
    const alerts = readFileSync(join(scene.folder, 'fast.log'), 'utf8').match(/listed [\w ]+\w/g) ?? [];
    expect(alerts).toEqual(collection === 'all' ? ['listed name in a DNS query', 'listed destination'] : []);
  });
});

test('PyMISP loads every event, tombstones included', { timeout: 600_000 }, async () => {
  const scene = await filled();
  const python = await pythonWith(here('pymisp-requirements.txt'));
  const load = async () => JSON.parse(await run(python, [here('pymisp_load.py'), `${scene.base}/misp/all`]));
  expect((await load()).map(({ length }) => length).sort()).toEqual([1, 18]);
  await scene.bridge.withdraw('evil.example');
  expect((await load()).flat()).toContainEqual(['domain', 'evil.example', false, true]);
});
