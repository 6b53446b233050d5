import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { HOUR } from '../../src/clock/duration.js';
import { findCollection } from '../../src/store/collections.js';
import { appendVersions } from '../../src/store/ledger/append.js';
import { taxiiClient } from '../support/bridge.js';
import { addCollection } from '../support/store.js';
import { auditOf, consoleScene, indicator, stix } from './rig.js';
import { signedIn, type visitor } from './visitor.js';

let rig: Awaited<ReturnType<typeof consoleScene>>;
let admin: ReturnType<typeof visitor>;
/** Reads Alpha alone, up to TLP:GREEN. */
let junior: ReturnType<typeof visitor>;
let partner: ReturnType<typeof taxiiClient>;
const named = async (name, alias = 'alpha') =>
  (await partner.objects(alias)).find((object) => object.name === name);
const secretIn = ({ markup }) => /id="secret"[^>]*>(\w+)/.exec(markup)[1];

beforeAll(async () => {
  rig = await consoleScene({ settings: { 'mass-revocation': 20 } });
  rig.hub.setQuota({ daily: 50_000 });
  rig.hub.score('203.0.113.5', 3);
  await rig.submit('Phishing wave', 'Mail links to http://login.bad-site.example.com/a from 203.0.113.5.', {
    tags: ['tlp:green', 'Überfall'],
  });
  await rig.submit('Nightjar', 'Implant at 203.0.113.99 and 203.0.113.5', { tags: ['tlp:red'] });
  await rig.run();
  partner = await rig.bridge.account(['*:read,write'], { name: 'siem' });
  admin = await signedIn(rig.bridge.url, await rig.operator({ name: 'admin' }));
  junior = await signedIn(
    rig.bridge.url,
    await rig.operator({ name: 'junior', maxTlp: 'green' }, ['alpha:read']),
  );
});
afterAll(() => rig.close());

test('a backfill that the quota holds up shows its progress', async () => {
  const slow = await consoleScene({ settings: { backfill: '7d' } });
  onTestFinished(slow.close);
  for (let n = 1; n <= 12; n++) await slow.submit(`Old ${n}`, `192.0.2.${n}`);
  slow.hub.setQuota({ daily: 40 });
  slow.clock.advance(30 * HOUR);
  await slow.run(1);
  const client = await signedIn(slow.bridge.url, await slow.operator());
  expect((await client.get('/')).text).toMatch(/Alpha Backfill \d+%/);
});

test('the overview gives sizes under the ceiling, and the quota', async () => {
  const { text, markup } = await admin.get('/');
  expect(text).toMatch(/Alpha In sync 4 2 /);
  expect(text).toContain('of 50,000 calls');
  // The source's own enclave serves the scored address too.
  expect(markup).toContain('High (70 to 100): 2 indicators');
  expect((await junior.get('/')).text).toMatch(/Alpha In sync 3 1 /);
});

