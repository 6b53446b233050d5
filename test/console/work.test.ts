import { parse } from 'csv-parse/sync';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { AUDIT_ACTIONS } from '../../src/access/audit-record.js';
import { HOUR, MINUTE } from '../../src/clock/duration.js';
import { COLLECTION_KEYS } from '../../src/config/settings/collections.js';
import { SOURCE_KEYS } from '../../src/config/settings/sources.js';
import { VIEW_KEYS } from '../../src/config/settings/views.js';
import { hasSentence } from '../../src/console/pages/oversight/activity-words.js';
import { COLLECTION_CONTROLS } from '../../src/console/pages/setup/collections.js';
import { SOURCE_CONTROLS } from '../../src/console/pages/setup/sources.js';
import { viewControls } from '../../src/console/pages/setup/views.js';
import { addAccount, changeAccount, rotateSecret } from '../../src/operations/accounts.js';
import { addCollection } from '../../src/operations/collections.js';
import { listReview } from '../../src/operations/review/queue.js';
import { searchObjects } from '../../src/operations/search/search.js';
import { findAccount } from '../../src/store/accounts/accounts.js';
import { findCollection } from '../../src/store/collections.js';
import { markCollectionDirty } from '../../src/store/publications/dirty.js';
import { marked } from '../push/objects.js';
import { startBridge, taxiiClient } from '../support/bridge.js';
import { startSite } from '../support/site.js';
import { communityScene } from './community.js';
import { auditOf, indicator, stix } from './rig.js';
import { signedIn, visitor } from './visitor.js';

let scene: Awaited<ReturnType<typeof communityScene>>;
let [admin, rita, ana]: ReturnType<typeof visitor>[] = [];

beforeAll(async () => {
  scene = await communityScene();
  [admin, rita, ana] = await Promise.all(
    ['admin', 'rita', 'ana'].map((name) => signedIn(scene.bridge.url, scene[name])),
  );
});
afterAll(() => scene.close());

const secretIn = ({ markup }) => /id="secret"[^>]*>(\w+)/.exec(markup)?.[1];
const stored = (name) => findAccount(scene.bridge.store.read, name);
const asAccount = async (name) => ({ ...scene.bridge.context, operator: await stored(name) });
const patterns = async (alias) =>
  (await scene.admin.objects(alias))
    .flatMap(({ pattern, revoked }) => (revoked ? [] : (pattern ?? [])))
    .join();

