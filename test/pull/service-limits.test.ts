import { expect, test } from 'vitest';
import { DAY, HOUR } from '../../src/clock/duration.js';
import { readSyncStatus } from '../../src/store/sync/status.js';
import { pullScene, RECONCILED } from './rig.js';

const ALWAYS = Number.POSITIVE_INFINITY;
const [A, B] = ['203.0.113.7', '203.0.113.8'];
const settings = { backfill: DAY };

/** Answers the whitelist with one value a page, for as long as `valueAt` gives one for the next. */
function pageWhitelist(rig, valueAt) {
  const reply = {
    kind: 'reply',
    get body() {
      const page = Number(rig.proxy.calls.at(-1).query.pageNumber);
      return { items: [{ indicatorType: 'IP', value: valueAt(page) }], hasNext: !!valueAt(page + 1) };
    },
  };
  return rig.proxy.inject(reply, { match: 'GET /1.3/whitelist', times: ALWAYS });
}

test.for(['bare', 'page', 400, 405])(
  'a service without quota counters (%s) syncs with no failure',
  async (missingRoute) => {
    const rig = await pullScene({ settings, variant: { without: /request-quotas/, missingRoute } });
    await rig.submit(A);
    await rig.run();
    expect((await readSyncStatus(rig.store.read, rig.clock.now())).failures).toEqual([]);
    expect([await rig.values(), await rig.warnings()]).toEqual([[A], []]);
  },
);

test('a whitelist is read past its thousandth page', async () => {
  const rig = await pullScene({ settings });
  await rig.submit(`${A} ${B}`);
  pageWhitelist(rig, (page) => (page < 1000 ? `2001:db8::${page + 1}` : page === 1000 && A));
  await rig.run();
  expect(await rig.values()).toEqual([B]);
});

test('of a whitelist whose pages never end, what was read counts, nothing is lifted, and a warning says so', async () => {
  const rig = await pullScene({ settings });
  await rig.submit(`${A} ${B}`);
  await rig.analyst.whitelist(A);
  await rig.run();
  expect(await rig.values()).toEqual([B]);

  pageWhitelist(rig, () => B);
  const calls = await rig.proxy.during(() => rig.run(HOUR / 2));
  expect([await rig.values(), await rig.warnings()]).toEqual([[], ['unreachable-values']]);
  expect(calls.filter(({ route }) => route.includes('whitelist')).length).toBeLessThan(50);
});

test('metadata is asked for with the type that API 1.3 gives each value', async () => {
  const rig = await pullScene({ settings });
  const indicators = [
    ['IP4', A],
    ['DOMAIN', 'login.example.com'],
    ['SOFTWARE', 'invoice.zip'],
    ['PHONE_NUMBER', '+12025550123'],
  ].map(([type, value]) => ({ observable: { type, value }, tags: ['c2'] }));
  await rig.analyst.post('/2.0/submissions/indicators/upsert', {
    title: 'Typed',
    enclaveGuid: rig.alpha,
    content: { indicators },
  });
  await rig.run(RECONCILED);

  const asked = rig.proxy.calls.filter(({ route }) => route.includes('metadata'));
  expect(new Set(asked.map(({ status }) => status))).toEqual(new Set([200]));
  const types = new Set(
    asked.flatMap(({ body }) => body.map((each) => `${each.indicatorType} ${each.value}`)),
  );
  types.delete('undefined +12025550123');
  expect(types).toEqual(new Set([`IP ${A}`, 'URL login.example.com', 'SOFTWARE invoice.zip']));
  expect((await rig.named('login.example.com')).labels).toEqual(['c2']);
});
