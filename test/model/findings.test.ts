// Faults that random histories meet too seldom for the quick run to guard against.
import { expect, test } from 'vitest';
import { MINUTE } from '../../src/clock/duration.js';
import { pullScene, RECONCILED, tlpOf } from '../pull/rig.js';

const [A, B] = ['203.0.113.7', '203.0.113.8'];

/** Submits a report that is old when pull first reads it, so that its youth is no reason for a second reading. */
async function submitOld(rig, body, fields = {}) {
  const id = await rig.submit(body, fields);
  rig.clock.advance(20 * MINUTE);
  return id;
}

test('a value that came malformed is asked for again', async () => {
  const rig = await pullScene();
  await submitOld(rig, `${A} ${B}`);
  rig.proxy.inject('malformed', { match: '{id}/indicators' });
  await rig.run(RECONCILED);
  expect(await rig.values()).toEqual([A, B]);
});

test('an address that the service hid returns when its block leaves the whitelist', async () => {
  const rig = await pullScene({ variant: { hidesWhitelisted: true } });
  await rig.analyst.whitelist('203.0.113.0/24');
  await submitOld(rig, `From 198.51.100.1 to ${A}.`);
  await rig.run();
  await rig.analyst.unwhitelist('203.0.113.0/24');
  await rig.run(RECONCILED);
  expect(await rig.values()).toEqual(['198.51.100.1', A]);
});

test('new text is not served under a marking that was taken off', async () => {
  const rig = await pullScene();
  const id = await submitOld(rig, 'For everyone', { tags: ['tlp-clear'] });
  await rig.run();
  await rig.analyst.tag(id, [], ['tlp-clear']);
  await rig.analyst.edit(id, { body: 'For members' });
  await rig.run(5 * MINUTE);
  const early = await rig.versions();
  await rig.run(5 * MINUTE);
  const served = [...early, ...(await rig.versions())].filter(
    ({ description }) => description === 'For members',
  );
  expect(served.map(tlpOf)).toEqual(['amber']);
});

test('a value that the search shows while its report is late is not published without it', async () => {
  const rig = await pullScene();
  await rig.submit(A, { tags: ['tlp-red'] });
  const arrive = rig.proxy.inject('empty', { match: /(GET \/1.3\/reports|reports\/search)$/, times: 1000 });
  await rig.run(12 * MINUTE);
  expect(await rig.values()).toEqual([]);
  arrive();
  await rig.cycle();
  expect(await rig.values()).toEqual([A]);
});

test('what is added to a report after it moved is not published in its old enclave', async () => {
  const rig = await pullScene({ variant: { slowExtractionMs: MINUTE } });
  const closed = rig.addEnclave('Closed');
  const id = await rig.submit(A);
  await rig.run();
  await rig.analyst.move(id, closed);
  await rig.analyst.edit(id, { body: B });
  rig.clock.advance(2 * MINUTE);
  await rig.run(RECONCILED);
  expect((await rig.versions()).map(({ name }) => name)).not.toContain(B);
  expect(await rig.values(closed)).toEqual([B]);
});