describe('a form', () => {
  test('that is sent twice at once, even to two replicas, is acted on once, and both show the secret', async () => {
    const replica = await startBridge({ clock: scene.clock, settings: { 'data-dir': scene.bridge.dataDir } });
    onTestFinished(replica.close);
    const own = await signedIn(scene.bridge.url, await scene.operator({ name: 'only' }));
    const page = await own.get('/partners/only');
    const clients = [own, own, visitor(replica.url, own.cookie)];
    const replies = await Promise.all(
      clients.map((client) => client.submit(page, '/partners/only/rotate', { overlap: '0' })),
    );

    const [secret, ...others] = replies.map(secretIn);
    expect(others).toEqual([secret, secret]);
    expect(await auditOf(scene.bridge, { account: 'only', actions: ['secret-rotated'] })).toHaveLength(1);
    expect([
      await own.isSignedIn(),
      (await visitor(scene.bridge.url).signIn({ name: 'only', secret })).status,
    ]).toEqual([true, 303]);
  });

  test('shows its secret again to that browser alone, for a while, and the database never has it', async () => {
    const sent = await ana.send(await ana.get('/account'), '/account/token');
    const token = secretIn(await ana.follow(sent));
    expect((await taxiiClient(scene.bridge.url).get(`/t/${token}/lists/firewall/ip.txt`)).text).toContain(
      '198.51.100.7',
    );
    expect((await ana.follow(sent)).text).toContain(`/t/${token}/lists/firewall/ip.txt`);
    expect(
      JSON.stringify(await scene.bridge.store.read.selectFrom('console_receipts').selectAll().execute()),
    ).not.toContain(token);
    expect(secretIn(await (await signedIn(scene.bridge.url, scene.ana)).follow(sent))).toBeUndefined();
    scene.clock.advance(15 * MINUTE);
    expect(secretIn(await ana.follow(sent))).toBeUndefined();
  });

  test('says what it did once, and a link cannot make a page say it', async () => {
    const sent = await admin.send(await admin.get('/partners/bob'), '/partners/bob/disable');
    expect((await admin.follow(sent)).text).toContain('The account is disabled.');
    await changeAccount(scene.bridge.context, 'bob', { disabled: false });
    for (const page of [await admin.follow(sent), await admin.get('/partners/bob?done=disabled')])
      expect(page.text).not.toContain('is disabled');
  });

  test('that was refused keeps what was typed, and can be sent again', async () => {
    const [page, typed] = [
      await admin.get('/add-partner'),
      { name: 'bob', ceiling: 'clear', organisation: 'Typed Ltd', 'grant:*': 'read' },
    ];
    const refused = await admin.submit(page, '/add-partner', typed);
    expect([refused.status, refused.field('organisation')]).toEqual([409, 'Typed Ltd']);
    expect(secretIn(await admin.submit(refused, '/add-partner', { ...typed, name: 'bob-2' }))).toBeDefined();
  });

  test('that comes after its session has ended waits for the next, and only for that account', async () => {
    const account = await scene.operator({ name: 'late' });
    const client = await signedIn(scene.bridge.url, account);
    const page = await client.get('/add-collection');
    const { secret } = await rotateSecret(scene.bridge.context, 'late', 0);
    const door = await client.submit(page, '/add-collection', {
      alias: 'kept',
      description: 'Much <typed> "text"',
    });
    expect(door.text).toContain('Your session has ended');
    expect(await findCollection(scene.bridge.store.read, 'kept')).toBeUndefined();

    const [next, other] = [door.field('next'), visitor(scene.bridge.url, client.cookie)];
    expect((await other.follow(await other.signIn(scene.admin, { next }))).status).toBe(404);
    await client.submit(
      await client.follow(await client.signIn({ name: 'late', secret }, { next })),
      '/add-collection',
    );
    expect(await findCollection(scene.bridge.store.read, 'kept')).toMatchObject({
      description: 'Much <typed> "text"',
    });
  });

  test('has a control for every key of a collection, a view and a source', () => {
    const names = (controls) => controls.map(({ name }) => name).sort();
    expect(names(COLLECTION_CONTROLS)).toEqual(Object.keys(COLLECTION_KEYS).sort());
    const files = ['secret-file', 'client-cert', 'client-key', 'ca'];
    expect([...names(SOURCE_CONTROLS), ...files].sort()).toEqual(Object.keys(SOURCE_KEYS).sort());
    expect(names(viewControls([]))).toEqual(Object.keys(VIEW_KEYS).sort());
  });
});

