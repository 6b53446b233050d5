import { expect, onTestFinished, test } from 'vitest';
import { taxiiClient } from '../support/bridge.js';
import { runCli, spawnCli, spawnServer } from '../support/cli.js';
import { scratchFolder } from '../support/scratch.js';
import { startSite } from '../support/site.js';
import { hosts, sourceScene } from './rig.js';

test('the commands add, poll, approve and remove, and status, doctor, metrics and explain know the source', async () => {
  const { site, run, bridge } = await sourceScene();
  const flags = ['--url', `${site.url}/feed`, '--format', 'list', '--severity', 'high'];
  site.pages['/feed'] = hosts(30).join('\n');
  expect((await run('source', 'add', 'feed', ...flags, '--dry-run')).stdout).toMatch(
    /domain +host-0.example.com[\s\S]*Read 30 domain/,
  );
  expect((await run('source', 'list', '--json')).json()).toEqual([]);
  await run('source', 'add', 'feed', ...flags);
  expect((await run('source', 'poll', 'feed', '--json')).json()).toMatchObject({ added: 30 });

  site.pages['/feed'] = '<html>';
  expect(await run('source', 'poll', 'feed')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('web page'),
  });
  expect((await run('status')).stdout).toContain('The source feed has been failing');
  expect((await run('doctor')).stdout).toMatch(/warning +source feed/);
  const operator = await bridge.account(['*:read'], { operator: true });
  expect((await operator.get('/metrics')).text).toContain('bridge_source_up{source="feed"} 0');

  site.pages['/feed'] = 'host-0.example.com';
  expect((await run('source', 'poll', 'feed')).code).toBe(3);
  expect((await run('source', 'approve', 'feed')).stdout).toContain('29 withdrawn');
  expect((await run('explain', 'host-1.example.com')).stdout).toMatch(
    /no longer lists it[\s\S]*Polled from the source feed/,
  );
  expect((await run('source', 'set', 'feed', '--every', '5m', '--json')).json()).toMatchObject({
    everyMs: 300_000,
  });
  expect((await run('source', 'remove', 'feed')).stdout).toContain('revoked 1 object');
});

test('polls that are killed, in a command and in the server, lose and double nothing', async () => {
  const [site, env] = [await startSite(), { BRIDGE_DATA_DIR: scratchFolder() }];
  const all = hosts(20_000);
  site.pages['/feed'] = all.join('\n');
  await runCli(['source', 'add', 'feed', '--url', `${site.url}/feed`, '--format', 'list'], { env });
  const asked = () =>
    new Promise((resolve) => {
      site.pages['/feed'] = (response) => response.end(all.join('\n'), resolve);
    });
  const killAfter = async ({ child, ended }, ms) => {
    setTimeout(() => child.kill('SIGKILL'), ms);
    await ended;
  };
  const reached = asked();
  const first = await spawnServer(['serve'], { env });
  await reached;
  await killAfter(first, 600);
  for (const ms of [100, 400, 700]) {
    const next = asked();
    const command = spawnCli(['source', 'poll', 'feed'], { env });
    await next;
    await killAfter(command, ms);
  }
  const server = await spawnServer(['serve'], { env });
  onTestFinished(() => server.stop());
  expect((await runCli(['source', 'poll', 'feed'], { env })).code).toBe(0);
  const served = await taxiiClient(server.url, first.account).objects('feed', {
    'match[type]': 'indicator',
    'match[version]': 'all',
  });
  expect(served.map(({ name }) => name).sort()).toEqual(all);
});
