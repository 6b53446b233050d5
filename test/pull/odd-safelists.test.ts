import { expect, test } from 'vitest';
import { DAY, MINUTE } from '../../src/clock/duration.js';
import { pullScene, RECONCILED } from './rig.js';

const [A, B] = ['203.0.113.7', '203.0.113.8'];
const LIBRARIES = /^GET .*safelist-libraries$/;
const LIBRARY = /^GET .*safelist-libraries\/\{id\}$/;
const ALWAYS = Number.POSITIVE_INFINITY;

/** A report of A and B, with A on a safelist. The search is left out, since its own mark would keep A revoked. */
async function safelisted() {
  const rig = await pullScene({ variant: { without: /indicators\/search/ }, settings: { backfill: DAY } });
  const { guid } = await rig.analyst.post('/2.0/safelist-libraries', { name: 'Ours' });
  const body = { entries: [{ entity: A, type: 'IP4' }] };
  await rig.analyst.ok('PATCH', `/2.0/safelist-libraries/${guid}`, { body });
  await rig.submit(`${A} ${B}`);
  await rig.run();
  return { rig, guid };
}

async function expectNeverServed(rig) {
  await rig.run(RECONCILED);
  const indicators = (await rig.versions()).filter(({ type }) => type === 'indicator');
  expect(indicators.map(({ name }) => name)).toEqual([B]);
}

test('an empty library and then an empty list of libraries lift nothing', async () => {
  const { rig } = await safelisted();
  rig.proxy.inject('empty', { match: LIBRARY });
  rig.proxy.inject('empty', { match: LIBRARIES, skip: 1 });
  await expectNeverServed(rig);
});

test('a library that no list shows counts for as long as it can be read', async () => {
  const { rig } = await safelisted();
  rig.proxy.inject('empty', { match: LIBRARIES, times: ALWAYS });
  await expectNeverServed(rig);
});

test('a library that comes back empty in two cycles lifts nothing', async () => {
  const { rig } = await safelisted();
  rig.proxy.inject('empty', { match: LIBRARY, times: 2 });
  await expectNeverServed(rig);
});

test('a whitelist that comes back empty in two cycles lifts nothing', async () => {
  const rig = await pullScene({ variant: { without: /indicators\/search/ }, settings: { backfill: DAY } });
  await rig.submit(`${A} ${B}`);
  await rig.run();
  await rig.analyst.whitelist(A);
  await rig.run(15 * MINUTE);
  rig.proxy.inject('empty', { match: 'GET /1.3/whitelist', times: 2 });
  await rig.run(RECONCILED);
  const versions = (await rig.versions()).filter(({ name }) => name === A);
  expect(versions.map(({ revoked }) => revoked)).toEqual([undefined, true]);
});

test('the entries of a deleted library are lifted', async () => {
  const { rig, guid } = await safelisted();
  await rig.analyst.ok('DELETE', `/2.0/safelist-libraries/${guid}`);
  await rig.run(RECONCILED);
  expect(await rig.values()).toEqual([A, B]);
  expect(await rig.warnings()).toEqual([]);
});
