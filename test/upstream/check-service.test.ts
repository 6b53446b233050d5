import { expect, test } from 'vitest';
import { HOUR } from '../../src/clock/duration.js';
import { checkService } from '../../src/server/doctor/check-service.js';
import { skewedClock } from '../support/fault-proxy.js';
import { againstHub } from './against-hub.js';
import { connect } from './canned.js';

async function setUp(options = {}) {
  const parts = await againstHub({ patient: false, ...options });
  await parts.analyst.submit(parts.enclaveId, { body: 'Seen at 203.0.113.7' });
  await parts.analyst.post('/2.0/safelist-libraries', { name: 'Partners' });
  return parts;
}

/** The findings by check, those that are `ok` left out. */
async function trouble({ service, clock }) {
  const findings = [];
  await checkService(service, clock, (finding) => findings.push(finding));
  const notable = findings.filter(({ check, result }) => result !== 'ok' && check !== 'writes');
  return Object.fromEntries(notable.map((finding) => [finding.check, finding]));
}

const saying = (result, words, remedy = '') => ({
  result,
  detail: expect.stringContaining(words),
  ...(remedy && { remedy: expect.stringContaining(remedy) }),
});

test('a sound service passes, with every call that sync reads by and none that writes', async () => {
  const parts = await setUp();
  expect(await trouble(parts)).toEqual({});
  const { reported, proxy, service } = parts;
  const tried = reported.map((call) => call.operation);
  expect(
    Object.keys(service)
      .filter((name) => !tried.includes(name))
      .sort(),
  ).toEqual(
    [
      ...['url', 'onCall', 'clockOffset', 'lacks', 'getReportByTrackingId'],
      ...['upsertReport', 'updateReport', 'deleteReport', 'addTag', 'removeTag'],
      ...['addToWhitelist', 'removeFromWhitelist'],
    ].sort(),
  );
  expect(proxy.calls.filter((call) => call.writes)).toEqual([]);
  expect(proxy.calls.filter((call) => call.counted)).toHaveLength(15);
});

test.each(['bare', 'page', 400, 405])(
  'with the documented calls alone (the rest answer %s), it warns of what is lost',
  async (missingRoute) => {
    const found = await trouble(await setUp({ variant: { documentedOnly: true, missingRoute } }));
    expect(Object.keys(found)).toEqual(['report search', 'submission search', 'report values']);
    expect(found).toMatchObject({
      'report search': saying('warning', 'backfill costs more'),
      'report values': saying('warning', 'CVE'),
    });
  },
);

test('a call that sync needs is a failure, and the others are still tried', async () => {
  const found = await trouble(await setUp({ variant: { without: /summaries|safelist/ } }));
  expect(Object.keys(found)).toEqual(['scores', 'safelists', 'safelist entries']);
  expect(found).toMatchObject({ scores: { result: 'failure' }, safelists: { result: 'warning' } });
});

test('a wrong secret ends the checks, and names the variables', async () => {
  expect(await trouble(await setUp({ secret: 'wrong' }))).toEqual({
    login: { check: 'login', ...saying('failure', 'HTTP 401', 'BRIDGE_UPSTREAM_SECRET') },
  });
});

test("the address of the web console, or one that ends in /api, is told from the API's", async () => {
  const { proxy, clock, credentials } = await setUp();
  const { service } = connect({ url: `${proxy.url}/api`, clock, patient: false, ...credentials });
  expect((await trouble({ service, clock })).login.remedy).toContain('BRIDGE_UPSTREAM_URL');

  proxy.outage({ kind: 'reply', body: '<html>Sign in</html>' });
  const atRoot = connect({ url: proxy.url, clock, patient: false, ...credentials });
  expect((await trouble({ ...atRoot, clock })).login.remedy).toContain('not of its web console');
});

test('missing permissions are named', async () => {
  expect(await trouble(await setUp({ rights: 'create' }))).toMatchObject({
    permissions: saying('failure', '0 readable', 'READ'),
    calls: { result: 'skipped' },
  });
  expect(await trouble(await setUp({ rights: 'read,create' }))).toMatchObject({
    permissions: saying('warning', 'CREATE without UPDATE on Incidents'),
  });
});

test("a wrong clock is a warning, and the calls go by the service's", async () => {
  const { proxy, clock: theirs, credentials } = await setUp();
  const clock = skewedClock(theirs, -3 * HOUR);
  const found = await trouble({ ...connect({ url: proxy.url, clock, ...credentials }), clock });
  expect(Object.keys(found)).toEqual(['clock']);
  expect(found.clock).toMatchObject(saying('warning', 'behind the service'));
});

test('the last of a quota is not spent', async () => {
  const parts = await setUp();
  parts.hub.setQuota({ daily: 15 });
  expect((await trouble(parts)).calls).toMatchObject(saying('skipped', 'too little quota'));
  expect(parts.proxy.calls.filter((call) => call.counted)).toEqual([]);
});

test('after a 429 nothing more is asked', async () => {
  const parts = await setUp();
  parts.proxy.inject('rate-limit', { match: 'GET /1.3/reports' });
  expect(await trouble(parts)).toMatchObject({
    'report list': saying('warning', '429', 'Try again in 2s'),
    whitelist: { result: 'skipped' },
  });
  expect(parts.proxy.calls).toHaveLength(3);
});

test('an unreadable record is a warning', async () => {
  const parts = await setUp();
  parts.proxy.inject('malformed', { match: /GET \/1.3\/reports$/ });
  expect((await trouble(parts))['report list']).toMatchObject(saying('warning', '1 unreadable'));
});