describe('looking up', () => {
  const found = async (q) => (await ana.follow(await ana.post('/lookup', { q }))).text;

  test.each([
    'Invoices from pay[.]example[.]net',
    'invoices from pay.example.net',
    'loader MAIL',
    '"the loader calls" https://pay.example.net/invoice',
  ])('%s finds a report whose text is defanged', async (q) =>
    expect(await found(q)).toMatch(/1 object .*Invoices from pay/),
  );

  test('words in quotes are a phrase, and aliases and external ids are searched', async () => {
    expect(await found('"loader mail"')).toContain('Nothing matches');
    for (const q of ['lutra', 'G9001', scene.objects.actor.id])
      expect(await found(q)).toMatch(/Quiet Otter Members/);
  });

  test('a value leads to its page, and a log of thousands to a table and its files', async () => {
    expect(await found('198[.]51[.]100[.]7')).toMatch(
      /To be blocked.*A partner.*Reported in Invoices.*Quiet Otter Linked.*Firewall ip.txt/,
    );
    const log = Array.from(
      { length: 3000 },
      (_, n) => `Dec 29 10:00:${n % 60} gw kernel: DROP SRC=100.0.${n >> 8}.${n & 255} DPT=443`,
    );
    const sent = await ana.post('/lookup', { q: [...log, '{"dst":"198.51.100.8","port":443}'].join('\r\n') });
    expect((await ana.follow(sent)).text).toMatch(
      /3,001 values: 1 known, 1 to be blocked .* Actions 198\[\.\]51/,
    );
    const file = async (format) =>
      (await ana.get(`${sent.location.replace('/console/lookup', '/lookup/download')}&format=${format}`))
        .markup;
    expect(await file('list')).toBe('198.51.100.8\n');
    expect(parse(await file('csv'), { columns: true })).toHaveLength(3001);
    expect(JSON.parse(await file('bundle')).objects).toContainEqual(scene.objects.values[1]);
  });

  test.each([
    'IP 198.51.100.7.51234 > 192.0.2.31.443: Flags [S]',
    '%ASA-4-106023: Deny tcp src outside:198.51.100.7/1234 dst inside:10.0.0.9/80',
    'client 198.51.100.7#5353: query: x.example.org IN A',
    'deny \x1b[31m198.51.100.7\x1b[0m to 192.0.2.9',
    'flow 192.0.2.9:80->198.51.100.7:443 closed',
  ])('both values are found in the log line %s', async (line) =>
    expect(await found(line)).toContain('2 values: 1 known'),
  );

  test('a search that is cut short at every step still gives each match once', async () => {
    const collections = [
      await addCollection(scene.bridge.context, 'one', {}),
      await addCollection(scene.bridge.context, 'two', {}),
    ];
    const wanted = [];
    for (let n = 0; n < 6; n++) {
      const some = Array.from({ length: 12 }, (_, k) =>
        stix(k % 3 ? 'campaign' : 'infrastructure', { name: k % 4 ? 'Needle' : 'Hay' }),
      );
      await scene.admin.post(collections[n % 2].alias, some);
      wanted.push(...some.filter(({ name }) => name === 'Needle').map(({ id }) => id));
    }
    for (const text of ['needle', 'needl']) {
      const ids = [];
      let from: unknown;
      do {
        const page = await searchObjects(
          scene.bridge.context,
          { collections, text },
          { from, size: 25, isLate: () => true },
        );
        ids.push(...page.found.map(({ version }) => version.id));
        from = page.next;
      } while (from);
      expect(ids.sort()).toEqual(wanted.sort());
    }
  });

  test('a plain list leaves out what is not to be blocked, CSV says why, and "live" leaves out the expired', async () => {
    const labels = ['mixed'];
    const expired = indicator('192.0.2.2', {
      labels,
      name: '=cmd()',
      valid_until: '2026-01-02T00:00:00.000Z',
    });
    await scene.admin.post('one', [
      indicator('192.0.2.1', { labels }),
      expired,
      indicator('8.8.8.8', { labels }),
      indicator('192.0.2.1', { labels }),
    ]);
    const file = async (query) =>
      (await admin.get('/download', { collection: 'one', q: 'mixed', ...query })).markup;
    expect(await file({ format: 'list' })).toBe('192.0.2.1\n');
    const rows = parse(await file({ format: 'csv' }), { columns: true });
    expect(rows.map(({ value, status, name }) => `${value} ${status} ${name}`).sort()).toEqual([
      '192.0.2.1 active ',
      "192.0.2.2 expired '=cmd()",
      '8.8.8.8 guarded ',
    ]);
    expect(await file({ format: 'bundle', state: 'live' })).not.toContain(expired.id);
    expect(JSON.parse(await file({ format: 'bundle', state: 'expired' })).objects).toEqual([expired]);
    expect((await admin.get('/download', { format: 'list', confidence: '7o' })).status).toBe(400);
  });

  test('a report downloads with its members, and an indicator shows what refers to it', async () => {
    const { writeUp, values, actor, link } = scene.objects;
    const { markup } = await ana.get(`/collections/members/objects/${writeUp.id}/download?format=bundle`);
    expect(JSON.parse(markup).objects).toEqual(expect.arrayContaining([writeUp, ...values, actor, link]));
    expect((await ana.get(`/collections/members/objects/${values[0].id}`)).text).toMatch(
      /Referred to by.*Invoices.*\]7 indicates Quiet Otter/,
    );
  });

  test('a sighting counts once for a double click, and names nobody', async () => {
    const page = await ana.get('/value?value=198.51.100.7');
    await Promise.all([1, 2].map(() => ana.submit(page, '/value/feedback', { verdict: 'seen' })));
    expect((await rita.get('/value?value=198.51.100.7')).text).toMatch(
      /Seen 1 time by 1 organisation(?!.*\bana\b).*bob \(Borealis Bank\)/,
    );
  });
});

