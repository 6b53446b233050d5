import { sql } from 'kysely';
import { formatDateAdded } from '../../../src/ledger/date-added.js';
import { markingRank } from '../../../src/stix/markings.js';
import { tlpMarking } from '../../../src/stix/tlp.js';
import { findCollection } from '../../../src/store/collections.js';
import { appendVersions } from '../../../src/store/ledger/append.js';
import { openStore } from '../../../src/store/open.js';
import { PAGE } from './client.js';
import { indicator, indicators } from './indicators.js';

/** How many objects of each rare kind a filled collection has. */
export const RARE = 20;
const PAGES_PER_COMMIT = 100;

function rareObjects() {
  const { type, id, indicator_types, pattern, pattern_type, valid_from, ...common } = indicator();
  return [
    { ...common, type: 'campaign', id: id.replace(type, 'campaign') },
    indicator({ labels: ['rare'] }),
    indicator({ confidence: 99 }),
    indicator({ object_marking_refs: [tlpMarking('green').id] }),
  ];
}

/** Writes straight to the ledger, which is several times quicker than posting. Notes some ids and a date in each page. */
export async function fill({ location, collectionId }, size, make = () => indicators(PAGE)) {
  const store = await openStore(location);
  const { key } = await findCollection(store.read, collectionId);
  const [ids, marks] = [[], []];
  const pages = size / PAGE;
  for (let start = 0; start < pages; start += PAGES_PER_COMMIT) {
    await store.write(async (tx) => {
      if (store.dialect === 'sqlite') await sql`pragma cache_size = -2000000`.execute(tx);
      for (let page = start; page < Math.min(start + PAGES_PER_COMMIT, pages); page++) {
        const objects = make();
        if (page % (pages / RARE) === 0) objects.splice(0, 4, ...rareObjects());
        const versions = objects.map((object) => ({
          object,
          tlpRank: markingRank(object, () => undefined),
          owner: 'bench',
        }));
        const [first] = await appendVersions(tx, key, versions, Date.now());
        marks.push(formatDateAdded(first - 1));
        ids.push(...objects.slice(-100).map(({ id }) => id));
      }
    });
  }
  // As a database that grew over months would be. Otherwise its vacuum runs beside the measuring.
  if (store.dialect === 'postgres') await sql`vacuum analyze`.execute(store.read);
  await store.close();
  return { ids, marks };
}
