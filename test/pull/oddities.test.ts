import { describe, expect, test } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../src/clock/duration.js';
import { readPullState } from '../../src/store/sync/state.js';
import { address, pullScene, RECONCILED, tlpOf } from './rig.js';

const A = '203.0.113.7';
const ALWAYS = Number.POSITIVE_INFINITY;
const LIST = /^GET \/1.3\/reports$/;

/** Submits reports of one value each, `apart` milliseconds apart, and returns the values. */
async function submitMany(rig, count, { first = 0, apart = 1, enclave = rig.alpha } = {}) {
  const values = Array.from({ length: count }, (_, n) => address(first + n));
  for (const body of values) {
    rig.clock.advance(apart);
    await rig.analyst.submit(enclave, { body });
  }
  return values.sort();
}

describe.each([
  ['inclusive', false],
  ['exclusive', true],
])('with %s time bounds', (_, exclusiveBounds) => {
  test('ties that straddle a page, and more than a page on one millisecond, are all read', async () => {
    const rig = await pullScene({ variant: { exclusiveBounds }, settings: { backfill: DAY } });
    const values = await submitMany(rig, 3, { first: 200 });
    for (const [first, count] of [
      [0, 30],
      [100, 10],
      [150, 20],
    ]) {
      rig.clock.advance(1);
      values.push(...(await submitMany(rig, count, { first, apart: 0 })));
    }
    await rig.run();
    expect(await rig.values()).toEqual(values.sort());
    expect(await rig.warnings()).toEqual([]);

    const before = await rig.versions();
    await rig.run(RECONCILED);
    expect(await rig.versions()).toEqual(before);
  });

  test('an absence of several days, longer than a window of the list, loses nothing', async () => {
    const rig = await pullScene({
      variant: { exclusiveBounds, documentedOnly: true },
      settings: { backfill: DAY, reconcileInterval: 30 * DAY },
    });
    await rig.run();
    const values = await submitMany(rig, 8, { apart: DAY / 2 });
    values.push(...(await submitMany(rig, 30, { first: 100 })));
    await rig.restart();
    await rig.cycle();
    expect(await rig.values()).toEqual(values.sort());
  });
});

test('ties that no listing can reach raise a warning', async () => {
  const rig = await pullScene({ variant: { documentedOnly: true }, settings: { backfill: DAY } });
  const beta = rig.addEnclave('Beta');
  const [earlier] = await submitMany(rig, 1, { first: 100 });
  rig.clock.advance(1);
  await submitMany(rig, 27, { apart: 0 });
  const others = await submitMany(rig, 5, { first: 50, apart: 0, enclave: beta });
  await rig.run();
  expect(await rig.warnings()).toEqual(['unreachable-reports']);
  expect(await rig.values()).toHaveLength(26);
  expect(await rig.values()).toContain(earlier);
  expect(await rig.values(beta)).toEqual(others);
});

test('a search that reaches its cap is split by time until all of it is read', async () => {
  const rig = await pullScene({ settings: { backfill: DAY } });
  await rig.submit('A report');
  await rig.analyst.submitValues(rig.alpha, A);
  rig.clock.advance(HOUR);
  await rig.analyst.submitValues(rig.alpha, '203.0.113.8');
  // As if 10,000 later entries hid the earlier one from every window that holds both.
  const change = (page) =>
    page.items.length > 1
      ? { items: page.items.slice(0, 1), responseMetadata: { totalItems: 10_000 } }
      : page;
  rig.proxy.variant.without = /^GET \/1.3\/indicators$|observables\/search/;
  rig.proxy.inject({ kind: 'rewrite', change }, { match: '2.0/indicators/search', times: ALWAYS });
  await rig.run(15 * MINUTE);
  expect(await rig.values()).toEqual([A, '203.0.113.8']);
});

test('more entries on one instant than a search can show raise a warning', async () => {
  const rig = await pullScene({ settings: { backfill: DAY } });
  await rig.analyst.submitValues(rig.alpha, A);
  const change = (page) => ({ ...page, responseMetadata: { totalItems: 10_000 * page.items.length } });
  rig.proxy.inject({ kind: 'rewrite', change }, { match: '2.0/indicators/search', times: ALWAYS });
  await rig.run();
  expect(await rig.warnings()).toContain('unreachable-values');
});

test('reports that reach the list late, below a full page of later ones, need no reconciliation', async () => {
  const rig = await pullScene({ settings: { syncInterval: MINUTE, reconcileInterval: DAY, backfill: DAY } });
  await rig.run();
  const late = await rig.submit(A);
  const values = await submitMany(rig, 30);
  const change = (page) => ({ ...page, items: page.items.filter(({ id }) => id !== late) });
  rig.proxy.inject({ kind: 'rewrite', change }, { match: LIST, times: ALWAYS });
  await rig.run(3 * MINUTE);
  expect(await rig.values()).toEqual(values);
  rig.proxy.calm();
  await rig.run(20 * MINUTE);
  expect(await rig.values()).toContain(A);
});