describe('browsing', () => {
  const search = async (query, client = admin) => (await client.get('/collections/alpha', query)).text;

  test('finds by text, label, defanged value, type and confidence', async () => {
    expect(await search({ q: 'IMPLANT' })).toContain('Nightjar');
    expect(await search({ q: 'IMPLANT' })).not.toContain('Phishing');
    expect(await search({ q: 'überFALL' })).toContain('Phishing wave');
    expect(await search({ q: '203[.]0[.]113[.]99', type: 'indicator' })).toContain('203[.]0[.]113[.]99');
    expect((await search({ confidence: '70' })).match(/203\[\S+/g)).toEqual(['203[.]0[.]113[.]5']);
    for (const q of ['spec_version', '%', "'; --\0"])
      expect(await search({ q })).toContain('Nothing matches');
  });

  test('a report shows its text, indicators, graph, versions and upstream record, all defanged', async () => {
    const { id } = await named('Phishing wave');
    const { text, markup } = await admin.get(`/collections/alpha/objects/${id}`);
    expect(text).toContain('Mail links to hxxp://login[.]bad-site[.]example[.]com/a from 203[.]0[.]113[.]5.');
    expect(text).toMatch(
      /References.*Indicators and other objects.*Versions.*Upstream record.*"reportBody".*STIX.*"object_refs"/,
    );
    expect(markup).not.toMatch(/bad-site\.example|203\.0\.113/);
    const download = await admin.get(`/collections/alpha/objects/${id}/download`);
    expect(JSON.parse(download.markup)).toEqual(await named('Phishing wave'));
    const reads = await auditOf(rig.bridge, { account: 'admin', actions: ['console-read'] });
    expect(reads.slice(-2).map(({ detail }) => [detail.page, detail.objectIds[0]])).toEqual([
      ['object', id],
      ['download', id],
    ]);
  });

  test('nothing above the ceiling or outside the grants shows, by any way in', async () => {
    const [report, value] = [await named('Nightjar'), await named('203.0.113.99')];
    const cover = stix('report', {
      name: 'Cover',
      published: report.published,
      labels: ['tlp:clear'],
      object_refs: [value.id],
    });
    const { key } = await findCollection(rig.bridge.store.read, 'alpha');
    await rig.bridge.store.write((tx) =>
      appendVersions(tx, key, [{ object: cover, tlpRank: 0, owner: 'x' }], rig.clock.now()),
    );
    for (const path of [
      `/collections/alpha/objects/${cover.id}`,
      '/collections/alpha',
      '/explain?value=203.0.113.5',
    ]) {
      expect((await admin.get(path)).text).toMatch(/Nightjar|113\[\.\]99/);
      expect((await junior.get(path)).markup).not.toMatch(/Nightjar|113\S{1,3}99/);
    }
    for (const q of ['203.0.113.99', report.id, 'Implant'])
      expect(await search({ q }, junior)).toContain('Nothing matches');
    for (const path of [`alpha/objects/${report.id}`, `alpha/objects/${report.id}/download`, 'beta'])
      expect((await junior.get(`/collections/${path}`)).status).toBe(404);
    expect((await junior.get('/explain', { value: '203.0.113.99' })).text).toContain(
      'no record of this value',
    );
  });

  test('paging shows each object once, and a search reaches past the first slice', async () => {
    const { key, alias } = await addCollection(rig.bridge.store);
    const objects = Array.from({ length: 2500 }, (_, n) =>
      indicator(`10.0.${n >> 8}.${n & 255}`, { labels: [n % 20 ? 'common' : 'rare'] }),
    );
    await rig.bridge.store.write((tx) =>
      appendVersions(
        tx,
        key,
        objects.map((object) => ({ object, tlpRank: 0, owner: null })),
        rig.clock.now(),
      ),
    );
    const seen = [];
    for (let query = 'q=rare'; query; ) {
      const { markup } = await admin.get(`/collections/${alias}?${query.replaceAll('&#38;', '&')}`);
      seen.push(...(markup.match(/indicator--[\w-]+/g) ?? []));
      query = /rel="next" href="[^?]*\?([^"]*)/.exec(markup)?.[1];
    }
    expect(seen).toEqual(
      objects
        .filter((_, n) => n % 20 === 0)
        .map(({ id }) => id)
        .reverse(),
    );
  });
});

describe('partners', () => {
  test('progress follows the polls, and allows for their filters', async () => {
    const firewall = await rig.bridge.account(['alpha:read'], { name: 'firewall' });
    const polls = async () => {
      await rig.bridge.access.audit.flush();
      return /Polls .*Connection/.exec((await admin.get('/partners/firewall')).text)[0];
    };
    expect(await polls()).toContain('Not polled');
    await firewall.get('/intel/collections/alpha/objects/', { 'match[type]': 'indicator', limit: 1 });
    expect(await polls()).toMatch(/behind match\[type\]=indicator 3 /);
    await firewall.objects('alpha', { 'match[type]': 'indicator' });
    expect(await polls()).toContain('Up to date');
    expect((await admin.get('/partners')).text).toMatch(/firewall alpha: read TLP:RED Up to date/);
  });

  test('a rotation happens once, however often its form is sent, and names the operator in the audit log', async () => {
    const added = await admin.post('/add-partner', {
      name: 'tip',
      ceiling: 'green',
      [`grant:${rig.alpha}`]: 'read',
    });
    const form = { overlap: '0', replaces: added.field('replaces') };
    const rotated = await admin.post('/partners/tip/rotate', form);
    expect((await admin.post('/partners/tip/rotate', form)).status).toBe(409);
    await rig.bridge.access.refresh();
    const statusWith = async (page) =>
      (await taxiiClient(rig.bridge.url, { name: 'tip', secret: secretIn(page) }).get('/taxii2/')).status;
    expect([await statusWith(added), await statusWith(rotated)]).toEqual([401, 200]);
    expect((await admin.get('/partners/tip')).markup).not.toContain(secretIn(rotated));
    expect(
      (await auditOf(rig.bridge, { account: 'tip', actions: ['account-added', 'secret-rotated'] })).map(
        ({ detail }) => detail.by,
      ),
    ).toEqual(['admin', 'admin']);
  });

  test('a mistake keeps the form', async () => {
    const reply = await admin.post('/add-partner', { name: 'SIEM', ceiling: 'amber', 'grant:*': 'read' });
    expect(reply.text).toContain('An account named siem already exists');
    expect(reply.markup).toContain('<option value="amber" selected>');
    expect((await admin.post('/partners/admin/disable')).status).toBe(409);
  });

  test('an operator cannot get a secret that reaches further than their own', async () => {
    const add = async (ceiling, collection, rights) =>
      (await junior.post('/add-partner', { name: 'helper', ceiling, [`grant:${collection}`]: rights }))
        .status;
    expect(await add('amber', rig.alpha, 'read')).toBe(403);
    expect(await add('green', rig.beta, 'read')).toBe(403);
    expect(await add('green', '*', 'read')).toBe(403);
    expect(await add('green', rig.alpha, 'read,write')).toBe(403);
    expect(await add('green', rig.alpha, 'read')).toBe(200);
    const replaces = (await admin.get('/partners/siem')).field('replaces');
    expect((await junior.post('/partners/siem/rotate', { overlap: '0', replaces })).status).toBe(403);
    expect((await junior.post('/partners/siem/disable')).status).toBe(403);
  });
});

