import { describe, expect, test } from 'vitest';
import { DAY, HOUR } from '../../src/clock/duration.js';
import { enclavesOfUser } from '../../src/service/client/user-login.js';
import { againstHub, routesOf } from './against-hub.js';
import { failure, logger } from './canned.js';

const valuesOf = ({ items }) => items.map((item) => item.value).sort();
const draft = (enclaveId, body = 'Seen at 203.0.113.7') => ({
  title: 'Pushed',
  body,
  enclaveId,
  externalTrackingId: 'tracking1',
});

describe.each([
  ['the hub', {}],
  ['the documented operations alone', { documentedOnly: true }],
  ['a service without 1.2', { legacyGone: true }],
  ['a service without upsert', { without: /upsert/, missingRoute: 405 }],
])('against %s', (_, variant) => {
  test('an upsert gives the id, and a repeat replaces the same report', async () => {
    const { service, analyst, enclaveId } = await againstHub({ variant });
    const id = await service.upsertReport(draft(enclaveId));
    expect(await service.upsertReport(draft(enclaveId, 'Now at 203.0.113.8'))).toBe(id);
    await service.addTag(id, enclaveId, 'tlp-amber');
    await service.addTag(id, enclaveId, 'tlp-amber');

    expect(await analyst.reports(enclaveId)).toMatchObject([
      { id, reportBody: 'Now at 203.0.113.8', tags: ['tlp-amber'] },
    ]);
    expect((await service.getReportByTrackingId('tracking1')).id).toBe(id);
  });

  test('a report is read with its tags and values, whitelisted ones too', async () => {
    const { service, analyst, enclaveId, clock } = await againstHub({ variant });
    const body = 'From 203.0.113.7 and 203.0.113.8';
    const id = await analyst.submit(enclaveId, { title: 'Phishing', body, tags: ['phishing'] });
    await analyst.whitelist('203.0.113.8');

    const report = { id, title: 'Phishing', body, updated: clock.now(), enclaveIds: [enclaveId] };
    expect(await service.listReports({ enclaveIds: [enclaveId] })).toMatchObject({
      items: [report],
      malformed: [],
      hasNext: false,
    });
    expect(await service.getReport(id)).toMatchObject(report);
    expect(await service.reportTags(id)).toMatchObject([{ name: 'phishing' }]);
    expect(valuesOf(await service.reportValues(id))).toEqual(['203.0.113.7', '203.0.113.8']);
  });
});

test('enclaves come with their permissions, and quotas with what is used', async () => {
  const { service, hub, enclaveId } = await againstHub({ rights: 'read,create' });
  hub.setQuota({ daily: 300 });
  await service.whitelist(0);
  expect((await service.enclaves()).items).toMatchObject([
    { id: enclaveId, name: 'Incidents', read: true, create: true, update: false },
  ]);
  expect((await service.quotas()).items).toMatchObject([
    { maxRequests: 300, usedRequests: 1, timeWindow: DAY },
  ]);
});

test('scores, metadata and the searches describe a value', async () => {
  const { service, hub, analyst, enclaveId, clock } = await againstHub();
  const value = '203.0.113.7';
  const id = await analyst.submit(enclaveId, { body: `Seen at ${value}`, tags: ['c2'] });
  const source = hub.score(value, 3, { attributes: [{ type: 'MALWARE', value: 'EMOTET' }] });
  const window = { enclaveIds: [enclaveId], from: clock.now() - HOUR, to: clock.now() + HOUR };

  expect((await service.summaries([value], 0)).items).toMatchObject([
    { value, severityLevel: 3, enclaveId: source, source: { name: 'Test source' } },
  ]);
  expect((await service.metadata([value], [enclaveId])).items).toMatchObject([
    { value, type: 'IP', lastSeen: clock.now(), enclaveIds: [enclaveId] },
  ]);
  expect((await service.searchIndicators(window)).items).toMatchObject([
    { value, type: 'IP4', enclaveId, priorityScore: 'HIGH', safelisted: false },
  ]);
  expect(valuesOf(await service.searchObservables(window))).toEqual([value]);
  expect(valuesOf(await service.listIndicators(window, 0))).toEqual([value]);
  expect((await service.searchReports(window, 0)).items).toMatchObject([{ id }]);
  expect((await service.searchSubmissions(window)).items).toMatchObject([{ id, tags: ['c2'] }]);
});

test("a report's values are gathered over pages", async () => {
  const { service, analyst, enclaveId, proxy } = await againstHub();
  const values = Array.from({ length: 1100 }, (_, at) => `host${at}.example.com`);
  const id = await analyst.submit(enclaveId, { body: values.join('\n') });
  expect(valuesOf(await service.reportValues(id))).toEqual(values.sort());
  expect(proxy.calls).toHaveLength(2);
});

