import { describe, expect, it } from 'vitest';
import { DAY } from '../../src/clock/duration.js';
import { problemsOf } from '../../src/operations/status/problems.js';
import { readStatus } from '../../src/operations/status/status.js';
import { tlpMarking } from '../../src/stix/tlp.js';
import { visitor } from '../console/visitor.js';
import { definition, startCommunity, statement, under } from './community.js';
import { entryOf, indicator, marked, revise } from './objects.js';

const OPENCTI_STRICT = 'marking-definition--826578e1-40ad-459f-bc73-ede076f81f37';
const SECRET = 'secret.example.com';

describe('a marking that two accounts define differently', () => {
  const histories = {
    'the loose one first': ['loose', 'strict', 'secret'],
    'the strict one first': ['strict', 'loose', 'secret'],
    'the object before the strict one': ['loose', 'secret', 'deliver', 'strict'],
    'the loose one deleted and posted again': ['loose', 'strict', 'delete-loose', 'loose', 'secret'],
    'the strict one deleted, and the loose one in its place': ['strict', 'delete-strict', 'loose', 'secret'],
    'the strict one in another collection': ['strict-elsewhere', 'loose', 'secret'],
    'the strict one later, in another collection': ['loose', 'secret', 'deliver', 'strict-elsewhere'],
    'the object from an account that defined neither': ['loose', 'strict', 'secret-of-third'],
  };

  it.each(Object.entries(histories))('never loosens the stricter: %s', async (_, steps) => {
    const c = await startCommunity();
    const loose = statement('Copyright Example Corp');
    const strict = statement('TLP:RED', loose.id);
    const secret = indicator(SECRET, under('green', loose));
    const third = await c.bridge.account();
    const actions = {
      loose: () => c.green.post(c.alpha, [loose]),
      strict: () => c.owner.post(c.alpha, [strict]),
      'strict-elsewhere': () => c.owner.post(c.beta, [strict]),
      'delete-loose': () => c.remove(c.green, loose),
      'delete-strict': () => c.remove(c.owner, strict),
      secret: () => c.owner.post(c.alpha, [secret]),
      'secret-of-third': () => third.post(c.alpha, [secret]),
      deliver: () => c.run(1),
    };
    for (const step of steps) await actions[step]();

    expect(await c.reads(c.green, SECRET)).toBe(false);
    expect(await c.tagsOf(SECRET)).toEqual([['tlp-red']]);
    expect([await c.reads(c.green, SECRET, 'all'), await c.reads(c.owner, SECRET, 'all')]).toEqual([
      false,
      true,
    ]);
    // A consumer must be able to tell, from the definition or from the standard marking.
    const told = JSON.stringify([await c.stored(secret), await c.stored(loose)]);
    expect(told).toMatch(new RegExp(`TLP:RED|${tlpMarking('red').id}`));
  });

  it("fails, and hides nothing of the first account's", async () => {
    const c = await startCommunity();
    const copyright = statement('Copyright Example Corp');
    const open = (name) => indicator(`${name}.example.com`, under('clear', copyright));
    await c.green.post(c.alpha, [copyright, open('earlier')]);
    const secret = indicator(SECRET, under(undefined, copyright));
    const status = await c.owner.post(c.alpha, [statement('TLP:RED', copyright.id), secret]);
    expect(entryOf(status, copyright)).toMatchObject({
      outcome: 'failures',
      message: expect.stringMatching(/looser meaning/),
    });
    expect(entryOf(status, secret).message).toContain(copyright.id);

    expect((await c.green.post(c.alpha, [copyright, open('later')])).failure_count).toBe(0);
    expect([await c.reads(c.green, 'earlier.'), await c.reads(c.green, 'later.')]).toEqual([true, true]);
    expect((await c.owner.post(c.alpha, [secret])).failure_count).toBe(0);
  });
});

describe("the bridge's own ids", () => {
  it.each([
    ['TLP 1.0', tlpMarking('red').id, 'TLP:RED'],
    ['TLP 2.0', tlpMarking('red', '2.0').id, 'TLP:RED'],
    ['OpenCTI', OPENCTI_STRICT, 'TLP:AMBER+STRICT'],
  ])('a standard marking of %s is neither redefined nor deleted', async (_, id, name) => {
    const c = await startCommunity();
    const forged = definition({ definition_type: 'tlp', definition: { tlp: 'white' } }, id);
    expect((await c.green.post(c.alpha, [forged])).failures).toMatchObject([{ id }]);
    const reworded = { ...statement(`${name}: feel free to publish`, id), ...marked('red') };
    expect((await c.green.post(c.alpha, [reworded])).success_count).toBe(1);
    await c.owner.post(c.alpha, [indicator(SECRET, under(undefined, id))]);
    await c.submit('Insider', '203.0.113.7', { tags: ['tlp-red'] });
    await c.run();

    const manager = await c.operator();
    expect([await c.remove(c.green, forged), await c.remove(manager, forged)]).toEqual([403, 403]);
    for (const collection of [c.alpha, 'all']) {
      expect(await c.stored(forged, collection)).toMatchObject({ name });
      expect(await c.reads(c.owner, 'feel free', collection)).toBe(false);
    }
  });

  it("an identity, this collection's, another's or a view's, is neither forged nor deleted", async () => {
    const c = await startCommunity();
    await c.submit('Scan', '203.0.113.7');
    await c.submit('Scan', '203.0.113.8', { enclave: c.beta });
    await c.run();
    const identities = [];
    for (const collection of [c.alpha, c.beta, 'all'])
      identities.push((await c.owner.objects(collection, { 'match[type]': 'identity' }))[0]);
    await c.green.post(
      c.alpha,
      identities.map((identity) => revise(identity, { name: 'Forged' })),
    );
    expect(await c.reads(c.owner, 'Forged')).toBe(false);
    expect(await c.remove(await c.operator(), identities[0])).toBe(403);
  });
});

