import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { HOUR } from '../../src/clock/duration.js';
import { addSource, pollSourceNow } from '../../src/operations/sources/sources.js';
import { addView } from '../../src/operations/views.js';
import { taxiiClient } from '../support/bridge.js';
import { startSite } from '../support/site.js';
import { consoleScene, indicator } from './rig.js';

const TOKEN = 'a-token:for-the-scraper';
let rig: Awaited<ReturnType<typeof consoleScene>>;

beforeAll(async () => {
  rig = await consoleScene({ settings: { 'metrics-token': TOKEN, 'reconcile-interval': '2m' } });
  rig.hub.setQuota({ daily: 100_000 });
  await rig.submit('Open', 'Seen at 203.0.113.5 and 203.0.113.6');
  await rig.submit('Secret', 'Seen at 203.0.113.7', { tags: ['tlp:red'] });
  await rig.run(4);
});
afterAll(() => rig.close());

const withToken = (token) =>
  taxiiClient(rig.bridge.url).call('GET', '/metrics', { headers: { authorization: `Bearer ${token}` } });

function samples({ text }) {
  const lines = text.split('\n').filter((line) => line.startsWith('bridge_'));
  return Object.fromEntries(
    lines.map((line) => line.split(' ')).map(([name, value]) => [name, Number(value)]),
  );
}

test('metrics are for the token and for operators, and the token opens nothing else', async () => {
  expect((await taxiiClient(rig.bridge.url).get('/metrics')).status).toBe(401);
  expect((await withToken(`${TOKEN}x`)).status).toBe(401);
  expect((await (await rig.bridge.account()).get('/metrics')).status).toBe(403);
  expect((await (await rig.operator()).get('/metrics')).status).toBe(200);
  expect((await withToken(TOKEN)).headers['content-type']).toContain('text/plain');
  const headers = { authorization: `Bearer ${TOKEN}` };
  expect((await taxiiClient(rig.bridge.url).call('GET', '/taxii2/', { headers })).status).toBe(401);
});

test("objects are counted under the scraper's ceiling", async () => {
  const name = 'bridge_collection_objects{collection="alpha",kind="indicator"}';
  expect(samples(await withToken(TOKEN))[name]).toBe(3);
  expect(samples(await (await rig.operator({ maxTlp: 'green' })).get('/metrics'))[name]).toBe(2);
});

test('the manual lists exactly the metrics that there are', async () => {
  const partner = await rig.bridge.account();
  await addView(rig.bridge.context, 'firewall', { from: 'alpha' });
  await partner.post('alpha', [indicator('microsoft.com')]);
  await rig.bridge.duties.views.run();
  await partner.objects('alpha');
  const site = await startSite();
  site.pages['/feed'] = '192.0.2.1\n';
  await addSource(rig.bridge.context, 'feed', { url: `${site.url}/feed`, format: 'list' });
  await pollSourceNow(rig.bridge.context, 'feed');
  await rig.bridge.access.audit.flush();
  const served = [...(await withToken(TOKEN)).text.matchAll(/^# TYPE (bridge_\w+)/gm)].map(
    ([, name]) => name,
  );
  const manual = readFileSync(new URL('../../docs/monitoring.md', import.meta.url), 'utf8');
  expect(new Set(manual.match(/\bbridge_\w+/g))).toEqual(new Set(served));
});

test('callers cannot add series', async () => {
  await taxiiClient(rig.bridge.url).get('/intel/collections/made-up-name/objects/');
  await taxiiClient(rig.bridge.url).get('/made-up-name');
  const { text } = await withToken(TOKEN);
  expect(text).toContain('route="objects",method="GET",status="401"');
  expect(text).not.toContain('made-up-name');
});

test('an outage shows as staleness and outbox age, and recovery clears both', async () => {
  const before = samples(await withToken(TOKEN));
  expect(before).toMatchObject({ bridge_sync_up: 1, bridge_outbox_oldest_age_seconds: 0 });

  const recover = rig.proxy.inject('server-error', { times: Number.POSITIVE_INFINITY });
  await (await rig.bridge.account()).post('alpha', [indicator('198.51.100.1')]);
  await rig.run(2, HOUR / 2);
  const during = samples(await withToken(TOKEN));
  expect(during).toMatchObject({
    bridge_sync_up: 0,
    bridge_outbox_depth: 1,
    bridge_sync_last_success_timestamp_seconds: before.bridge_sync_last_success_timestamp_seconds,
    'bridge_problems{severity="error"}': 1,
  });
  expect(during.bridge_outbox_oldest_age_seconds).toBeGreaterThanOrEqual(3600);

  recover();
  await rig.run(2, HOUR / 2);
  expect(samples(await withToken(TOKEN))).toMatchObject({ bridge_sync_up: 1, bridge_outbox_depth: 0 });
});
