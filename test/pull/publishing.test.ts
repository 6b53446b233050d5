import { describe, expect, test } from 'vitest';
import { DAY, MINUTE } from '../../src/clock/duration.js';
import { pullScene, RECONCILED, tlpOf } from './rig.js';

const iso = (ms) => new Date(ms).toISOString();

describe.each([
  ['the hub', {}],
  ['a service with only the documented operations', { documentedOnly: true }],
])('against %s', (_, variant) => {
  test('backfill and incremental sync publish reports and scored indicators', async () => {
    const rig = await pullScene({ variant, settings: { backfill: 10 * DAY } });
    await rig.submit('Before the horizon: 203.0.113.99');
    rig.clock.advance(11 * DAY);
    rig.hub.score('203.0.113.7', 3);
    rig.hub.score('bad.example.com', 1);
    const id = await rig.submit('Beacons to 203.0.113.7 and bad.example.com', {
      title: 'Old',
      tags: ['phishing', 'tlp-green'],
      externalTrackingId: 'CASE1',
      timeBegan: '2026-01-02T03:04:05Z',
    });
    const seen = rig.clock.now();
    rig.clock.advance(3 * DAY);
    await rig.run();

    const [identity] = await rig.live('identity');
    const indicators = await rig.live('indicator');
    expect(identity.name).toBe('Alpha');
    expect(await rig.values()).toEqual(['203.0.113.7', 'bad.example.com']);
    expect(await rig.named('203.0.113.7')).toMatchObject({
      pattern: "[ipv4-addr:value = '203.0.113.7']",
      confidence: 85,
      labels: ['severity-high'],
      created_by_ref: identity.id,
      valid_from: iso(seen),
      valid_until: iso(Math.ceil((seen + 30 * DAY) / DAY) * DAY),
    });
    expect(await rig.named('bad.example.com')).toMatchObject({
      pattern: "[domain-name:value = 'bad.example.com']",
      confidence: 15,
    });
    const report = await rig.named('Old');
    expect(report).toMatchObject({
      description: 'Beacons to 203.0.113.7 and bad.example.com',
      published: '2026-01-02T03:04:05.000Z',
      labels: ['phishing'],
      object_refs: indicators.map((indicator) => indicator.id).sort(),
    });
    expect(report.external_references.map((reference) => reference.external_id)).toEqual([id, 'CASE1']);
    expect([report, ...indicators].map(tlpOf)).toEqual(['green', 'green', 'green']);

    await rig.submit('Also 203.0.113.8', { title: 'New' });
    await rig.cycle();
    expect(await rig.names('report')).toEqual(['New', 'Old']);
    const unscored = await rig.named('203.0.113.8');
    expect(unscored.indicator_types).toEqual(['unknown']);
    expect(unscored).not.toHaveProperty('confidence');
    expect(tlpOf(unscored)).toBe('amber');
    expect(await rig.warnings()).toEqual([]);
    await rig.expectSound();
  });

  test('an unchanged enclave gives no new versions, across restarts too', async () => {
    const rig = await pullScene({ variant, settings: { backfill: 2 * DAY } });
    rig.hub.score('203.0.113.7', 2, { attributes: [{ type: 'MALWARE', value: 'Emotet' }] });
    await rig.submit('203.0.113.7 http://bad.example.com/a CVE-2024-3400', { tags: ['x'] });
    await rig.submit('No values at all');
    await rig.analyst.submitValues(rig.alpha, '203.0.113.50');
    await rig.run(15 * MINUTE);
    const before = await rig.versions();
    expect(await rig.values()).toContain('203.0.113.50');

    await rig.run(RECONCILED);
    await rig.restart();
    await rig.run(RECONCILED);
    expect(await rig.versions()).toEqual(before);
  });
});

test('one indicator serves all the reports that hold a value, at the loosest of their markings', async () => {
  const rig = await pullScene({ settings: { backfill: 7 * DAY } });
  await rig.submit('203.0.113.7', { tags: ['tlp-red'] });
  rig.clock.advance(DAY);
  await rig.submit('Again 203.0.113.7', { tags: ['tlp:green'] });
  const greenAt = rig.clock.now();
  rig.clock.advance(5 * DAY);
  await rig.submit('And again 203.0.113.7', { tags: ['tlp-amber'] });
  await rig.run();

  const [indicator, ...others] = await rig.live('indicator');
  expect(others).toEqual([]);
  expect(tlpOf(indicator)).toBe('green');
  expect(indicator.valid_from).toBe(iso(greenAt));
  expect(indicator.valid_until).toBe(iso(Math.ceil((greenAt + 30 * DAY) / DAY) * DAY));
  expect((await rig.live('report')).map((report) => report.object_refs)).toEqual(
    Array(3).fill([indicator.id]),
  );
});

