import { expect, test } from 'vitest';
import { DAY } from '../../src/clock/duration.js';
import { pruneVersions } from '../../src/store/ledger/remove.js';
import { indicator, revise } from '../push/objects.js';
import { bridgedEnclave } from './world.js';

const views = { all: { from: 'phishing' } };

/** Each value's severities in turn, and the confidence that its revocation needs. Null is no score. */
const HISTORIES = {
  'steady.example.com': [[2, 2, 2], 50],
  'sinking.example.com': [[3, 2, 1], 85],
  'peaking.example.com': [[1, 2, 1], 50],
  'late.example.com': [[null, 1, 1], 100],
  'lapsed.example.com': [[3, 3, null], 100],
  'unscored.example.com': [[null, null, null], undefined],
};

test.for([false, true])(
  'a revocation has score 0 and the highest confidence of its id, with opencti-score: %s',
  async (isOn) => {
    const settings = { views, collections: { Phishing: { 'opencti-score': isOn } } };
    const { bridge, hub, analyst, client, clock, id, catchUp } = await bridgedEnclave({ settings });
    const values = Object.keys(HISTORIES);
    await analyst.submit(id, { body: values.join('\n') });
    for (let step = 0; step < 3; step++) {
      for (const [value, [severities]] of Object.entries(HISTORIES)) hub.score(value, severities[step]);
      for (let round = 0; round < 3; round++) {
        clock.advance(DAY);
        await catchUp();
      }
    }
    await bridge.store.write((tx) => pruneVersions(tx, clock.now() + 1, 1000));
    await analyst.whitelist(...values);
    await catchUp();

    for (const collection of [id, 'all']) {
      const revoked = await client.objects(collection, { 'match[type]': 'indicator' });
      expect(revoked).toMatchObject(values.map(() => ({ revoked: true, x_opencti_score: 0 })));
      expect(Object.fromEntries(revoked.map(({ name, confidence }) => [name, confidence]))).toEqual(
        Object.fromEntries(Object.entries(HISTORIES).map(([value, [, peak]]) => [value, peak])),
      );
      const filtered = await client.objects(collection, { 'match[confidence-gte]': 80 });
      expect(filtered.map(({ name }) => name)).toContain('sinking.example.com');
    }
  },
);

test("a view's revocation of a partner's indicator overrides its score, and keeps its extensions", async () => {
  const { client, id, catchUp } = await bridgedEnclave({ settings: { views } });
  const extensions = {
    'extension-definition--1b2f6f0e-52c5-4a4e-9d43-0c2b7a1d9e55': {
      extension_type: 'property-extension',
      rank: 1,
    },
  };
  const first = indicator('pushed.example.com', { confidence: 90, x_opencti_score: 70, extensions });
  const second = revise(first, { confidence: 20 });
  for (const version of [first, second, revise(second, { revoked: true })]) {
    await client.post(id, [version]);
    await catchUp();
  }
  expect(await client.objects('all', { 'match[type]': 'indicator' })).toMatchObject([
    { revoked: true, confidence: 90, x_opencti_score: 0, extensions },
  ]);
});
