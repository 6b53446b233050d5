import { afterAll, beforeAll, expect, test } from 'vitest';
import { ACTIONS, PAGES } from '../../src/console/pages/routes.js';
import { addCollection, setCollection } from '../../src/operations/collections.js';
import { marked, report, revise } from '../push/objects.js';
import { communityScene } from './community.js';
import { indicator, stix } from './rig.js';
import { signedIn } from './visitor.js';

// A member's pages are fetched before and after the bridge gains all that TAXII would refuse it. Nothing may differ:
// no text, no count and no status.

const SHARED = '198.51.100.7';
const SECRETS = ['203.0.113.1', '203.0.113.2', '203.0.113.3', '203.0.113.4', '203.0.113.5', '10.9.9.9'];
const FORMATS = ['csv', 'list', 'bundle'];
const STIX_ID = /[a-z-]+--[\da-f-]{36}/g;

let scene: Awaited<ReturnType<typeof communityScene>>;
let [before, after, control] = [new Map(), new Map(), new Map()];
let requests: Record<string, string[]>;

async function fetchAll(client) {
  const replies = new Map();
  for (const path of Object.values(requests).flat()) {
    const { status, markup } = await client.follow(await client.get(path));
    replies.set(path, `${status} ${markup.replace(/name="once" value="\w+"|bundle--[\w-]+/g, '')}`);
  }
  return replies;
}

beforeAll(async () => {
  scene = await communityScene();
  const { bridge, admin, bob, objects } = scene;
  await addCollection(bridge.context, 'board', { 'default-tlp': 'clear' });
  await addCollection(bridge.context, 'closed', { 'default-tlp': 'clear' });
  await addCollection(bridge.context, 'inbox', { 'default-tlp': 'clear' });
  const member = await bridge.account(['members:read,write', 'closed:read', 'inbox:write', 'alpha:read'], {
    name: 'eve',
    maxTlp: 'green',
  });
  await bridge.withdraw(SECRETS[4], { reason: 'Nightjar' });
  const hide = (address, fields = {}) =>
    indicator(address, { confidence: 99, labels: ['nightjar'], description: 'Nightjar loader', ...fields });

  const amber = marked('amber');
  const [again, own] = [hide(SHARED, amber), hide(SECRETS[0], amber)];
  const actor = stix('threat-actor', { name: 'Nightjar', aliases: ['Lutra'], ...amber });
  const hidden = [
    ...[again, own, actor, hide('198.51.100.0/24', amber)],
    stix('relationship', {
      relationship_type: 'indicates',
      source_ref: objects.values[0].id,
      target_ref: actor.id,
      ...amber,
    }),
    stix('sighting', { sighting_of_ref: objects.values[0].id, ...amber }),
    report([objects.values[0], own], { name: 'Nightjar invoices', ...amber }),
  ];
  const elsewhere = { board: hide(SECRETS[1]), closed: hide(SECRETS[2]), inbox: hide(SECRETS[3]) };
  // A report that the member may read lists what it may not.
  const cover = report([objects.values[0], own, actor], { name: 'Cover', ...marked('green') });
  // It was served once, and is stricter now.
  const tightened = hide('203.0.113.6');
  const withheld = hide(SECRETS[4]);
  await admin.post('members', [cover, tightened, withheld]);
  await admin.post('members', [revise(tightened, amber)]);
  await setCollection(bridge.context, 'closed', { expose: 'false' });
  const others = await bob.post('members', [indicator('x', { pattern: 'nonsense' })]);
  await bridge.sync();

  const query = (path, name, values) =>
    values.map(
      (value) => `${path}${path.includes('?') ? '&' : '?'}${new URLSearchParams({ [name]: value })}`,
    );
  const asFiles = (paths) => paths.flatMap((path) => query(path, 'format', FORMATS));
  const words = [
    'nightjar',
    'Nightjar',
    'loader',
    'lutra',
    own.id,
    tightened.id,
    withheld.id,
    SECRETS[0],
    SECRETS[4],
    SHARED,
  ];
  const places = [
    ...[...hidden, tightened, withheld, cover, objects.values[0], objects.writeUp].map(
      ({ id }) => `/collections/members/objects/${id}`,
    ),
    `/collections/members/objects/${tightened.id}?version=${tightened.modified}`,
    ...Object.entries(elsewhere).map(([alias, { id }]) => `/collections/${alias}/objects/${id}`),
  ];
  const log = [SHARED, ...SECRETS, '198.51.100.99'].join(' ');
  requests = {
    '/': ['/'],
    '/lookup': [
      ...query('/lookup', 'q', [...words, log]),
      '/lookup?as=words',
      '/lookup?type=report',
      '/lookup?as=words&collection=board',
    ],
    '/lookup/download': asFiles(query('/lookup/download', 'q', [log, 'Nightjar'])),
    '/value': query('/value', 'value', [
      SHARED,
      ...SECRETS,
      '203.0.113.6',
      '198.51.100.99',
      'Nightjar',
      'Quiet Otter',
    ]),
    '/download': asFiles([
      '/download',
      '/download?q=nightjar',
      '/download?state=withheld',
      '/download?collection=closed',
    ]),
    '/collections/:collection': [
      ...['members', 'alpha', 'beta', 'firewall', ...Object.keys(elsewhere)].map(
        (alias) => `/collections/${alias}`,
      ),
      ...query('/collections/members', 'q', words),
      ...query('/collections/members', 'state', ['live', 'expired', 'revoked', 'withheld']),
      '/collections/members?confidence=90',
    ],
    '/collections/:collection/objects/:object': places,
    '/collections/:collection/objects/:object/download': places
      .map((path) => path.replace(/(\?|$)/, '/download$1'))
      .flatMap((path) => [path, ...asFiles([path])]),
    '/collections/:collection/objects/:object/edit': [own, hidden.at(-1), cover].map(
      ({ id }) => `/collections/members/objects/${id}/edit`,
    ),
    '/add-report': ['/add-report'],
    '/account': ['/account'],
    '/pushes/:status': [`/pushes/${others.id}`],
    '/result/:result': ['/result/0'],
  };

  const [client, operator] = [await signedIn(bridge.url, member), await signedIn(bridge.url, admin)];
  before = await fetchAll(client);
  await admin.post('members', hidden);
  await scene.hold(SECRETS[5]);
  await setCollection(bridge.context, 'closed', { expose: 'true' });
  for (const [alias, object] of Object.entries(elsewhere)) await admin.post(alias, [object, hide(SHARED)]);
  await setCollection(bridge.context, 'closed', { expose: 'false' });
  await scene.submit('Nightjar', `${SHARED} ${SECRETS[0]}`, { tags: ['tlp:red'] });
  // The same moment is shown, but the service is asked anew.
  await scene.run(2);
  scene.clock.advance(-120_001);
  await bridge.sync();
  [after, control] = [await fetchAll(client), await fetchAll(operator)];
  Object.assign(scene, { member, client, hidden: [...hidden, withheld] });
});