test('what is referred to is served before what refers to it', async () => {
  const rig = await pullScene();
  rig.hub.score('203.0.113.7', 3, { attributes: [{ type: 'MALWARE', value: 'Emotet' }] });
  await rig.submit('203.0.113.7 and CVE-2024-3400');
  await rig.run();
  const served = new Set();
  for (const object of await rig.versions()) {
    const references = Object.entries(object).flatMap(([name, value]) => (/_refs?$/.test(name) ? value : []));
    expect(references.filter((id) => !served.has(id))).toEqual([]);
    served.add(object.id);
  }
  expect(served.size).toBeGreaterThan(5);
});

test('attributes become entities, linked only where the service states the link', async () => {
  const rig = await pullScene();
  const attributes = [
    { type: 'MALWARE', value: 'Emotet' },
    { type: 'THREAT_ACTOR', value: 'TA542' },
    { type: 'CVE', value: 'CVE-2021-44228' },
  ];
  rig.hub.score('203.0.113.7', 3, { attributes });
  await rig.submit('203.0.113.7 and 203.0.113.8 exploit CVE-2024-3400');
  await rig.run();

  async function links() {
    const names = new Map((await rig.live()).map(({ id, name }) => [id, name?.toUpperCase()]));
    return (await rig.live('relationship'))
      .map((link) => `${names.get(link.source_ref)} ${link.relationship_type} ${names.get(link.target_ref)}`)
      .sort();
  }
  expect(await rig.names('vulnerability')).toEqual(['CVE-2021-44228', 'CVE-2024-3400']);
  expect(await links()).toEqual([
    '203.0.113.7 indicates EMOTET',
    '203.0.113.7 indicates TA542',
    '203.0.113.7 related-to CVE-2021-44228',
  ]);

  rig.hub.score('203.0.113.7', 3, { attributes: attributes.slice(0, 1) });
  await rig.run(RECONCILED);
  expect(await links()).toEqual(['203.0.113.7 indicates EMOTET']);
  expect(await rig.live('threat-actor')).toEqual([]);
  await rig.expectSound();
});

test("the service's own validity wins over the lifetime table", async () => {
  const rig = await pullScene();
  const [validFrom, validUntil] = [rig.clock.now() - 2 * DAY, rig.clock.now() + 3 * DAY];
  const feed = rig.hub.score('203.0.113.7', 3, { validFrom, validUntil });
  await rig.run(15 * MINUTE);
  expect(await rig.named('203.0.113.7', feed)).toMatchObject({
    confidence: 85,
    valid_from: iso(validFrom),
    valid_until: iso(validUntil),
  });
});

test('a report is not served before its tags and scores are known', async () => {
  const rig = await pullScene();
  await rig.run();
  rig.hub.score('203.0.113.7', 3);
  await rig.submit('203.0.113.7', { tags: ['tlp-red'] });
  for (const match of [/tags$/, /summaries$/]) {
    rig.proxy.inject('server-error', { match, times: Number.POSITIVE_INFINITY });
    await rig.run(15 * MINUTE);
    expect(await rig.values()).toEqual([]);
    expect(await rig.live('report')).toEqual([]);
    rig.proxy.calm();
  }
  await rig.run(RECONCILED);
  const versions = (await rig.versions()).filter((object) => object.type === 'indicator');
  expect(versions.map((object) => [tlpOf(object), object.confidence])).toEqual([['red', 85]]);
});

test('a type that the table lacks is counted, and blocks nothing', async () => {
  const rig = await pullScene();
  await rig.submit('203.0.113.7 with the fingerprint abc');
  const change = (page) => ({ ...page, items: [...page.items, { indicatorType: 'JA3', value: 'abc' }] });
  rig.proxy.inject({ kind: 'rewrite', change }, { match: '{id}/indicators' });
  await rig.run();
  expect(await rig.values()).toEqual(['203.0.113.7']);
  expect(await rig.warnings()).toEqual(['unknown-type']);
});

test("an edit of the text is a new sighting, and extends its values' lifetime", async () => {
  const rig = await pullScene();
  const id = await rig.submit('203.0.113.7');
  rig.clock.advance(DAY);
  await rig.submit('Also 203.0.113.7');
  await rig.run();
  const before = await rig.named('203.0.113.7');
  rig.clock.advance(5 * DAY);
  await rig.analyst.edit(id, { body: 'Still 203.0.113.7' });
  await rig.cycle();
  expect(await rig.named('203.0.113.7')).toMatchObject({
    valid_from: before.valid_from,
    valid_until: iso(Date.parse(before.valid_until) + 5 * DAY),
  });
});
