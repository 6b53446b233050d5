import { describe, expect, test } from 'vitest';
import { DAY, MINUTE } from '../../src/clock/duration.js';
import { updateEnclave } from '../../src/hub/admin/enclaves.js';
import { submission } from '../upgrade/fixtures/leaked-scores/scenario.js';
import { pullScene, RECONCILED, tlpOf } from './rig.js';

const A = '203.0.113.7';
const ACTOR = 'SECRET BEAR';
const attributes = [{ type: 'THREAT_ACTOR', value: ACTOR }];
/** Long enough for the indicator search. */
const SEARCHED = 25 * MINUTE;

/** The rig's Alpha is INTERNAL. A report of the community holds A. */
async function startCommunity(collections = {}) {
  const rig = await pullScene({ settings: { backfill: DAY, collections } });
  const community = rig.addEnclave('Community', { type: 'COMMUNITY' });
  await rig.submit(`Seen: ${A}`, { enclave: community });
  return Object.assign(rig, { community });
}

/** Every version that an account with a green ceiling is served. */
const greenText = async (rig, enclave = rig.community) =>
  JSON.stringify(
    (await rig.versions(enclave)).filter(
      (object) => object.object_marking_refs && ['clear', 'green'].includes(tlpOf(object)),
    ),
  );

async function expectNothingCrossed(rig) {
  await rig.run(SEARCHED);
  expect(await rig.values(rig.community)).toEqual([A]);
  expect(JSON.stringify(await rig.versions(rig.community))).not.toMatch(
    /secret|confidence|severity|indicates/i,
  );
}

/** The markings of the live actor and of the link to it. */
const markingsOfActor = async (rig, enclave) =>
  [...(await rig.live('threat-actor', enclave)), ...(await rig.live('relationship', enclave))].map(tlpOf);

describe("a members' enclave keeps to itself", () => {
  test('the score and actor of a submission, and still serves them in its own collection', async () => {
    const rig = await startCommunity();
    await rig.analyst.post(...submission(rig.alpha, A, ACTOR));
    await expectNothingCrossed(rig);
    expect(await rig.named(A)).toMatchObject({ confidence: 85 });
    expect(await markingsOfActor(rig)).toEqual(['red', 'red']);
  });

  test.each([
    ['served', {}],
    ['not served', { Alpha: { expose: false } }],
  ])('an actor that came with no score, when it is %s', async (_, collections) => {
    const rig = await startCommunity(collections);
    await rig.analyst.post(...submission(rig.alpha, A, ACTOR, { maliciousScore: null }, ['tlp-green']));
    await expectNothingCrossed(rig);
  });

  test.each(['INTERNAL', 'COMMUNITY', 'RESEARCH'])(
    'a source that was imported into it (%s)',
    async (type) => {
      const rig = await startCommunity({ Community: { showSources: true } });
      rig.hub.score(A, 3, { source: 'Secret source', enclave: rig.addEnclave('Ours', { type }), attributes });
      await expectNothingCrossed(rig);
    },
  );

  test('a benign score, which must not unblock the value elsewhere', async () => {
    const rig = await startCommunity();
    rig.hub.score(A, 0, { enclave: rig.alpha });
    await expectNothingCrossed(rig);
  });

  test('its source, when the bridge gains it between the enclave list and the scores', async () => {
    const rig = await startCommunity();
    rig.hub.score(A, 3, { enclave: rig.addEnclave('Gained'), attributes });
    const change = (enclaves) => enclaves.filter(({ name }) => name !== 'Gained');
    rig.proxy.inject({ kind: 'rewrite', change }, { match: /enclaves$/ });
    await expectNothingCrossed(rig);
  });

  test('its higher score, while that of an open source counts', async () => {
    const rig = await startCommunity();
    await rig.analyst.post(...submission(rig.alpha, A, ACTOR));
    rig.hub.score(A, 1, { attributes: [{ type: 'MALWARE', value: 'Emotet' }] });
    await rig.run(SEARCHED);
    expect(await rig.named(A, rig.community)).toMatchObject({ confidence: 15 });
    expect(await rig.names('malware', rig.community)).toEqual(['Emotet']);
    expect(await greenText(rig)).not.toMatch(/secret|severity-high/i);
  });
});

test("a restricted source's score crosses, and its attributes do not", async () => {
  const rig = await startCommunity();
  rig.hub.score(A, 3, { enclave: rig.addEnclave('Paid', { type: 'CLOSED_CONCRETE' }), attributes });
  await rig.run(SEARCHED);
  expect(await rig.named(A, rig.community)).toMatchObject({ confidence: 85 });
  expect(await markingsOfActor(rig, rig.community)).toEqual([]);
});

test.each(['CLOSED_CONCRETE', 'INTERNAL'])(
  'a named source in a %s enclave gives its score, and its attributes under their own marking',
  async (type) => {
    const rig = await startCommunity({ Community: { scoreSources: ['Ours'] } });
    rig.hub.score(A, 3, { source: 'Ours', enclave: rig.addEnclave('Home', { type }), attributes });
    await rig.run(SEARCHED);
    expect(await rig.named(A, rig.community)).toMatchObject({ confidence: 85 });
    expect(await markingsOfActor(rig, rig.community)).toEqual(['amber', 'amber']);
  },
);

