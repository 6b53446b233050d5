import { describe, expect, test } from 'vitest';
import { DAY, MINUTE } from '../../src/clock/duration.js';
import { updateEnclave } from '../../src/hub/admin/enclaves.js';
import { isReconciledSince, reconcileNow } from '../../src/service/pull/reconciled.js';
import { pullScene, RECONCILED, tlpOf } from './rig.js';

const [A, B] = ['203.0.113.7', '203.0.113.8'];

/** A report with two values, published two days after it was written: no recent listing shows it. */
async function published(variant = {}) {
  const rig = await pullScene({ variant, settings: { backfill: 3 * DAY } });
  const beta = rig.addEnclave('Beta');
  rig.hub.score(A, 2);
  const id = await rig.submit(`${A} and ${B}`, { tags: ['old', 'tlp-green'] });
  rig.clock.advance(2 * DAY);
  await rig.run();
  return { rig, beta, id, report: await rig.named('Report'), a: await rig.named(A), b: await rig.named(B) };
}

async function expectRevoked(rig, object) {
  const last = await rig.newest(object.id);
  expect(last).toMatchObject({ revoked: true, object_marking_refs: object.object_marking_refs });
  if (object.type === 'indicator') expect(Date.parse(last.valid_until)).toBeLessThan(rig.clock.now());
}

test('an edit makes a new version, and revokes the values that it took out', async () => {
  const { rig, id, report, a, b } = await published();
  await rig.analyst.edit(id, { title: 'Edited', body: `Only ${A}` });
  await rig.cycle();
  expect(await rig.named('Edited')).toMatchObject({
    id: report.id,
    created: report.created,
    description: `Only ${A}`,
    object_refs: [a.id],
  });
  await expectRevoked(rig, b);

  await rig.analyst.edit(id, { body: `${A}, and ${B} after all` });
  await rig.cycle();
  expect((await rig.named(B)).id).not.toBe(b.id);
  await rig.expectSound();
});

test('a value that is rescored benign is revoked', async () => {
  const { rig, a, b } = await published();
  rig.hub.score(A, 0);
  await rig.run(RECONCILED);
  await expectRevoked(rig, a);
  expect((await rig.named('Report')).object_refs).toEqual([b.id]);
});

test('a tightened marking revokes at the old marking, and reissues under new ids', async () => {
  const { rig, id, report, a } = await published();
  await rig.analyst.tag(id, ['tlp-red'], ['tlp-green']);
  await rig.run(RECONCILED);
  await expectRevoked(rig, report);
  await expectRevoked(rig, a);
  expect([await rig.named('Report'), await rig.named(A)].map(tlpOf)).toEqual(['red', 'red']);
  const green = (await rig.versions()).filter((object) => object.id === report.id);
  expect(JSON.stringify(green)).not.toContain(A);
  await rig.expectSound();
});

describe.each([
  ['redaction', /redaction/, {}],
  ['redaction, with no submission search,', /redaction/, { without: /submissions/ }],
  ['scoring', /summaries/, {}],
  ['scoring, with no submission search,', /summaries/, { without: /submissions/ }],
  ['reading values', /\{id\}\/indicators/, {}],
])('while %s keeps failing', (_, match, variant) => {
  async function heldUp(marking) {
    const rig = await pullScene({ variant, settings: { collections: { '*': { redact: true } } } });
    const id = await rig.submit(A, { tags: [marking] });
    await rig.run();
    const before = await rig.named('Report');
    rig.proxy.inject('server-error', { match, times: Number.POSITIVE_INFINITY });
    rig.clock.advance(1);
    await rig.analyst.edit(id, { body: `${A} and ${B}` });
    await rig.cycle();
    return { rig, id, before };
  }

  test('a stricter marking applies to what is served, and the edit waits', async () => {
    const { rig, id, before } = await heldUp('tlp-green');
    await rig.analyst.tag(id, ['tlp-red', 'unredacted'], ['tlp-green']);
    await rig.run(2 * RECONCILED);
    await expectRevoked(rig, before);
    expect([await rig.named('Report'), await rig.named(A)].map(tlpOf)).toEqual(['red', 'red']);
    expect(JSON.stringify(await rig.versions())).not.toMatch(/113\.8|unredacted/);

    rig.proxy.calm();
    await rig.run(RECONCILED);
    expect(tlpOf(await rig.named(B))).toBe('red');
    await rig.expectSound();
  });

  test('a looser marking waits with the edit, since it may not cover the earlier text', async () => {
    const { rig, id, before } = await heldUp('tlp-red');
    await rig.analyst.tag(id, ['tlp-green'], ['tlp-red']);
    await rig.run(2 * RECONCILED);
    expect(await rig.named('Report')).toEqual(before);
  });
});