describe('a reviewer', () => {
  test('decides in bulk, after being told how much, and a plain reader of everything decides nothing', async () => {
    const { id } = await scene.hold('10.0.0.1');
    await scene.hold('10.0.0.2');
    await scene.admin.post('members', [indicator('192.0.2.30')]);
    await scene.callHarmless('192.0.2.30');
    await scene.bridge.account(['*:read'], { name: 'reader' });
    expect(await listReview(await asAccount('reader'))).toEqual([]);
    const [first, ...rest] = (await listReview(await asAccount('rita'))).map((item) => item.id);

    const rejecting = await rita.submit(await rita.get('/review'), '/review/decide', {
      id: first,
      decision: 'reject',
    });
    expect(rejecting.text).toContain('drops 1 object for good');
    await rita.submit(rejecting, '/review/decide', { reason: 'Private' });
    expect(JSON.stringify(await scene.bob.status(id))).toContain('Private');

    const approving = await rita.submit(await rita.get('/review'), '/review/decide', {
      id: rest,
      decision: 'approve',
    });
    expect(approving.text).toMatch(/Approve 1 object and 1 false positive\?.*takes 1 object/);
    expect(await patterns('members')).toContain('192.0.2.30');
    expect((await rita.submit(approving, '/review/decide')).text).toMatch(
      /Approved 1 object.*Withdrew 1 value.*Nothing waits/,
    );
    expect(await patterns('members')).toMatch(/^(?!.*192.0.2.30).*10.0.0.2/);
  });

  test('withdraws only what it manages, and takes back only its own', async () => {
    await scene.admin.post(
      'members',
      ['192.0.2.40', '192.0.2.41']
        .map((address) => indicator(address))
        .concat(indicator('192.0.2.42', marked('red'))),
    );
    await scene.admin.post('one', [indicator('192.0.2.41')]);
    const withdraw = async (value) => {
      const asked = await rita.submit(await rita.get('/revocations'), '/revocations/withdraw', {
        value,
        reason: 'Ours',
      });
      expect(asked.text).toContain('takes');
      return rita.submit(asked, '/revocations/withdraw');
    };
    for (const value of ['192.0.2.41', '192.0.2.42', '192.0.2.99', '192.0.2.0/24'])
      expect([value, (await withdraw(value)).status]).toEqual([value, 403]);
    await scene.callHarmless('192.0.2.41');
    expect(await listReview(await asAccount('rita'))).toEqual([]);

    await scene.bridge.withdraw('192.0.2.50', { reason: "Another's" });
    const list = await withdraw('192.0.2.40');
    expect(list.text).toMatch(/^(?!.*Another).*\]40 Ours Not sent: exact/);
    expect((await rita.post('/revocations/restore', { key: btoa('192.0.2.50') })).status).toBe(403);
    await rita.submit(list, '/revocations/restore', { key: btoa('192.0.2.40') });
    await scene.run(1);
    expect(await patterns('members')).toContain('192.0.2.40');
  });

  test('with every grant is still no operator to the operations', async () => {
    await scene.bridge.account(['*:read,write,manage'], { name: 'mighty' });
    const context = await asAccount('mighty');
    for (const deed of [
      addAccount(context, { name: 'x' }),
      rotateSecret(context, 'ana', 0),
      changeAccount(context, 'mighty', { operator: true }),
      addCollection(context, 'x', {}),
    ])
      await expect(deed).rejects.toThrow('is for operators');
  });
});

