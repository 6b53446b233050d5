import { expect, onTestFinished, test } from 'vitest';
import { HOUR } from '../../src/clock/duration.js';
import { revise } from '../push/objects.js';
import { taxiiClient } from '../support/bridge.js';
import { runCli, spawnServer } from '../support/cli.js';
import { hubUser } from '../support/hub.js';
import { scratchFolder } from '../support/scratch.js';
import { openFixture, replyTo, unpackFixture } from './fixture.js';

const isStatus = ({ path }) => path.startsWith('/intel/status/');

async function expectSameReplies(as, replies) {
  for (const { account, path, ...reply } of replies)
    expect(await replyTo(as(account), path), `${account} asks for ${path}`).toEqual(reply);
}

test('every account gets the bytes, dates and cursors that the release gave', async () => {
  const { as, replies } = await openFixture('v1');
  expect(replies.filter(({ path }) => path.includes('&next=')).length).toBeGreaterThan(20);
  await expectSameReplies(as, replies);
});

test('syncing and reconciling publish nothing anew, and deliver the push that was waiting', async () => {
  const { as, replies, bridge, clock, hub, notes } = await openFixture('v1');
  const waiting = await as('partner').status(notes.undelivered);
  expect(waiting).toMatchObject({ status: 'pending', pending_count: 1 });
  for (let round = 0; round < 6; round++) {
    await bridge.sync();
    await hub.settled();
    clock.advance(3 * HOUR);
  }
  await expectSameReplies(
    as,
    replies.filter((reply) => !isStatus(reply)),
  );
  expect(await as('partner').status(notes.undelivered)).toMatchObject({
    status: 'complete',
    success_count: 1,
  });
  const reports = await hubUser(hub.url, notes.login).reports(notes.community);
  expect(reports.filter(({ values }) => values.includes('undelivered.example.net'))).toHaveLength(1);
});

test('what was stored goes on under its id: a pulled report, a pushed indicator and its copy in a view', async () => {
  const { as, bridge, clock, hub, notes } = await openFixture('v1');
  const find = async (account, collection, text) =>
    (await as(account).objects(collection)).filter((object) => JSON.stringify(object).includes(text));
  const [report] = await find('admin', 'incidents', 'Loader on a mail gateway');
  const [copy] = await find('firewall', 'firewall', 'kept.example.net');

  await hubUser(hub.url, notes.login, hub.settled).edit(notes.edited, { title: 'Loader, contained' });
  await as('partner').post('community', [revise(notes.kept, { revoked: true })]);
  clock.advance(HOUR);
  await bridge.sync();

  expect(await find('admin', 'incidents', 'Loader, contained')).toMatchObject([{ id: report.id }]);
  expect(await find('firewall', 'firewall', 'kept.example.net')).toMatchObject([
    { id: copy.id, revoked: true },
  ]);
});

test('the commands and the server open it, with its accounts, withdrawals and audit log', async () => {
  const dataDir = scratchFolder();
  const { accounts, databaseUrl, replies, settings } = await unpackFixture('v1', dataDir);
  const env = {
    BRIDGE_DATA_DIR: dataDir,
    BRIDGE_DATABASE_URL: databaseUrl,
    BRIDGE_COLLECTIONS: JSON.stringify(settings.collections),
    BRIDGE_VIEWS: JSON.stringify(settings.views),
    BRIDGE_NEVER_PUBLISH: JSON.stringify(settings['never-publish']),
    // The fixture grows older every day.
    BRIDGE_RETENTION: '36500d',
    BRIDGE_AUDIT_RETENTION: '36500d',
  };
  const withdrawn = (await runCli(['withdraw', '--list', '--json'], { env })).json();
  expect(withdrawn.map(({ value }) => value).sort()).toEqual(['203.0.113.12', 'withdrawn.example.net']);
  const audit = await runCli(['audit', 'export', '--action', 'account-added'], { env });
  expect(audit.stdout.trim().split('\n')).toHaveLength(Object.keys(accounts).length);

  const server = await spawnServer(['serve'], { env });
  onTestFinished(() => server.stop());
  expect(server.account).toBeUndefined();
  await expectSameReplies(
    (account) => taxiiClient(server.url, accounts[account]),
    replies.filter(({ path }) => path === '/intel/collections/' || path.endsWith('=all&limit=7')),
  );
});