test('a moved report leaves one collection and enters the other', async () => {
  const { rig, beta, id, report } = await published();
  await rig.analyst.move(id, beta);
  await rig.run(RECONCILED);
  await expectRevoked(rig, report);
  expect(await rig.values()).toEqual([]);
  expect(await rig.values(beta)).toEqual([A, B]);
});

test('a whitelisted value is revoked, and returns under a new id', async () => {
  const { rig, a, b } = await published();
  await rig.analyst.whitelist(A);
  await rig.run(15 * MINUTE);
  await expectRevoked(rig, a);
  expect((await rig.named('Report')).object_refs).toEqual([b.id]);

  await rig.analyst.unwhitelist(A);
  await rig.run(20 * MINUTE);
  expect((await rig.named(A)).id).not.toBe(a.id);
  await rig.expectSound();
});

test('a CIDR entry of a safelist covers its addresses, until it is removed', async () => {
  const { rig } = await published();
  const { guid } = await rig.analyst.post('/2.0/safelist-libraries', { name: 'Our ranges' });
  const path = `/2.0/safelist-libraries/${guid}`;
  const body = { entries: [{ entity: '203.0.113.0/29', type: 'CIDR_BLOCK' }] };
  const { entries } = await rig.analyst.ok('PATCH', path, { body });
  await rig.run(15 * MINUTE);
  expect(await rig.values()).toEqual([B]);

  await rig.analyst.ok('DELETE', `${path}/${entries[0].guid}`);
  await rig.run(RECONCILED);
  expect(await rig.values()).toEqual([A, B]);
});

describe.each([
  ['the hub', {}],
  ['a service with only the documented operations', { documentedOnly: true }],
])('against %s', (_, variant) => {
  test('tags that leave `updated` alone, new scores and indicator tags arrive by reconciliation', async () => {
    const { rig, id, report, a } = await published(variant);
    await rig.analyst.tag(id, ['new'], ['old']);
    rig.hub.score(A, 3, { source: 'Another source' });
    await rig.analyst.post('/1.3/indicators/tags', { value: A, tag: { name: 'c2', enclaveId: rig.alpha } });
    await rig.run(RECONCILED);
    expect(await rig.named('Report')).toMatchObject({ id: report.id, labels: ['new'] });
    expect(await rig.named(A)).toMatchObject({ id: a.id, confidence: 85, labels: ['c2', 'severity-high'] });
  });

  test('a deleted report is revoked with its values, and its text leaves every version', async () => {
    const { rig, id, report, a, b } = await published(variant);
    await rig.submit(`Still ${B}`, { title: 'Other', tags: ['tlp-green'] });
    await rig.analyst.remove(id);
    await rig.run(RECONCILED);
    await expectRevoked(rig, report);
    await expectRevoked(rig, a);
    expect((await rig.named(B)).id).toBe(b.id);
    expect(JSON.stringify(await rig.versions())).not.toContain(`${A} and ${B}`);
    await rig.expectSound();
  });

  test('a value that was whitelisted before its report came is never served', async () => {
    const rig = await pullScene({ variant, settings: { backfill: DAY } });
    await rig.analyst.whitelist(A);
    await rig.submit(`${A} and ${B}`);
    await rig.run();
    expect((await rig.versions()).map((object) => object.name)).not.toContain(A);

    await rig.analyst.unwhitelist(A);
    await rig.run(2 * RECONCILED);
    expect(await rig.values()).toEqual([A, B]);
  });

  test('values that belong to no report are published, old and new', async () => {
    const rig = await pullScene({ variant, settings: { backfill: 20 * DAY } });
    await rig.submit('A report, so that the enclave is no pure feed');
    await rig.analyst.submitValues(rig.alpha, A);
    rig.clock.advance(10 * DAY);
    rig.hub.score(B, 3);
    await rig.run();
    expect(await rig.values()).toEqual([A]);

    await rig.analyst.submitValues(rig.alpha, B);
    await rig.run(15 * MINUTE);
    expect((await rig.named(B)).confidence).toBe(85);
  });
});

test('the indicator list alone finds values that belong to no report', async () => {
  const rig = await pullScene({ variant: { without: /2\.0\/.*search/ }, settings: { backfill: 20 * DAY } });
  await rig.analyst.submitValues(rig.alpha, A);
  rig.clock.advance(10 * DAY);
  await rig.run();
  expect(await rig.values()).toEqual([A]);
});