describe('an operator', () => {
  test('edits an account in place without undoing what another changed meanwhile, and Activity says who did what', async () => {
    const page = await admin.get('/partners/bob-2');
    await changeAccount(scene.bridge.context, 'bob-2', { maxTlp: 'green', trusted: true });
    await admin.submit(page, '/partners/bob-2', {
      ceiling: 'clear',
      organisation: 'acme',
      'grant:*': '',
      [`grant:${scene.alpha}`]: 'read',
    });
    expect(await stored('bob-2')).toMatchObject({
      maxTlp: 'green',
      trusted: true,
      organisation: 'Acme',
      grants: [{ collection: scene.alpha }],
    });
    expect((await admin.get('/activity', { account: 'ADMIN', topic: 'accounts' })).text).toContain(
      'admin changed the account bob-2: grants from *:read to alpha:read; organisation from Typed Ltd to Acme',
    );
    expect((await admin.get('/activity', { account: 'admin', until: '2020-01-01' })).text).toContain(
      'Nothing matches',
    );
    expect(AUDIT_ACTIONS.filter((action) => !hasSentence(action))).toEqual([]);
    const junior = await signedIn(
      scene.bridge.url,
      await scene.operator({ maxTlp: 'green' }, ['alpha:read']),
    );
    expect((await admin.get('/activity')).text).toContain("Another's");
    expect((await junior.get('/activity', { topic: 'all' })).text).not.toMatch(
      /Another's|Private|members\b[^:]/,
    );
  });

  test('cannot lock themselves out, and is told what a purge takes', async () => {
    expect((await admin.submit(await admin.get('/partners/admin'), '/partners/admin')).text).toContain(
      'lock you out',
    );
    expect((await admin.post('/partners/admin/remove', { confirmed: 'yes' })).status).toBe(409);
    await (await scene.bridge.account(['two:write'], { name: 'leaver' })).post('two', [
      indicator('192.0.2.60'),
      indicator('192.0.2.61'),
    ]);
    const asked = await admin.submit(await admin.get('/partners/leaver'), '/partners/leaver/remove', {
      purge: 'yes',
    });
    expect([asked.text.includes('2 objects (2 in two)'), (await stored('leaver')).name]).toEqual([
      true,
      'leaver',
    ]);
    expect((await admin.submit(asked, '/partners/leaver/remove')).text).toContain('took out 2 objects');
    expect(await patterns('two')).toBe('');
  });

  test("is shown a view's count before saving, and it is what the view then holds", async () => {
    await scene.admin.post(
      'two',
      [90, 90, 50, 10]
        .map((confidence, n) => indicator(`192.0.2.${70 + n}`, { confidence }))
        .concat(indicator('192.0.2.70', { confidence: 95 }), indicator('1.1.1.1', { confidence: 99 })),
    );
    const page = await admin.get('/add-view');
    const typed = { alias: 'sure', from: 'two', 'min-confidence': '50', guards: 'yes' };
    expect(
      (await admin.get('/add-view/count', { ...Object.fromEntries(page.form('/add-view')), ...typed }))
        .markup,
    ).toContain('3 indicators');
    expect((await admin.submit(page, '/add-view', { ...typed, 'min-confidence': '500' })).text).toContain(
      '“min confidence”: "500" is not',
    );
    await admin.submit(page, '/add-view', typed);
    await scene.run(1);
    expect((await patterns('sure')).split(',')).toHaveLength(3);

    const asked = await admin.submit(await admin.get('/views/sure'), '/views/sure', {
      ...typed,
      'min-confidence': '80',
    });
    expect(asked.text).toMatch(/hold 2 indicators .* revoke 1 that/);
    await admin.submit(asked, '/views/sure');
    await scene.run(1);
    expect((await patterns('sure')).split(',')).toHaveLength(2);
    await admin.submit(
      await admin.submit(await admin.get('/views/sure'), '/views/sure/remove'),
      '/views/sure/remove',
    );
    expect((await scene.admin.get('/intel/collections/sure/')).status).toBe(404);
  });

  test('is shown whom a new default marking lets in', async () => {
    await addCollection(scene.bridge.context, 'quiet', {});
    await scene.admin.post('quiet', [indicator('192.0.2.80')]);
    const path = '/collections/quiet/settings';
    const asked = await admin.submit(await admin.get(path), path, { 'default-tlp': 'green', expose: 'yes' });
    expect(asked.text).toMatch(/TLP:CLEAR 0 TLP:GREEN 1 \(now 0\)/);
    await admin.submit(asked, path);
    expect((await findCollection(scene.bridge.store.read, 'quiet')).settings.defaultTlp).toBe('green');
  });

  test('adds a source after seeing what it holds, watches it fail and shrink, and removes it', async () => {
    const site = await startSite();
    const listing = (count) => Array.from({ length: count }, (_, n) => `203.0.113.${100 + n}\n`).join('');
    site.pages['/ips'] = listing(120);
    const [blank, typed] = [
      await admin.get('/add-source'),
      { name: 'feed', url: `${site.url}/ips`, format: 'list' },
    ];
    expect((await admin.submit(blank, '/add-source', { ...typed, 'secret-env': 'HOME' })).status).toBe(403);
    const asked = await admin.submit(blank, '/add-source', typed);
    expect(asked.text).toMatch(/Read 120 /);
    const page = await admin.submit(asked, '/add-source');
    const poll = async () => admin.submit(await admin.get('/sources/feed'), '/sources/feed/poll');
    expect((await poll()).text).toMatch(/It was polled.*Healthy Indicators 120/);
    expect((await admin.submit(page, '/sources/feed', { every: '2h' })).text).toContain(
      'The source is saved',
    );

    expect((await admin.get('/add-report')).markup).not.toContain('<option value="feed"');

    site.pages['/ips'] = undefined;
    expect((await poll()).text).toMatch(/^(?!.*It was polled).*Failing.*404/);
    site.pages['/ips'] = listing(10);
    const held = await poll();
    expect(held.text).toContain('Revoke 110 objects');
    expect((await admin.submit(held, '/sources/feed/approve')).text).toContain('Indicators 10');
    const removing = await admin.submit(page, '/sources/feed/remove');
    expect(removing.text).toContain('10 indicators');
    await admin.submit(removing, '/sources/feed/remove');
    expect(await patterns('feed')).toBe('');
  });

  test("loads a warninglist after seeing what it hits, and never from the server's files", async () => {
    const file = btoa(JSON.stringify({ name: 'Ours', type: 'cidr', list: ['192.0.2.80/32'] }));
    const asked = await admin.submit(await admin.get('/warninglists'), '/warninglists', {
      file,
      'file-name': 'list.json',
      action: 'guard',
    });
    expect(asked.text).toContain('would guard 1 value');
    const list = await admin.submit(asked, '/warninglists');
    expect((await admin.get('/value?value=192.0.2.80')).text).toContain('Guarded');
    expect((await admin.submit(list, '/warninglists/remove')).text).toContain('hits 1 value');
    expect(
      (await admin.post('/warninglists', { url: scene.bridge.dataDir, action: 'guard' })).text,
    ).toContain('Give a URL');
  });
});