test('a red submission shows nothing on the indicator of a green report in its own enclave', async () => {
  const rig = await startCommunity();
  const validFrom = Date.UTC(2020, 1, 2);
  await rig.analyst.post(...submission(rig.community, A, ACTOR, { tags: ['secret-case'], validFrom }));
  await rig.run(SEARCHED);
  expect(tlpOf(await rig.named(A, rig.community))).toBe('green');
  expect(await greenText(rig)).not.toMatch(/secret|confidence|severity|indicates|2020-02/i);
  expect(await markingsOfActor(rig, rig.community)).toEqual(['red', 'red']);
  await rig.expectSound(rig.community);
});

test.each([
  ['HIGH', 1, [], 85],
  ['HIGH', 0, [], 85],
  ['LOW', 2, [], 50],
  ['HIGH', 1, ['tlp-red'], 15],
])(
  'an own score of %s and a source at %i, with the tags %j, give %i',
  async (own, level, tags, confidence) => {
    const rig = await startCommunity();
    rig.hub.score(A, level);
    await rig.analyst.post(...submission(rig.community, A, ACTOR, { maliciousScore: own }, tags));
    await rig.run(SEARCHED);
    expect(await rig.named(A, rig.community)).toMatchObject({ confidence });
  },
);

test('a green submission keeps its score, tags and actor beside a red report of the value', async () => {
  const rig = await pullScene({ settings: { backfill: DAY } });
  await rig.submit(A, { tags: ['tlp-red'] });
  await rig.analyst.post(...submission(rig.alpha, A, ACTOR, { tags: ['shared'] }, ['tlp-green']));
  await rig.run(SEARCHED);
  expect(await rig.named(A)).toMatchObject({ confidence: 85, labels: ['severity-high', 'shared'] });
  expect(await markingsOfActor(rig)).toEqual(['green', 'green']);
});

test('a red submission in an open enclave gives no other collection its score or its actor', async () => {
  const rig = await startCommunity();
  await rig.analyst.post(...submission(rig.addEnclave('Open', { type: 'OPEN' }), A, ACTOR));
  await rig.run(SEARCHED);
  expect(await greenText(rig)).not.toMatch(/secret|confidence|severity|indicates/i);
});

test('what a submission gave is taken out of every green version when it turns red', async () => {
  const rig = await startCommunity();
  const { id } = await rig.analyst.post(...submission(rig.community, A, ACTOR, {}, []));
  await rig.run(SEARCHED);
  expect(await markingsOfActor(rig, rig.community)).toEqual(['green', 'green']);
  await rig.analyst.tag(id, ['tlp-red']);
  await rig.run(RECONCILED);
  expect(await greenText(rig)).not.toMatch(/secret|confidence|severity/i);
  expect(await markingsOfActor(rig, rig.community)).toEqual(['red', 'red']);
  await rig.expectSound(rig.community);
});

test("a source's attributes follow the marking and the type of its enclave", async () => {
  const rig = await startCommunity();
  const feed = rig.hub.score(A, 3, { source: 'Feed', attributes });
  await rig.run(SEARCHED);
  expect(await markingsOfActor(rig, rig.community)).toEqual(['green', 'green']);

  await rig.restart({ collections: { Feed: { defaultTlp: 'amber' } } });
  await rig.bridge.duties.publish.run();
  expect(await markingsOfActor(rig, rig.community)).toEqual(['amber', 'amber']);
  expect(await greenText(rig)).not.toMatch(/secret/i);

  updateEnclave(rig.hub.db, feed, { type: 'INTERNAL', public: false });
  for (const user of [rig.bridgeUser, rig.analyst]) rig.hub.grant(user, feed);
  await rig.cycle();
  expect(await markingsOfActor(rig, rig.community)).toEqual([]);
  expect(JSON.stringify(await rig.versions(rig.community))).not.toMatch(/secret|confidence/i);
});

test("a report's tag that is filed under another enclave marks it, and is no label", async () => {
  const rig = await startCommunity();
  const tags = [
    { name: 'phishing', enclaveId: rig.community },
    ...['secret-case', 'tlp-amber'].map((name) => ({ name, enclaveId: rig.alpha })),
  ];
  rig.proxy.inject({ kind: 'reply', body: tags }, { match: 'enclave-tags', times: 1000 });
  await rig.run();
  const reports = await rig.live('report', rig.community);
  expect(reports.map((report) => [report.labels, tlpOf(report)])).toEqual([[['phishing'], 'amber']]);
});

describe("in a workflow's enclave, which only the indicator search shows", () => {
  /** The search as the vendor answers it: scores and attributes pooled from sources that have no summaries. */
  async function pooledFrom(type) {
    const rig = await pullScene({ settings: { backfill: DAY } });
    const enclaveGuid = type ? rig.addEnclave('Origin', { type }) : 'e0a1c1ae-0000-4000-8000-000000000000';
    await rig.analyst.submitValues(rig.alpha, A);
    const scoreContexts = [{ enclaveGuid, sourceName: 'Origin', normalizedScore: 3, weight: 3 }];
    const change = (page) => ({
      ...page,
      items: page.items.map((item) => ({ ...item, priorityScore: 'HIGH', attributes, scoreContexts })),
    });
    rig.proxy.inject({ kind: 'rewrite', change }, { match: '2.0/indicators/search', times: 1000 });
    await rig.run(SEARCHED);
    return [(await rig.named(A)).confidence, await rig.names('threat-actor')];
  }

  test.each([
    ['OPEN', 85, [ACTOR]],
    ['CLOSED_CONCRETE', 85, []],
    [undefined, 85, []],
    ['COMMUNITY', undefined, []],
    ['OTHER', undefined, []],
  ])('an enclave of type %s gives the confidence %s and the actors %j', async (type, ...expected) => {
    expect(await pooledFrom(type)).toEqual(expected);
  });
});
