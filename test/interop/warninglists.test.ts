import { expect, test } from 'vitest';
import { indicator, withPattern } from '../push/objects.js';
import { address, valuesScene } from '../values/rig.js';
import { mispWarninglists } from './warninglists.js';

test("all of MISP's warninglists load, guard what they list, and hide no threat on a shared host", {
  timeout: 600_000,
}, async () => {
  const scene = await valuesScene();
  const { lists } = (
    await scene.run('warninglist', 'add', await mispWarninglists(), '--action', 'guard', '--json')
  ).json();
  expect(lists.reduce((sum, { entries }) => sum + entries, 0)).toBeGreaterThan(2_400_000);

  const hosts = ['evil.duckdns.org', 'pay.pages.dev', 'login.someone.github.io', 'x7.workers.dev'];
  const links = [
    'https://github.com/someone/tool/raw/main/a.exe',
    'https://www.dropbox.com/s/abc/invoice.zip',
  ];
  await scene.partner.post('local', [
    ...[...hosts, 'lemonde.fr', 'outlook.office365.com'].map((name) => indicator(name)),
    ...links.map((link) => withPattern(`[url:value = '${link}']`)),
    address('104.16.1.1'),
  ]);
  await scene.settle();
  expect(await scene.blocked('all')).toEqual([...hosts, ...links].sort());
});