describe('a marking that is not TLP', () => {
  const acs = (control_set) =>
    definition({
      extensions: {
        'extension-definition--3a65884d-005a-4290-8335-cb2d778a83ce': {
          extension_type: 'property-extension',
          control_set,
        },
      },
    });
  const PUBLIC = ['INFORMATION-DIRECTLY-RELATED-TO-CYBERSECURITY-THREAT', 'PUBREL'];

  it('hides nothing if it is PAP or a public release, and counts as TLP:RED otherwise', async () => {
    const c = await startCommunity();
    const open = [
      'marking-definition--60f8932b-e51e-4458-b265-a2e8be9a80ab',
      'marking-definition--4e4e3b84-de45-53df-9d9b-b21207699fd8',
      definition({ definition_type: 'PAP', definition: { pap: 'PAP:AMBER' } }),
      acs({ classification: 'U', formal_determination: PUBLIC }),
    ];
    const closed = [
      acs({ classification: 'U', formal_determination: ['AIS'] }),
      acs({ classification: 'U', formal_determination: ['PUBREL', 'FOUO'] }),
      acs({ classification: 'S', formal_determination: PUBLIC }),
      acs({ classification: 'U', formal_determination: PUBLIC, permitted_nationalities: ['USA'] }),
    ];
    const markings = [...open, ...closed];
    const objects = markings.map((marking, at) =>
      indicator(`host${at}.example.com`, under('clear', marking)),
    );
    await c.owner.post(c.alpha, [...markings.filter((marking) => marking.id), ...objects]);
    expect(await c.green.objects(c.alpha, { 'match[type]': 'indicator' })).toEqual(
      objects.slice(0, open.length),
    );
  });

  it("is AMBER+STRICT under OpenCTI's id, with no definition", async () => {
    const c = await startCommunity();
    await c.owner.post(c.alpha, [indicator(SECRET, under(undefined, OPENCTI_STRICT))]);
    const reader = (maxTlp) => c.bridge.account(undefined, { maxTlp });
    expect(await c.reads(await reader('amber'), SECRET)).toBe(false);
    expect(await c.reads(await reader('amber+strict'), SECRET)).toBe(true);
    expect(await c.tagsOf(SECRET)).toEqual([['tlp-amber-strict']]);
  });

  it('is named by the status and the console when it causes TLP:RED', async () => {
    const c = await startCommunity();
    const unknown = definition({ definition_type: 'iep', definition: { encrypt_in_transit: 'must' } });
    const objects = [
      indicator('a.example.com', under('clear', unknown)),
      indicator('b.example.com', { labels: ['tlp:purple'] }),
    ];
    const status = await c.owner.post(c.alpha, [unknown, ...objects]);
    await c.run(1);
    const browser = visitor(c.bridge.url);
    await browser.signIn(await c.operator());
    for (const [at, cause] of [unknown.id, 'tlp:purple'].entries()) {
      expect(entryOf(await c.owner.status(status.id), objects[at]).message).toContain(cause);
      const page = await browser.get(`/collections/${c.alpha}/objects/${objects[at].id}`);
      expect(page.text).toMatch(new RegExp(`counts as TLP:RED, because[^<]*${cause}`));
    }
    const problems = async () => problemsOf(await readStatus(c.bridge.store.read, c.clock.now()));
    expect(await problems()).toMatchObject([
      { code: 'markings-unread', cause: expect.stringContaining(unknown.id) },
    ]);
    await c.run(1, DAY);
    expect(await problems()).toEqual([]);
  });
});

it("a label and the service's tag hide by one rule", async () => {
  const c = await startCommunity({ collections: { '*': { 'default-tlp': 'green' } } });
  const labels = ['TLP:AMBER (members only)', 'tlp2:amber', 'marking:tlp:red', 'tlp:purple', 'tlp-training'];
  for (const [at, label] of labels.entries()) {
    await c.owner.post(c.alpha, [indicator(`pushed${at}.example.com`, { labels: [label] })]);
    await c.submit('Scan', `pulled${at}.example.com`, { tags: [label] });
  }
  await c.run();
  const names = async (client) =>
    [...new Set(JSON.stringify(await c.live(client)).match(/pu\w+ed\d/g))].sort();
  expect(await names(c.green)).toEqual(['pulled4', 'pushed4']);
  const amber = await c.bridge.account(undefined, { maxTlp: 'amber' });
  expect(await names(amber)).toEqual(['pulled0', 'pulled1', 'pulled4', 'pushed0', 'pushed1', 'pushed4']);
});