test('the whitelist and the safelists are read, and the whitelist is changed', async () => {
  const { service, analyst } = await againstHub();
  const { guid } = await analyst.post('/2.0/safelist-libraries', { name: 'Partners' });
  const entries = [{ entity: '198.51.100.0/24', type: 'CIDR_BLOCK' }];
  await analyst.ok('PATCH', `/2.0/safelist-libraries/${guid}`, { body: { entries } });
  expect((await service.safelists()).items).toMatchObject([{ id: guid, name: 'Partners' }]);
  expect((await service.safelistEntries(guid)).items).toEqual([
    { type: 'CIDR_BLOCK', value: '198.51.100.0/24' },
  ]);

  const added = await service.addToWhitelist(['203.0.113.7', 'no indicator']);
  expect(added.items).toEqual([{ type: 'IP', value: '203.0.113.7' }]);
  expect(valuesOf(await service.whitelist(0))).toContain('203.0.113.7');
  await service.removeFromWhitelist(added.items[0]);
  await service.removeFromWhitelist(added.items[0]);
  expect(valuesOf(await service.whitelist(0))).not.toContain('203.0.113.7');
});

test('a tag and a report are removed, and a second deletion finds nothing', async () => {
  const { service, analyst, enclaveId } = await againstHub();
  const id = await analyst.submit(enclaveId, { body: 'Text', tags: ['a', 'b'] });
  await service.removeTag(id, enclaveId, 'a');
  expect(await service.reportTags(id)).toMatchObject([{ name: 'b' }]);
  await service.deleteReport(id);
  expect(await failure(service.deleteReport(id))).toMatchObject({ reason: 'not-found' });
});

test('refusals are permanent, carry the reason, and are not repeated', async () => {
  const { service, hub, enclaveId, proxy } = await againstHub();
  const tooMany = Array.from({ length: 2001 }, (_, at) => `host${at}.example.com`).join('\n');
  const refusals = [
    await failure(service.upsertReport(draft(enclaveId, tooMany))),
    await failure(service.upsertReport(draft(hub.addEnclave('Closed')))),
    await failure(service.upsertReport({ ...draft(enclaveId), title: '' })),
  ];
  expect(refusals).toMatchObject([
    { kind: 'permanent', reason: 'too-large' },
    { kind: 'permanent', reason: 'forbidden' },
    { kind: 'permanent', reason: 'refused', message: expect.stringContaining('title') },
  ]);
  expect(proxy.calls).toHaveLength(3);
});

test('values are not found while extraction runs, which is not taken for a missing route', async () => {
  const { service, hub, analyst, enclaveId } = await againstHub();
  await hub.pauseExtraction();
  const id = await analyst.submit(enclaveId, { body: 'Seen at 203.0.113.7 with CVE-2024-3400' });
  for (let tries = 0; tries < 4; tries++)
    expect(await failure(service.reportValues(id))).toMatchObject({ reason: 'not-found' });
  await hub.resumeExtraction();
  await hub.settled();
  expect(valuesOf(await service.reportValues(id))).toEqual(['203.0.113.7', 'CVE-2024-3400']);
});

test.each(['bare', 'page', 400, 405])(
  'a route that answers %s when missing is left alone, and tried again later',
  async (missingRoute) => {
    const { service, proxy, clock } = await againstHub({ variant: { documentedOnly: true, missingRoute } });
    const search = () => service.searchReports({ from: 0, to: clock.now() }, 0);
    for (let tries = 0; tries < 5; tries++)
      expect(await failure(search())).toMatchObject({ reason: 'unsupported' });
    expect(routesOf(proxy.calls)).toEqual(Array(2).fill('POST /1.3/reports/search'));
    expect(service.lacks('searchReports')).toBe(true);

    proxy.variant.documentedOnly = false;
    clock.advance(HOUR);
    expect((await search()).items).toEqual([]);
    expect(service.lacks('searchReports')).toBe(false);
  },
);

test("a user's own key gives that user's enclaves, and a wrong one gives none", async () => {
  const { hub, clock } = await againstHub();
  const own = hub.addEnclave('Own');
  const { apiKey: key, apiSecret: secret } = hub.addUser({ [own]: 'read' });
  const options = { url: hub.url, clock, logger, env: {}, key };
  expect(await enclavesOfUser({ ...options, secret })).toMatchObject([{ id: own, create: false }]);
  expect(await enclavesOfUser({ ...options, secret: 'wrong' })).toBeUndefined();
});
