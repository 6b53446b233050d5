import { createHmac } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { DAY, HOUR } from '../../src/clock/duration.js';
import { setCollection } from '../../src/operations/collections.js';
import { approve } from '../../src/operations/review/decide.js';
import { listReview } from '../../src/operations/review/queue.js';
import { domains, marked, revise, stix } from '../push/objects.js';
import { startSite } from '../support/site.js';
import { address, valuesScene } from '../values/rig.js';

const V = '203.0.113.1';
const OPENCTI = 'extension-definition--ea279b3e-5c71-4632-ac08-831c66a786ba';
const sighting = (target, fields = {}) => stix('sighting', { sighting_of_ref: target.id, ...fields });
const openCti = (fields) => ({
  extensions: { [OPENCTI]: { extension_type: 'property-extension', ...fields } },
});

const FALSE_POSITIVES = {
  "MISP's opinion": (target) =>
    stix('opinion', {
      opinion: 'strongly-disagree',
      explanation: 'False positive Sighting',
      object_refs: [target.id],
    }),
  "OpenCTI's sighting": (target) => sighting(target, openCti({ negative: true })),
  "OpenCTI's older sighting": (target) => sighting(target, { x_opencti_negative: true }),
  'a benign indicator': () => address(V, { indicator_types: ['benign'] }),
};

describe.each(['before', 'after'])('%s its target', (order) => {
  test.each(Object.keys(FALSE_POSITIVES))(
    '%s opens a review, and revokes nothing until it is approved',
    async (form) => {
      const scene = await valuesScene();
      const member = await scene.bridge.account();
      const target = address(V);
      const posts = [
        () => member.post('local', [FALSE_POSITIVES[form](target)]),
        () => scene.partner.post('local', [target]),
      ];
      for (const post of order === 'before' ? posts : posts.reverse()) {
        await post();
        await scene.settle();
      }
      expect(await scene.blocked('all')).toEqual([V]);
      expect((await scene.lookUp([V]))[0].feedback).toMatchObject({
        seen: { count: 0 },
        falsePositive: { organisations: 1 },
      });
      const items = await listReview(scene.bridge.context);
      expect(items).toMatchObject([{ kind: 'false-positive', values: [V], accounts: [member.name] }]);

      await approve(scene.bridge.context, { ids: [items[0].id] });
      await scene.settle();
      expect([
        await scene.blocked('all'),
        await scene.blocked('local'),
        await listReview(scene.bridge.context),
      ]).toEqual([[], [], []]);
    },
  );
});

test('sightings count by value and organisation, renew validity, and never say who was hit', async () => {
  const scene = await valuesScene();
  const [siem, tip] = [
    await scene.bridge.account(undefined, { organisation: 'North Bank' }),
    await scene.bridge.account(undefined, { organisation: 'North Bank' }),
  ];
  await scene.partner.post('local', [address(V), address('203.0.113.2')]);
  await scene.settle();
  const copy = (await scene.indicators('all')).find(({ pattern }) => pattern.includes(V));
  scene.clock.advance(Date.parse(copy.valid_until) - scene.clock.now() - 2 * DAY);

  const victim = stix('identity', { name: 'North Bank', identity_class: 'organization' });
  const last_seen = new Date(scene.clock.now()).toISOString();
  const seen = sighting(copy, {
    count: 3,
    last_seen,
    where_sighted_refs: [victim.id],
    description: 'At North Bank',
  });
  for (const version of [seen, seen, revise(seen, { count: 5 })]) await tip.post('local', [version]);
  await tip.post('local', [sighting({ id: address(V).id }, openCti({ sighting_of_value: V }))]);
  expect((await scene.feedback(siem, '203.0.113[.]1', 'seen')).status).toBe(202);
  scene.clock.advance(4 * DAY);
  await scene.settle();

  expect(await scene.blocked('all')).toEqual([V]);
  const results = await scene.lookUp([V]);
  expect(results[0].feedback.seen).toMatchObject({ count: 7, organisations: 1 });
  expect(JSON.stringify([results, await scene.partner.objects('all')])).not.toMatch(/North|partner-/);
});

test('an account renews nothing that it has no grant on, and learns nothing of it', async () => {
  const scene = await valuesScene({ views: { all: { from: 'local' } } });
  const outsider = await scene.bridge.account(['alpha:read,write']);
  await scene.partner.post('local', [address(V)]);
  await scene.settle();
  const before = await scene.indicators('all');
  scene.clock.advance(5 * DAY);
  const replies = [
    await scene.feedback(outsider, V, 'seen'),
    await scene.feedback(outsider, '203.0.113.99', 'seen'),
  ];
  await scene.settle();
  expect(replies.map(({ status }) => status)).toEqual([202, 202]);
  expect(await scene.indicators('all')).toEqual(before);
  expect((await scene.lookUp([V], outsider))[0]).toMatchObject({ found: false, feedback: null });
});