describe('the truth about', () => {
  test('pushes: those turned away and those that partly failed stay in sight, with what they were', async () => {
    const path = '/intel/collections/members/objects/';
    await scene.ana.call('POST', path, { body: '{"objects": [' });
    await scene.ana.call('POST', path, { body: '{}', headers: { 'content-type': 'text/plain' } });
    await scene.ana.call('POST', path.replace('members', 'firewall'), { body: {} });
    const pattern = "[domain-name:value = 'unclosed]";
    const { id } = await scene.ana.post('members', [
      indicator('192.0.2.90'),
      indicator('', { pattern }),
      indicator('', { pattern: 'secret[', ...marked('red') }),
    ]);
    for (let n = 0; n < 50; n++) {
      scene.clock.advance(1);
      await scene.ana.post('members', [scene.objects.actor]);
    }
    await scene.bridge.access.audit.flush();
    const amber = await signedIn(scene.bridge.url, await scene.operator({ maxTlp: 'amber' }, ['*:read']));
    for (const { text, markup } of [await amber.get('/pushes'), await ana.get('/account')]) {
      for (const status of ['400', '403', '415']) expect(text).toContain(` ${status} `);
      expect(markup).toContain(`/pushes/${id}`);
    }
    const { text } = await amber.get(`/pushes/${id}`);
    expect([text.includes('From ana'), text.includes(pattern), text.includes('secret[')]).toEqual([
      true,
      true,
      false,
    ]);
    expect((await ana.get(`/pushes/${id}`)).text).toContain('secret[');
    await scene.refusedPush(scene.admin, 'Weekly digest', 'Too long');
    expect((await admin.get('/pushes')).text).toMatch(/admin alpha Weekly digest .*Too long/);
  });

  test('a collection that is loading or above the ceiling, and a partner who is served nothing', async () => {
    await scene.submit('Restricted', '203.0.113.77', { enclave: scene.beta, tags: ['tlp:amber'] });
    await scene.run(2, HOUR / 4);
    const green = await signedIn(scene.bridge.url, await scene.operator({ maxTlp: 'green' }, ['*:read']));
    expect((await green.get('/')).text).toMatch(/Beta In sync Above your ceiling 0 .*Members Local/);
    await (await scene.bridge.account(['beta:read'], { name: 'blind', maxTlp: 'green' })).objects('beta');
    await scene.bridge.access.audit.flush();
    for (const path of ['/partners', '/partners/blind'])
      expect((await admin.get(path)).text).toContain('Its ceiling hides everything');
    const { key } = await findCollection(scene.bridge.store.read, 'beta');
    await scene.bridge.store.write((tx) => markCollectionDirty(tx, key));
    expect((await admin.get('/')).text).toContain('Beta Loading');
  });
});
