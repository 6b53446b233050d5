import { expect, test } from 'vitest';
import { findCollection } from '../../src/store/collections.js';
import { readManifestPage } from '../../src/store/ledger/page.js';
import { encodeCursor } from '../../src/taxii/cursor.js';
import { sharedBridge } from '../conformance/fixture.js';
import { indicator, marked, revise } from '../push/objects.js';

const shared = sharedBridge();

test('the first version is the first that the caller may see, so a stricter one before it does not show', async () => {
  const red = indicator('a.example.com', marked('red'));
  const second = revise(red, marked('green'));
  const { id, list } = await shared.collection([red, second, revise(second)]);
  const green = await shared.bridge.account(['*:read'], { maxTlp: 'green' });
  expect(await green.objects(id, { 'match[version]': 'first' })).toEqual([second]);
  expect(await list({ 'match[version]': 'first' })).toEqual([red]);
});

test('a made-up cursor cannot repeat a filter, which would multiply the work of a request', async () => {
  const { id, get } = await shared.collection([indicator('a.example.com', { confidence: 50 })]);
  const statusWith = async (...filters) =>
    (
      await get('objects/', {
        next: encodeCursor({ scope: id, origin: 0, position: 0, filters: filters.join('&') }),
      })
    ).status;
  expect(await statusWith('confidence-gte=0')).toBe(200);
  expect(await statusWith('confidence-gte=0', 'confidence-gte=0')).toBe(400);
});

test('a version that comes into sight while a page is read pushes no other out unnoticed', async () => {
  const first = indicator('a.example.com', marked('green'));
  const tightened = revise(first, marked('red'));
  const last = indicator('b.example.com', marked('green'));
  const { id, add } = await shared.collection([first, tightened, last]);
  const { read } = shared.bridge.store;
  let loosened = false;
  const racing = read.withPlugin({
    transformQuery: ({ node }) => node,
    async transformResult({ result }) {
      // Between measuring the page and reading it.
      if (!loosened && result.rows[0]?.bytes) {
        loosened = true;
        await add(revise(tightened, marked('green')));
      }
      return result;
    },
  });
  const { key } = await findCollection(read, id);
  const query = { collection: key, ceiling: 'green', defaultTlp: 'amber', versions: ['all'] };
  // Rows that are chosen by id are always measured first.
  const page = await readManifestPage(
    racing,
    { ...query, ids: [first.id, last.id] },
    { after: 0, limit: 10 },
  );
  expect([loosened, page.content.map((entry) => entry.id), page.more]).toEqual([true, [first.id], true]);
});