afterAll(() => scene.close());

const routesOf = (table, isMembers) =>
  Object.keys(table).filter((route) => (table[route].role === 'member') === isMembers);

test.each(routesOf(PAGES, true))('%s gives a member nothing that TAXII would refuse it', async (route) => {
  expect(requests[route], 'a new page needs its requests here').toBeDefined();
  const served = JSON.stringify([await scene.member.objects('members'), await scene.member.objects('alpha')]);
  for (const path of requests[route]) {
    const reply = after.get(path);
    expect(reply, path).toBe(before.get(path));
    expect(reply, path).toMatch(/^(200|403|404) /);
    for (const id of reply.match(STIX_ID) ?? []) if (!path.includes(id)) expect(served, path).toContain(id);
    if (!/nightjar/i.test(path)) expect(reply, path).not.toMatch(/nightjar|\bbob\b|Borealis/i);
  }
});

test('the same requests do show it all to an operator', () => {
  const all = [...control.values()].join('');
  for (const { id } of scene.hidden) expect(all).toContain(id);
  expect(control.get(`/value?value=${SHARED}`)).toMatch(/bob \(Borealis Bank\).*Nightjar invoices/s);
  expect(control.get('/collections/alpha')).toContain('Nightjar');
});

test("a draft's notes call nothing known or withdrawn that the member may not know", async () => {
  const form = { collection: 'members', title: 'Draft', text: [SHARED, ...SECRETS].join(' ') };
  const { text } = await scene.client.post('/add-report', form);
  expect([text.match(/Known/g), text.includes('Not served')]).toEqual([['Known'], false]);
  expect((await scene.client.post('/add-report', { ...form, collection: 'board' })).status).toBe(404);
});

test('every other page and action is refused to a member', async () => {
  const filled = (route) =>
    route.replace(':collection', 'members').replace(':account', 'eve').replace(/:\w+/g, '1');
  for (const route of routesOf(PAGES, false))
    expect([route, (await scene.client.get(filled(route))).status]).toEqual([route, 403]);
  for (const route of routesOf(ACTIONS, false))
    expect([route, (await scene.client.post(filled(route))).status]).toEqual([route, 403]);
});

test('an account that is served live indicators only is shown no others', async () => {
  const ended = [
    indicator('192.0.2.10', { valid_until: '2026-01-02T00:00:00.000Z' }),
    indicator('192.0.2.11', { revoked: true }),
  ];
  await scene.admin.post('members', ended);
  const soar = await signedIn(
    scene.bridge.url,
    await scene.bridge.account(['members:read'], { liveOnly: true }),
  );
  for (const { id } of ended) {
    for (const path of ['/collections/members', '/download?format=bundle']) {
      expect((await scene.client.get(path)).markup).toContain(id);
      expect((await soar.get(path)).markup).not.toContain(id);
    }
    expect((await soar.get(`/collections/members/objects/${id}`)).status).toBe(404);
  }
});

test("a member's pages count against its rate limit", async () => {
  const client = await signedIn(
    scene.bridge.url,
    await scene.bridge.account(['members:read'], { rateLimit: 2 }),
  );
  const statuses = [];
  for (let n = 0; n < 3; n++) statuses.push((await client.get('/lookup')).status);
  expect(statuses).toEqual([200, 200, 429]);
});
