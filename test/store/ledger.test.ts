import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readFilters } from '../../src/ledger/filters.js';
import { TLP_LEVELS, tlpRank } from '../../src/stix/tlp.js';
import { appendVersions } from '../../src/store/ledger/append.js';
import { findNewest, findVersions } from '../../src/store/ledger/lookup.js';
import { readManifestPage, readObjectPage } from '../../src/store/ledger/page.js';
import {
  pruneVersions,
  releaseObjects,
  removeVersions,
  withholdObjects,
} from '../../src/store/ledger/remove.js';
import { addCollection, scratchStore } from '../support/store.js';

const NOW = Date.UTC(2026, 0, 15);
const idOf = (number, type = 'indicator') =>
  `${type}--00000000-0000-4000-8000-${`${number}`.padStart(12, '0')}`;
const dayOf = (day) => new Date(Date.UTC(2025, 0, day)).toISOString();

function version(number, { day = 1, rank = null, type = 'indicator', ...rest } = {}) {
  return {
    object: { type, id: idOf(number, type), modified: dayOf(day), ...rest },
    tlpRank: rank,
    owner: null,
  };
}

async function ledger(given?) {
  const store = given ?? (await scratchStore());
  const { key } = await addCollection(store);
  const queryOf = (query) => ({
    collection: key,
    ceiling: 'red',
    defaultTlp: 'amber',
    versions: ['last'],
    ...query,
  });
  return {
    store,
    key,
    queryOf,
    add: (versions, now = NOW) => store.write((tx) => appendVersions(tx, key, versions, now)),
    async read(query = {}, { after = 0, limit = 1000, maxBytes = 2 ** 21 } = {}) {
      const objects = [];
      for (let page = { more: true, last: after }; page?.more; ) {
        page = await readObjectPage(store.read, queryOf(query), { after: page.last, limit, maxBytes });
        if (!page) break;
        const items = JSON.parse(`[${page.content}]`);
        expect(items.length).toBe(page.count);
        expect(page.count).toBeLessThanOrEqual(limit);
        objects.push(...items);
      }
      return objects;
    },
  };
}

test('dates increase in commit order, whatever the clock does, and a commit ends on a millisecond', async () => {
  const { add } = await ledger();
  const clock = [NOW, NOW, NOW - 3_600_000, NOW + 5];
  const commits = await Promise.all(
    clock.map((now, commit) =>
      add(
        [1, 2, 3].map((n) => version(commit * 10 + n)),
        now,
      ),
    ),
  );
  const dates = commits.flat();
  expect(dates).toEqual([...new Set(dates)].sort((a, b) => a - b));
  expect(commits.map((commit) => commit.at(-1) % 1000)).toEqual([0, 0, 0, 0]);
  for (const [index, [first]] of commits.entries()) expect(first).toBeGreaterThan(clock[index] * 1000);
});

test('a failed transaction leaves nothing, and the next one works', async () => {
  const { add, read } = await ledger();
  await add([version(1)]);
  await expect(add([version(2), version(1)])).rejects.toThrow();
  await add([version(3)]);
  expect((await read()).map(({ id }) => id)).toEqual([idOf(1), idOf(3)]);
});

test('text is served byte for byte', async () => {
  const { add, store, queryOf } = await ledger();
  const json = `{"id": "${idOf(1)}", "n": 1.50e400, "name": "\\u0000\\ud800 ' é 𝄞"}`;
  await add([{ ...version(1, { labels: ['\0', '\ud800'] }), json }]);
  const page = await readObjectPage(store.read, queryOf({}), { after: 0, limit: 1, maxBytes: 1 });
  expect(`${page.content}`).toBe(json);
});

test('a page stops at its byte cap, and always holds one version', async () => {
  const { add, store, queryOf } = await ledger();
  await add([1, 2, 3].map((n) => version(n, { name: 'x'.repeat(1000) })));
  const pageOf = (maxBytes) => readObjectPage(store.read, queryOf({}), { after: 0, limit: 10, maxBytes });
  expect(await pageOf(10)).toMatchObject({ count: 1, more: true });
  expect(await pageOf(2500)).toMatchObject({ count: 2, more: true });
  expect(await pageOf(4000)).toMatchObject({ count: 3, more: false });
});

test('pages are full and in order, whether or not other collections and hidden versions lie between', async () => {
  const [ours, ids] = [await ledger(), []];
  const theirs = await ledger(ours.store);
  for (let run = 0; run < 6; run++) {
    const numbers = Array.from({ length: 150 }, (_, n) => run * 150 + n);
    await ours.add(numbers.map((n) => version(n, { rank: n % 150 < run * 20 ? 4 : 0 })));
    ids.push(...numbers.filter((n) => n % 150 >= run * 20).map((n) => idOf(n)));
    if (run % 2) await theirs.add([version(9000 + run)]);
  }
  const query = ours.queryOf({ ceiling: 'green' });
  for (let at = 0, after = 0; at < ids.length; at += 100) {
    const page = await readObjectPage(ours.store.read, query, { after, limit: 100, maxBytes: 2 ** 21 });
    expect(JSON.parse(`[${page.content}]`).map(({ id }) => id)).toEqual(ids.slice(at, at + 100));
    expect(page.more).toBe(at + 100 < ids.length);
    after = page.last;
  }
});

