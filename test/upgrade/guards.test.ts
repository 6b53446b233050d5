import { expect, test } from 'vitest';
import { MINUTE } from '../../src/clock/duration.js';
import { indicator, marked } from '../push/objects.js';
import { runCli } from '../support/cli.js';
import { openFixture } from './fixture.js';

test("a release's view serves as it did, and status says what guards would take, until they are turned on", async () => {
  const { bridge, clock } = await openFixture('v1');
  const run = (...args) => runCli(args, { env: bridge.env });
  const partner = await bridge.account();
  await run('collection', 'add', 'inbox');
  const endless = { confidence: 90, ...marked('green') };
  await partner.post('inbox', [indicator('microsoft.com', endless), indicator('evil.example', endless)]);
  async function copies() {
    clock.advance(MINUTE);
    await bridge.sync();
    const all = await partner.objects('firewall');
    return ['microsoft.com', 'evil.example'].map((name) =>
      all.find(({ pattern }) => pattern?.includes(name)),
    );
  }
  expect((await copies()).map(({ revoked, valid_until }) => [revoked, valid_until])).toEqual(
    Array(2).fill([undefined, undefined]),
  );
  expect((await run('status')).stdout).toMatch(/firewall has no guards.*\n.*microsoft\[\.\]com/);

  expect((await run('view', 'set', 'firewall', '--guards')).code).toBe(0);
  expect(await copies()).toMatchObject([{ revoked: true }, { valid_until: expect.any(String) }]);
  expect((await run('status')).stdout).not.toContain('has no guards');
});
