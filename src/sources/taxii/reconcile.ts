import { z } from 'zod';
import { isIdentifier } from '../../stix/identifier.js';
import { isJsonObject, stringsOf } from '../../stix/object.js';
import { timestampMillis } from '../../stix/timestamp.js';
import { slices, storable } from '../../store/batch.js';
import { findVersions } from '../../store/ledger/lookup.js';
import { findSourceItems, saveSourceItems } from '../../store/sources/items.js';
import type { Filling } from '../filling.js';
import { SourceError } from '../source.js';
import { blankItem, endObjects, followedIds, servedIdOf } from './objects.js';
import type { Remote, TaxiiPage } from './pages.js';
import { Walk } from './pages.js';

/** Few enough for any server's longest URL. */
const IDS_IN_A_QUERY = 40;
/** With more than this missing, reading everything again takes fewer requests. */
const MOST_ASKED_FOR = 2000;

const manifestEntry = z.object({
  id: z.string().refine(isIdentifier),
  date_added: z.string().catch(''),
  version: z.string().optional(),
  /** TAXII 2.0's. */
  versions: z.array(z.string()).optional(),
});

/**
 * Compares the collection with the server's manifest: fetches what polling missed, and ends what the server no longer
 * has. Resolves to why that could not be done in full, if so.
 */
export async function reconcile(
  filling: Filling,
  remote: Remote,
  { since, store }: { since: number | undefined; store: (page: TaxiiPage) => Promise<void> },
): Promise<string | undefined> {
  const walk = new Walk(remote, 'manifest');
  const listed = new Set<string>();
  const missing = new Map<string, string>();
  try {
    for await (const { objects } of walk.pages()) {
      const entries = objects.flatMap((each) => manifestEntry.safeParse(each).data ?? []);
      if (entries.length * 2 < objects.length) throw new SourceError('Most of the manifest cannot be read.');
      for (const { id } of entries) listed.add(id);
      const wanted = entries.filter(({ date_added }) => !(Date.parse(date_added) < (since ?? 0)));
      for (const [id, version] of await missingOf(filling, wanted)) missing.set(id, version);
    }
  } catch (error) {
    if (!(error instanceof SourceError) || ![400, 403, 404, 405, 406, 501].includes(error.status ?? 0))
      throw error;
    return `it gives no manifest (${error.status})`;
  }

  const asked =
    missing.size > MOST_ASKED_FOR
      ? [{ after: since }]
      : [...slices([...missing.keys()], IDS_IN_A_QUERY)].map((ids) => ({ ids }));
  for (const query of asked) {
    for await (const page of new Walk(remote, 'objects', query).pages()) {
      await store(page);
      await noteAsked(filling, new Set(idsOn(page).filter((id) => missing.has(id))), missing);
    }
  }
  if (walk.gap) return walk.gap;

  const gone = new Set<string>();
  let [served, kept] = [0, 0];
  for await (const ids of followedIds(filling)) {
    served += ids.length;
    for (const id of ids)
      if (listed.has(id)) kept++;
      else gone.add(id);
  }
  // What is left may all be revoked, and that is no empty reply.
  if (!filling.mayEnd(gone.size, listed.size === 0 ? 0 : Math.max(kept, 1), served)) return undefined;
  // A manifest that changes while it is paged can skip an entry, so each is asked for by its id too.
  for (const ids of slices([...gone], IDS_IN_A_QUERY)) {
    for (const id of await stillThere(remote, ids)) gone.delete(id);
  }
  for (const ids of slices([...gone])) await filling.write((step) => endObjects(step, ids));
  return undefined;
}

const idsOn = ({ objects }: TaxiiPage): string[] =>
  stringsOf(objects.map((each) => isJsonObject(each) && each.id));

async function stillThere(remote: Remote, ids: readonly string[]): Promise<string[]> {
  const found: string[] = [];
  try {
    for await (const page of new Walk(remote, 'objects', { ids }).pages()) {
      found.push(...idsOn(page));
      // It ignores the filter, and would send the whole collection each time.
      if (found.some((id) => !ids.includes(id))) break;
    }
  } catch (error) {
    if (!(error instanceof SourceError) || error.status !== 404) throw error;
  }
  return found;
}

/** The entries whose versions are neither stored nor have been asked for before. */
async function missingOf(
  { db, collection }: Filling,
  entries: readonly z.infer<typeof manifestEntry>[],
): Promise<[string, string][]> {
  const items = await findSourceItems(
    db,
    collection.key,
    entries.map(({ id }) => id),
  );
  const servedId = (id: string): string => servedIdOf(collection, id, items.get(id));
  const stored = await findVersions(
    db,
    collection.key,
    entries.map(({ id }) => servedId(id)),
  );
  return entries.flatMap(({ id, version: only, versions }): [string, string][] => {
    const version = storable((only ?? versions?.toSorted().at(-1) ?? '').slice(0, 100));
    const [item, newest] = [items.get(id), stored.get(servedId(id))?.at(-1)];
    const isStored =
      newest && item?.digest !== null && !(Date.parse(version) > timestampMillis(newest.version));
    return isStored || item?.seen === version ? [] : [[id, version]];
  });
}

async function noteAsked(
  filling: Filling,
  ids: ReadonlySet<string>,
  versions: ReadonlyMap<string, string>,
): Promise<void> {
  await filling.write(async ({ scope: { tx, collection } }) => {
    const items = await findSourceItems(tx, collection.key, [...ids]);
    await saveSourceItems(
      tx,
      [...ids].map((id) => ({
        ...(items.get(id) ?? blankItem(collection, id)),
        seen: versions.get(id) ?? null,
      })),
    );
  });
}