test('a report waits for a slow extraction', async () => {
  const rig = await pullScene({ variant: { slowExtractionMs: 7 * MINUTE } });
  await rig.submit(A);
  await rig.run(6 * MINUTE);
  expect(await rig.live('report')).toEqual([]);
  await rig.run(10 * MINUTE);
  expect(await rig.values()).toEqual([A]);
  expect((await rig.versions()).filter((object) => object.type === 'report')).toHaveLength(1);
});

test('an extraction that does not end delays its report for a bounded time, and is retried', async () => {
  const rig = await pullScene();
  rig.hub.pauseExtraction();
  await rig.submit(A, { tags: ['tlp-red'] });
  await rig.run(16 * MINUTE);
  expect(tlpOf(await rig.named('Report'))).toBe('red');
  expect(await rig.warnings()).toEqual(['slow-extraction']);

  rig.hub.resumeExtraction();
  await rig.hub.settled();
  await rig.run(RECONCILED);
  expect((await rig.named('Report')).object_refs).toEqual([(await rig.named(A)).id]);
  expect(await rig.warnings()).toEqual([]);
});

test.each([
  ['ahead', 2 * DAY],
  ['behind', -2 * DAY],
])('a service whose clock is two days %s loses nothing', async (_, skew) => {
  const rig = await pullScene({ skew, settings: { backfill: DAY } });
  const values = await submitMany(rig, 2);
  await rig.run();
  values.push(...(await submitMany(rig, 27, { first: 100 })));
  await rig.cycle();
  expect(await rig.values()).toEqual(values.sort());
  await rig.expectSound();
});

test('a clock that steps back stops nothing, and versions stay in order', async () => {
  const rig = await pullScene();
  const id = await rig.submit(A);
  await rig.run(10 * MINUTE);
  const before = await rig.named('Report');
  rig.clock.advance(-HOUR);
  await rig.analyst.edit(id, { title: 'Edited' });
  await rig.run(15 * MINUTE);
  expect((await rig.named('Edited')).modified > before.modified).toBe(true);
});

test.each([
  ['the report list', LIST],
  ['the enclave list', /enclaves$/],
  ["a report's values", /\{id\}\/indicators/],
  ["a report's tags", /\{id\}\/.*tags/],
  ['the summaries', /summaries/],
  ['the metadata', /metadata/],
  ['the whitelist', /whitelist/],
  ['the indicator search', /2.0\/indicators\/search/],
])('one empty reply from %s changes nothing', async (_, match) => {
  const rig = await pullScene({
    variant: { documentedOnly: false, without: /submissions/ },
    settings: { backfill: DAY },
  });
  rig.hub.score(A, 3);
  await rig.analyst.whitelist('203.0.113.9');
  await rig.submit(`${A} 203.0.113.9`, { tags: ['tlp-red', 'kept'] });
  await rig.run();
  const before = await rig.versions();
  rig.proxy.inject('empty', { match });
  const calls = await rig.proxy.during(() => rig.run(RECONCILED));
  expect(calls.filter((call) => call.fault)).toHaveLength(1);
  expect(await rig.versions()).toEqual(before);
});

test('a report that is missed by a listing and denied once is not revoked', async () => {
  const rig = await pullScene();
  await rig.submit(A);
  await rig.run();
  const before = await rig.versions();
  rig.proxy.inject('empty', { match: LIST, times: 2 });
  rig.proxy.inject('not-found', { match: /^GET \/1.3\/reports\/\{id\}$/ });
  const calls = await rig.proxy.during(() => rig.run(RECONCILED));
  expect(calls.filter((call) => call.fault)).toHaveLength(3);
  expect(await rig.versions()).toEqual(before);
});

test('one malformed record blocks no other, and raises a warning', async () => {
  const rig = await pullScene({ settings: { backfill: DAY } });
  const values = await submitMany(rig, 3);
  rig.proxy.inject('malformed', { match: LIST, times: ALWAYS });
  await rig.run();
  expect(await rig.values()).toEqual(values.slice(0, 2));
  expect(await rig.warnings()).toEqual(['malformed-record']);
});

test('a report that keeps failing blocks no other', async () => {
  const rig = await pullScene({ settings: { backfill: DAY } });
  const broken = await rig.submit(A);
  const values = await submitMany(rig, 12);
  const match = (call) => `${call.path} ${call.query.submissionId}`.includes(broken);
  rig.proxy.inject('server-error', { match, times: ALWAYS });
  await rig.run(20 * MINUTE);
  expect(await rig.values()).toEqual(values);
  expect(await rig.warnings()).toEqual(['unreadable-report']);
});

test('an outage revokes nothing, is recorded, and is caught up with', async () => {
  const rig = await pullScene();
  await rig.submit(A);
  await rig.run();
  const before = await rig.versions();
  const end = rig.proxy.outage();
  const values = await submitMany(rig, 2);
  await rig.run(RECONCILED);
  expect(await rig.versions()).toEqual(before);
  expect(await readPullState(rig.store.read, 'failures')).toHaveProperty('listing');

  end();
  await rig.run(15 * MINUTE);
  expect(await rig.values()).toEqual([...values, A]);
  expect(await readPullState(rig.store.read, 'failures')).toEqual({});
});
