import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { FULL_CLEARANCE } from '../../src/access/clearance.js';
import { DAY, MINUTE } from '../../src/clock/duration.js';
import { changeAccount } from '../../src/operations/accounts.js';
import { explain } from '../../src/operations/explain/explain.js';
import { changeSuppressions } from '../../src/store/suppressions/changes.js';
import { runCli } from '../support/cli.js';
import { scratchFolder } from '../support/scratch.js';
import { consoleScene, indicator } from './rig.js';

const [HIGH, LOW, BENIGN, LISTED, EDITED, AMBER] = [1, 2, 3, 4, 5, 6].map((n) => `203.0.113.${n}`);
let rig: Awaited<ReturnType<typeof consoleScene>>;

beforeAll(async () => {
  const views = { blocking: { from: '*', 'min-confidence': 80 } };
  rig = await consoleScene({ settings: { views, 'never-publish': ['10.0.0.0/8'] } });
  rig.hub.score(HIGH, 3, { source: 'Vendor' });
  rig.hub.score(LOW, 1);
  rig.hub.score(BENIGN, 0);
  const body = `${HIGH} ${LOW} ${BENIGN} ${LISTED} http://bad-site.example.com/login CVE-2021-44228`;
  const id = await rig.submit('Wave', `${body} ${EDITED}`);
  await rig.submit('Quiet', AMBER, { tags: ['tlp:amber'] });
  await rig.run();
  await rig.analyst.edit(id, { body });
  await rig.analyst.whitelist(LISTED);
  await rig.run(3, 5 * MINUTE);
});
afterAll(() => rig.close());

async function ask(text, name = undefined, { clearance = FULL_CLEARANCE, later = 0 } = {}) {
  await rig.bridge.access.audit.flush();
  const context = {
    ...rig.bridge.context,
    operator: clearance,
    clock: { now: () => rig.clock.now() + later },
  };
  const answer = await explain(context, text, name);
  const of = (alias) => answer.findings.find(({ collection }) => collection.alias === alias);
  return { ...answer, alpha: of('alpha'), view: of('blocking') };
}

test('a served value has its reports, scores, confidence, marking and expiry', async () => {
  const { ok, alpha } = await ask(HIGH);
  expect(ok).toBe(true);
  expect(alpha).toMatchObject({
    state: 'served',
    tlp: 'green',
    reports: [{ title: 'Wave' }],
    scores: [{ source: 'Vendor', severityLevel: 3, used: true }],
    object: { confidence: 85, validUntil: expect.stringMatching(/^20/) },
  });
  const later = await ask(HIGH, undefined, {
    later: Date.parse(alpha.object.validUntil) - rig.clock.now() + DAY,
  });
  expect([later.ok, later.alpha.state]).toEqual([false, 'expired']);
});

test.each([' 203[.]0[.]113[.]1\r\n', 'hxxp://BAD-SITE[.]example[.]com/login', 'cve-2021-44228'])(
  '%j is found',
  async (text) => {
    expect((await ask(text)).alpha.state).toBe('served');
  },
);

test.each([
  [BENIGN, /^Withheld in Alpha.*benign/],
  [LISTED, /^Revoked in Alpha.*whitelist/],
  [EDITED, /^Revoked in Alpha.*edited/],
  ['10.1.2.3', /^Not served.*never-publish/],
  ['198.51.100.77', /no record/],
])('%s is not served, and it says why', async (text, summary) => {
  expect(await ask(text)).toMatchObject({ ok: false, summary: expect.stringMatching(summary) });
});

test('an entry far down a long list is found', async () => {
  const entry = (key) => ({
    origin: 'safelist',
    list: 'cdn',
    key,
    note: 'CDN',
    added_at: 0,
    missing_since: null,
  });
  const add = Array.from({ length: 2100 }, (_, n) => entry(`host${n}.example.com`));
  await rig.bridge.store.write((tx) => changeSuppressions(tx, { add }));
  expect((await ask('host999.example.com')).block).toEqual({
    origin: 'safelist',
    entry: 'host999.example.com',
    reason: 'CDN',
  });
});

test("a source's scores are shown only to those who may read that source", async () => {
  const scoresFor = async (...aliases) => {
    const grants = aliases.map((collection) => ({ collection, rights: ['read'] }));
    return (await ask(HIGH, undefined, { clearance: { maxTlp: 'red', grants } })).alpha.scores;
  };
  expect(await scoresFor('alpha')).toEqual([]);
  expect(await scoresFor('alpha', 'vendor')).toHaveLength(1);
});

