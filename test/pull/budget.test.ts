import { expect, test } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../src/clock/duration.js';
import { manualClock } from '../support/clock.js';
import { address, pullScene } from './rig.js';

const DEFAULT_INTERVALS = { syncInterval: MINUTE, reconcileInterval: 6 * HOUR };
const MIDNIGHT = Date.UTC(2026, 0, 15);

const counted = (calls) => calls.filter((call) => call.counted);
const bodyOf = (n) => Array.from({ length: 20 }, (_, at) => address(n * 20 + at)).join('\n');

test('an idle cycle costs one listing call, however many enclaves there are', async () => {
  const rig = await pullScene({ settings: DEFAULT_INTERVALS });
  for (let n = 0; n < 20; n++) await rig.submit(address(n), { enclave: rig.addEnclave(`Enclave ${n}`) });
  await rig.run(MINUTE);
  const cycle = counted(await rig.proxy.during(rig.cycle));
  expect(cycle.map((call) => call.route)).toEqual(['GET /1.3/reports']);

  // Between them, the whitelist and safelists every fifth cycle, and four searches every tenth.
  const calls = counted(await rig.proxy.during(() => rig.run(10 * MINUTE)));
  expect(calls.filter((call) => call.route === 'GET /1.3/reports')).toHaveLength(10);
  expect(calls.length).toBeLessThanOrEqual(10 + 2 * 2 + 4);
});

test.each([
  ['the hub', {}],
  ['a service with only the documented operations', { documentedOnly: true }],
])('a new report of 20 values costs at most 3 calls, amortised, against %s', async (_, variant) => {
  const rig = await pullScene({ variant, settings: { ...DEFAULT_INTERVALS, backfill: DAY } });
  await rig.run(10 * MINUTE);
  const idle = counted(await rig.proxy.during(() => rig.run(10 * MINUTE)));
  for (let n = 0; n < 20; n++) await rig.submit(bodyOf(n), { tags: ['tlp-green'] });
  const busy = counted(await rig.proxy.during(() => rig.run(10 * MINUTE)));
  expect(await rig.values()).toHaveLength(400);
  expect(busy.length - idle.length).toBeLessThanOrEqual(3 * 20);
});

test('a new report that arrives alone costs 3 calls', async () => {
  const rig = await pullScene({ settings: { ...DEFAULT_INTERVALS, backfill: DAY } });
  await rig.run(MINUTE);
  await rig.submit(bodyOf(0));
  const calls = counted(await rig.proxy.during(rig.cycle));
  expect(await rig.values()).toHaveLength(20);
  expect(calls.filter((call) => call.route !== 'GET /1.3/reports')).toHaveLength(3);
});

test.each([
  ['the hub', {}],
  ['a service with only the documented operations', { documentedOnly: true }],
])('a day on a quota of 300 stays within it and stays useful, against %s', async (_, variant) => {
  const rig = await pullScene({
    variant: { ...variant, dailyQuota: 300 },
    settings: DEFAULT_INTERVALS,
    clock: manualClock(MIDNIGHT - 10 * DAY),
  });
  for (let n = 0; n < 60; n++) {
    await rig.submit(bodyOf(100 + n), { title: `Old ${String(n).padStart(2, '0')}` });
    rig.clock.advance(4 * HOUR - 1);
  }

  async function minutesUntil(happened) {
    let minutes = 0;
    for (; !(await happened()) && minutes < 240; minutes += 5) await rig.run(5 * MINUTE);
    return minutes;
  }
  const [arrivals, revocations] = [[], []];
  for (let n = 0; n < 11; n++) {
    await rig.run(Math.max(0, MIDNIGHT + 2 * n * HOUR + 7 * MINUTE - rig.clock.now()));
    await rig.submit(bodyOf(n), { title: `New ${n}` });
    arrivals.push(await minutesUntil(() => rig.named(`New ${n}`)));
    if (n % 4 !== 1) continue;
    await rig.analyst.whitelist(address(n * 20));
    revocations.push(await minutesUntil(async () => !(await rig.named(address(n * 20)))));
  }
  await rig.run(MIDNIGHT + DAY - MINUTE - rig.clock.now());

  const old = (await rig.names('report')).filter((name) => name.startsWith('Old'));
  expect(rig.proxy.calls.filter((call) => call.status === 429)).toEqual([]);
  // A fifth is the company's, and a tenth of the rest is delivery's.
  expect(counted(rig.proxy.calls).length).toBeLessThanOrEqual(300 * 0.8 * 0.9);
  expect(Math.max(...arrivals)).toBeLessThanOrEqual(45);
  expect(Math.max(...revocations)).toBeLessThanOrEqual(90);
  expect(old.length).toBeGreaterThanOrEqual(10);
  expect(old).toContain('Old 59');
  expect(old).not.toContain('Old 00');
});

test("what the company's other tools use is taken from pull's share, and the reserve stays free", async () => {
  const rig = await pullScene({
    settings: { ...DEFAULT_INTERVALS, quotaReserve: 0.5 },
    clock: manualClock(MIDNIGHT + 20 * HOUR),
  });
  for (let n = 0; n < 60; n++) await rig.submit(address(n));
  rig.hub.setQuota({ daily: 200 });
  for (let call = 0; call < 40; call++) await rig.analyst.get('/1.3/whitelist');
  await rig.run(4 * HOUR - MINUTE);
  const [quota] = await rig.analyst.get('/1.3/request-quotas');
  expect(quota.usedRequests).toBeLessThanOrEqual(100);
  expect((await rig.values()).length).toBeGreaterThan(0);
});

test('a backfill resumes after a restart without reading a report twice', async () => {
  const rig = await pullScene({ settings: { ...DEFAULT_INTERVALS, backfill: 10 * DAY } });
  for (let n = 0; n < 70; n++) {
    await rig.submit(address(n));
    rig.clock.advance(HOUR);
  }
  const stop = new AbortController();
  const isValues = (call) => call.route.endsWith('{id}/indicators');
  rig.proxy.inject('delay', {
    match: () => rig.proxy.calls.filter(isValues).length === 20 && stop.abort(),
  });
  await rig.bridge.duties.pull.run(stop.signal);
  expect((await rig.values()).length).toBeLessThan(70);

  await rig.restart();
  await rig.run();
  expect(await rig.values()).toHaveLength(70);
  expect(rig.proxy.calls.filter(isValues)).toHaveLength(70);
});