test('rare matches are found across many slices', async () => {
  const { add, read } = await ledger();
  const rare = { type: 'malware', labels: ['Rare'], confidence: 7, rank: 0, name: 'needle' };
  await add(
    Array.from({ length: 7000 }, (_, n) => version(n, n % 3000 === 999 ? rare : { labels: ['common'] })),
  );
  const expected = [999, 3999, 6999].map((n) => idOf(n, 'malware'));
  const queries = ['type=malware', 'labels=rare', 'confidence-lte=10', 'name=needle'].map((text) =>
    readFilters(text),
  );
  for (const query of [...queries, { ceiling: 'green' }]) {
    expect((await read(query, { limit: 2 })).map(({ id }) => id)).toEqual(expected);
  }
  expect(await read(readFilters('labels=common'), { limit: 5000 })).toHaveLength(6997);
});

test('what comes back into service is dated anew, so that a poller who has passed it gets it', async () => {
  const { add, read, store, key } = await ledger();
  const [, , newest, after] = await add([version(1), version(2), version(2, { day: 2 }), version(3)]);
  await store.write((tx) => withholdObjects(tx, key, [idOf(1)], NOW));
  expect((await read({ versions: ['all'] })).map(({ id }) => id)).not.toContain(idOf(1));
  await store.write((tx) => releaseObjects(tx, key, [idOf(1)], NOW));
  await store.write((tx) => removeVersions(tx, key, [newest], NOW));
  expect(await read({}, { after })).toEqual([version(1).object, version(2).object]);
});

test('pruning takes old superseded versions, and never the newest', async () => {
  const { add, store, key } = await ledger();
  await add([version(1), version(1, { day: 2 }), version(2)]);
  await add([version(1, { day: 3 })], NOW + 1000);
  expect(await store.write((tx) => pruneVersions(tx, NOW + 500, 10))).toBe(1);
  expect(await store.write((tx) => pruneVersions(tx, NOW * 2, 10))).toBe(1);
  const left = await findVersions(store.read, key, [idOf(1), idOf(2)]);
  expect([...left.values()].flat().map((head) => head.version)).toEqual([dayOf(3), dayOf(1)]);
  expect((await findNewest(store.read, key, [idOf(1)])).get(idOf(1)).version).toBe(dayOf(3));
});

test('any query, paged at any size, gives what a plain list would', async () => {
  const store = await scratchStore();
  const spec = fc.record({
    number: fc.nat(7),
    day: fc.integer({ min: 1, max: 4 }),
    rank: fc.constantFrom(null, 0, 1, 2, 4),
    confidence: fc.constantFrom(undefined, 15, 85),
    labels: fc.subarray(['a', 'B']),
  });
  const history = fc.uniqueArray(spec, { selector: ({ number, day }) => `${number} ${day}`, maxLength: 24 });
  const question = fc.record({
    versions: fc.constantFrom(['last'], ['all'], ['first'], ['first', 'last'], [dayOf(2), 'last']),
    ceiling: fc.constantFrom(...TLP_LEVELS),
    defaultTlp: fc.constantFrom('green', 'red'),
    filters: fc.subarray([
      'type=report',
      'labels=b',
      'confidence-gte=50',
      `id=${idOf(1)},${idOf(2, 'report')}`,
    ]),
    limit: fc.integer({ min: 1, max: 5 }),
  });
  const property = fc.asyncProperty(
    history,
    fc.array(question, { minLength: 6 }),
    async (specs, questions) => {
      const { add, read, queryOf } = await ledger(store);
      const all = specs.map(({ number, ...rest }) =>
        version(number, { ...rest, type: number % 2 ? 'indicator' : 'report' }),
      );
      for (let at = 0; at < all.length; at += 5) await add(all.slice(at, at + 5));

      for (const { filters, limit, ...rest } of questions) {
        const query = { ...rest, ...readFilters(filters.join('&')) };
        const visible = ({ tlpRank: rank }) => (rank ?? tlpRank(query.defaultTlp)) <= tlpRank(query.ceiling);
        const expected = all.filter((each) => {
          const { id, type, modified } = each.object;
          const family = all
            .filter(({ object }) => object.id === id)
            .sort((a, b) => a.object.modified.localeCompare(b.object.modified));
          const names = [
            'all',
            modified,
            each === family.find(visible) && 'first',
            each === family.at(-1) && 'last',
          ];
          return (
            query.versions.some((name) => names.includes(name)) &&
            visible(each) &&
            visible(family.at(-1)) &&
            (query.ids?.includes(id) ?? true) &&
            (query.types?.includes(type) ?? true) &&
            (query.test?.(each.object) ?? true)
          );
        });
        expect(await read(query, { limit })).toEqual(expected.map(({ object }) => object));
        const manifest = await readManifestPage(store.read, queryOf(query), { after: 0, limit: 100 });
        expect(manifest?.content.map(({ id }) => id) ?? []).toEqual(expected.map(({ object }) => object.id));
      }
    },
  );
  await fc.assert(property, { seed: 21, numRuns: 40 });
});