test("a partner's value names the partner", async () => {
  await (await rig.bridge.account(['alpha:write'], { name: 'misp' })).post('alpha', [
    indicator('198.51.100.9'),
  ]);
  expect((await ask('198.51.100.9')).alpha).toMatchObject({
    origin: 'push',
    pushedBy: 'misp',
    state: 'served',
  });
});

test('a view has its own copy or says that it left the value out, but not to one who may not read the source', async () => {
  const firewall = await rig.bridge.account(['blocking:read']);
  const copies = await firewall.objects('blocking', { 'match[type]': 'indicator' });
  const { view } = await ask(HIGH, firewall.name);
  expect(copies.map(({ id }) => id)).toContain(view.object.id);
  expect(view.receipt.state).toBe('fetched');
  expect(await ask(LOW, firewall.name)).toMatchObject({
    ok: false,
    summary: expect.stringContaining('min-confidence is 80, and it has 15'),
  });
  const clearance = { maxTlp: 'red', grants: [{ collection: 'blocking', rights: ['read'] }] };
  expect((await ask(LOW, undefined, { clearance })).findings).toEqual([]);
});

describe("an account's polls", () => {
  const receipt = async (value, { name }) => (await ask(value, name)).alpha.receipt.state;
  const poll = (client, query) => client.get('/intel/collections/alpha/objects/', query);

  test('go from none, to short of the value, to having fetched it', async () => {
    const siem = await rig.bridge.account();
    expect(await receipt(HIGH, siem)).toBe('never-polled');
    await poll(siem, { limit: 1 });
    await siem.get('/intel/collections/alpha/manifest/');
    expect(await receipt(HIGH, siem)).toBe('not-reached');
    expect((await ask(HIGH, siem.name)).ok).toBe(false);
    await siem.objects('alpha');
    expect((await ask(HIGH, siem.name)).ok).toBe(true);
    expect((await ask(LISTED, siem.name)).alpha.receipt.reason).toContain('fetched the revocation');
  });

  test('that began at a later date skipped it', async () => {
    const siem = await rig.bridge.account();
    await poll(siem, { added_after: new Date(rig.clock.now()).toISOString() });
    expect(await receipt(HIGH, siem)).toBe('skipped');
  });

  test('may filter it out', async () => {
    const siem = await rig.bridge.account();
    await poll(siem, { 'match[type]': 'report' });
    expect(await receipt(HIGH, siem)).toBe('filtered');
  });

  test('under a lower ceiling did not get it, even once the ceiling is raised', async () => {
    const siem = await rig.bridge.account(['*:read'], { maxTlp: 'green' });
    await siem.objects('alpha');
    expect(await receipt(AMBER, siem)).toBe('above-ceiling');
    await changeAccount({ ...rig.bridge.context, clock: { now: () => rig.clock.now() + 1 } }, siem.name, {
      maxTlp: 'amber',
    });
    expect([await receipt(AMBER, siem), await receipt(HIGH, siem)]).toEqual(['skipped', 'fetched']);
  });

  test('need a grant and an account that works', async () => {
    expect(await receipt(HIGH, await rig.bridge.account(['beta:read']))).toBe('no-grant');
    expect(await receipt(HIGH, await rig.bridge.account(['*:read'], { disabled: true }))).toBe('inactive');
  });
});

describe.skipIf(process.env.ON_POSTGRES)('the commands', () => {
  const cli = (...args) => runCli([...args, '--data-dir', rig.bridge.dataDir]);

  test('explain exits 0 for yes, 3 for no and 2 for a wrong account', async () => {
    const served = await cli('explain', '203[.]0[.]113[.]1');
    expect(served).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/Score +Vendor: severity level 3/),
    });
    const benign = await cli('explain', BENIGN, '--json');
    expect([benign.code, benign.json().findings[0].state]).toEqual([3, 'withheld']);
    expect(await cli('explain', HIGH, '--account', 'nobody')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('nobody'),
    });
  });

  test('status exits 0 when all is well, and 3 in an outage', async () => {
    const well = await cli('status', '--json');
    expect(well.json()).toMatchObject({ ok: true, sync: { state: 'current' } });
    expect(well.json().collections[0]).toMatchObject({ alias: 'alpha', objects: { report: 2, revoked: 2 } });
    expect(well.code).toBe(0);
    rig.proxy.inject('server-error', { times: Number.POSITIVE_INFINITY });
    await rig.run();
    expect(await cli('status')).toMatchObject({
      code: 3,
      stdout: expect.stringContaining('error: The service has not been readable'),
    });
  });

  test('a mistyped data dir is an error, and is not created', async () => {
    const folder = join(scratchFolder(), 'typo');
    expect((await runCli(['status', '--data-dir', folder])).code).toBe(2);
    expect(existsSync(folder)).toBe(false);
  });
});