test('a refused push shows its reason to those cleared for it, and a retry delivers it', async () => {
  await rig.refusedPush(partner, 'From a partner', 'No such titles');
  const { text, markup } = await admin.get('/pushes');
  expect(text).toContain('No such titles');
  const status = /\/console(\/pushes\/[\w-]+)/.exec(markup)[1];
  expect((await admin.get(status)).text).toContain('No such titles');
  for (const path of ['/pushes', status])
    expect((await junior.get(path)).text).not.toContain('No such titles');

  const retry = /\/console(\/failures\/\d+\/retry)/.exec(markup)[1];
  await admin.post(retry);
  await rig.run();
  expect((await rig.analyst.reports(rig.alpha)).map(({ title }) => title)).toContain('From a partner');
  expect((await admin.post(retry)).status).toBe(404);
  expect(await auditOf(rig.bridge, { actions: ['push-retried'] })).toMatchObject([
    { account: 'admin', collectionId: rig.alpha },
  ]);
});

test('a withdrawal revokes a defanged value, and its list is for those cleared for everything', async () => {
  expect((await admin.post('/revocations/withdraw', { value: '203.0.113.0/244', reason: 'x' })).status).toBe(
    400,
  );
  expect((await admin.post('/revocations/withdraw', { value: '203.0.113.99' })).status).toBe(400);
  await admin.post('/revocations/withdraw', { value: '203[.]0[.]113[.]99', reason: 'Our own gateway' });
  await rig.bridge.duties.publish.run();
  expect((await named('203.0.113.99')).revoked).toBe(true);
  const list = await admin.get('/revocations');
  expect(list.text).toContain('203[.]0[.]113[.]99 Our own gateway');
  expect((await junior.get('/revocations')).text).not.toContain('gateway');
  expect((await junior.get('/explain', { value: '203.0.113.99' })).text).toContain('no record of this value');
  expect((await junior.post('/revocations/restore', { key: list.field('key') })).status).toBe(403);
  await admin.post('/revocations/restore', { key: list.field('key') });
  expect(await auditOf(rig.bridge, { actions: ['withdraw', 'restore'] })).toMatchObject([
    { account: 'admin', detail: { value: '203.0.113.99', reason: 'Our own gateway' } },
    { account: 'admin', detail: { value: '203.0.113.99' } },
  ]);
});

test('an approval covers no more than the operator was shown', async () => {
  await rig.holdRevocation();
  expect((await admin.get('/revocations')).text).toContain('20 of 20 objects');
  expect((await admin.post('/revocations/approve', { collection: rig.beta, objects: 19 })).status).toBe(409);
  expect((await junior.post('/revocations/approve', { collection: rig.beta, objects: 20 })).status).toBe(404);
  await rig.bridge.duties.publish.run();
  expect((await named('192.0.2.1', 'beta')).revoked).toBeUndefined();
  await admin.post('/revocations/approve', { collection: rig.beta, objects: 20 });
  await rig.bridge.duties.publish.run();
  expect((await named('192.0.2.1', 'beta')).revoked).toBe(true);
});

test('a quiet feed is in sync, while an outage or a dead engine shows on every page', async () => {
  await rig.run(1, HOUR);
  expect((await admin.get('/')).markup).not.toContain('class="banner error">');
  rig.proxy.inject('server-error', { times: Number.POSITIVE_INFINITY });
  await rig.run(2, HOUR);
  for (const path of ['/', '/collections/alpha', '/partners'])
    expect((await admin.get(path)).text).toContain('Pollers get what was known 2h ago');
  expect((await admin.get('/')).text).toMatch(/No data: last synced 2h ago.*Alpha Stale for 2h/);
  rig.clock.advance(HOUR);
  expect((await admin.get('/pushes')).text).toContain('No server has synced for 1h');
});

test("pushes to other collections do not crowd out an operator's own", async () => {
  const own = await consoleScene();
  onTestFinished(own.close);
  await own.run();
  const { alias } = await addCollection(own.bridge.store);
  const quiet = await own.bridge.account(['alpha:write'], { name: 'quiet-partner' });
  const busy = await own.bridge.account([`${alias}:write`], { name: 'busy-partner' });
  await quiet.post('alpha', [stix('campaign', { name: 'Once' })]);
  own.clock.advance(HOUR);
  for (let n = 0; n < 50; n++) await busy.post(alias, [stix('campaign', { name: `Again ${n}` })]);
  const narrow = await signedIn(own.bridge.url, await own.operator({}, ['alpha:read']));
  const { text } = await narrow.get('/pushes');
  expect([text.includes('quiet-partner'), text.includes('busy-partner')]).toEqual([true, false]);
});