test("an entry that leaves a source's feed is revoked in the feed's collection", async () => {
  const rig = await pullScene();
  const feed = rig.hub.score(A, 3);
  rig.hub.score(B, 3);
  await rig.run(15 * MINUTE);
  expect(await rig.values(feed)).toEqual([A, B]);
  rig.hub.score(A, null);
  await rig.run(2 * RECONCILED);
  expect(await rig.values(feed)).toEqual([B]);
});

test.each([
  ['other reports', ['Another report']],
  ['no report', []],
])(
  "a value that the searches show first keeps its report's marking, in an enclave with %s",
  async (_, others) => {
    const rig = await pullScene();
    for (const body of others) await rig.submit(body);
    await rig.run();
    await rig.submit(A, { tags: ['tlp-red'] });
    rig.proxy.inject('empty', { match: /^GET \/1.3\/reports$/, times: Number.POSITIVE_INFINITY });
    await rig.run(RECONCILED);
    rig.proxy.calm();
    await rig.run(RECONCILED);
    expect(await rig.values()).toEqual([A]);
    const versions = (await rig.versions()).filter((object) => object.name === A);
    expect(new Set(versions.map(tlpOf))).toEqual(new Set(['red']));
  },
);

test('enclaves are gained with their history, renamed, lost and regained', async () => {
  const rig = await pullScene();
  const beta = rig.hub.addEnclave('Beta Team', { type: 'COMMUNITY' });
  rig.hub.grant(rig.analyst, beta);
  await rig.submit(A, { enclave: beta });
  rig.clock.advance(5 * DAY);
  await rig.run();
  expect(await rig.collection(beta)).toBeUndefined();

  rig.hub.grant(rig.bridgeUser, beta, 'read');
  await rig.cycle();
  expect(await rig.collection(beta)).toMatchObject({
    alias: 'beta-team',
    upstream: { read: true, create: false },
  });
  expect(tlpOf(await rig.named(A, beta))).toBe('green');

  updateEnclave(rig.hub.db, beta, { name: 'Gamma' });
  await rig.cycle();
  expect(await rig.collection(beta)).toMatchObject({ title: 'Gamma', alias: 'beta-team' });
  expect(await rig.names('identity', beta)).toEqual(['Gamma']);

  const before = await rig.versions(beta);
  rig.hub.grant(rig.bridgeUser, beta, '');
  await rig.run(RECONCILED);
  expect((await rig.collection(beta)).upstream.read).toBe(false);
  expect(await rig.warnings()).toEqual(['enclave-lost']);
  expect(await rig.versions(beta)).toEqual(before);

  await rig.submit(B, { enclave: beta });
  rig.clock.advance(2 * DAY);
  rig.hub.grant(rig.bridgeUser, beta, 'read');
  await rig.cycle();
  expect(await rig.values(beta)).toEqual([A, B]);
  expect(await rig.warnings()).toEqual([]);
});

test('an enclave whose id is no version 4 UUID gets a collection id that is one', async () => {
  const rig = await pullScene();
  const enclave = rig.addEnclave('Community', { id: '28177710-9cb8-aa2f-29e8-135c14365e80' });
  await rig.submit(A, { enclave });
  await rig.run();
  expect((await rig.collection('community')).id).toMatch(/^.{8}-.{4}-4.{3}-[89ab]/);
  expect(await rig.values('community')).toEqual([A]);
});

test.each([
  ['the hub', {}],
  ['a service with only the documented operations', { documentedOnly: true }],
])(
  'a marking that is added just after a report was read needs no reconciliation, on %s',
  async (_, variant) => {
    const rig = await pullScene({
      variant,
      settings: { syncInterval: 2 * MINUTE, reconcileInterval: DAY, backfill: DAY },
    });
    await rig.run(20 * MINUTE);
    const id = await rig.submit(A);
    await rig.cycle();
    await rig.analyst.tag(id, ['tlp-red']);
    await rig.run(20 * MINUTE);
    expect(tlpOf(await rig.named(A))).toBe('red');
  },
);

test('reconciliation can be asked for at once, and says when it is through', async () => {
  const rig = await pullScene({ settings: { reconcileInterval: DAY } });
  await rig.submit(A);
  await rig.run(MINUTE);
  rig.hub.score(A, 3);
  const askedAt = rig.clock.now();
  await rig.store.write(reconcileNow);
  expect(await isReconciledSince(rig.store.read, askedAt, askedAt)).toBe(false);
  await rig.run();
  expect(await isReconciledSince(rig.store.read, askedAt, askedAt)).toBe(true);
  expect((await rig.named(A)).confidence).toBe(85);
});