test('totals leave out what its sender marked above the ceiling, then or later', async () => {
  const scene = await valuesScene();
  const green = await scene.bridge.account(undefined, { maxTlp: 'green' });
  const target = address(V, marked('green'));
  const later = sighting(target, { count: 100, ...marked('green') });
  await scene.partner.post('local', [
    target,
    sighting(target),
    sighting(target, { count: 10, ...marked('red') }),
    later,
  ]);
  const seenBy = async (client) => (await scene.lookUp([V], client))[0].feedback.seen.count;
  expect(await seenBy(green)).toBe(101);
  await scene.partner.post('local', [{ ...later, ...marked('red') }]);
  expect([await seenBy(green), await seenBy(scene.partner)]).toEqual([1, 111]);
});

test('a rejected false positive leaves the value, and one that is taken back closes its item', async () => {
  const scene = await valuesScene();
  const target = address(V);
  const opinion = FALSE_POSITIVES["MISP's opinion"](target);
  await scene.partner.post('local', [target, opinion]);
  await scene.partner.post('local', [revise(opinion, { revoked: true })]);
  expect(await listReview(scene.bridge.context)).toEqual([]);

  await scene.feedback(scene.partner, V, 'False Positive', 'Our mail relay');
  const [item] = await listReview(scene.bridge.context);
  expect(item.notes).toEqual(['Our mail relay']);
  await scene.run('review', 'reject', item.id, '--reason', 'It is a command server');
  await scene.settle();
  expect([await scene.blocked('all'), await listReview(scene.bridge.context)]).toEqual([[V], []]);
});

test('the call names what is wrong with it', async () => {
  const scene = await valuesScene();
  for (const [value, verdict, cause] of [
    [V, 'bad', 'verdict'],
    ['203.0.113.999', 'seen', 'not one address'],
    [undefined, 'seen', 'value'],
  ])
    expect(await scene.feedback(scene.partner, value, verdict)).toMatchObject({
      status: 400,
      body: { description: expect.stringContaining(cause) },
    });
});

describe('the webhook', () => {
  async function hooked(settings = {}) {
    const site = await startSite();
    site.pages['/hook'] = 'ok';
    const scene = await valuesScene({
      'webhook-url': `${site.url}/hook`,
      'webhook-secret': 'shared-key',
      ...settings,
    });
    return { ...scene, site, messages: () => site.requests.map(({ body }) => JSON.parse(body)) };
  }

  test('is signed, is tried until it arrives, and shows no value above its marking', async () => {
    const scene = await hooked({ 'webhook-max-tlp': 'green' });
    await setCollection(scene.bridge.context, 'local', { review: 'all' });
    scene.site.pages['/hook'] = (response) => response.writeHead(503).end();
    await scene.partner.post('local', [
      address(V, marked('green')),
      address('198.51.100.7', marked('amber')),
    ]);
    await scene.settle();
    expect((await scene.run('status')).stdout).toContain('The webhook cannot be delivered');
    scene.site.pages['/hook'] = 'ok';
    await scene.settle();

    const [first, ...others] = scene.site.requests;
    expect(others.map(({ body }) => body)).toEqual([first.body, first.body]);
    expect(first.headers['x-bridge-signature']).toBe(
      `sha256=${createHmac('sha256', 'shared-key').update(first.body).digest('hex')}`,
    );
    expect(scene.messages()[0]).toMatchObject({
      event: 'review',
      text: expect.stringContaining('203[.]0[.]113[.]1'),
    });
    expect(first.body).not.toMatch(/198\W+51/);
  });

  test('tells once of a failing sync', async () => {
    const scene = await hooked();
    scene.proxy.outage('reset');
    for (let round = 0; round < 3; round++) await scene.settle();
    expect(scene.messages().map(({ event }) => event)).toEqual(['sync-failing']);
  });

  test('tells of a held mass revocation', async () => {
    const scene = await hooked({ 'mass-revocation': 10 });
    const ids = [];
    for (const name of domains(12)) ids.push(await scene.submit(name));
    await scene.settle();
    for (const id of ids) await scene.analyst.remove(id);
    for (let round = 0; round < 3; round++) {
      scene.clock.advance(6 * HOUR);
      await scene.settle();
    }
    expect(scene.messages()).toMatchObject([{ event: 'revocations-held', collection: 'alpha' }]);
  });
});
