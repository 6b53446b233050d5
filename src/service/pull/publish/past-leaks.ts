// The first release let scores and attributes cross enclaves. Republishing takes back those that the facts still show
// to have crossed. Where their report or submission has gone, so have the facts, and only the ledger is left to go by.

import type { Outlet } from '../../../mapping/publish/desired.js';
import { unaccountedIn } from '../../../mapping/publish/secrets.js';
import { isSourceType, OPEN_SOURCE_TYPE, type Sources } from '../../../mapping/publish/sources.js';
import type { Mappings } from '../../../mapping/tables/mappings.js';
import { valuesOfIndicator } from '../../../mapping/values/stix-values.js';
import { readUpstreamValue } from '../../../mapping/values/value.js';
import { type Collection, listCollections } from '../../../store/collections.js';
import { subjectOf } from '../../../store/facts/facts.js';
import { findValueFacts, findValues } from '../../../store/facts/values.js';
import { lastDate } from '../../../store/ledger/dates.js';
import { findNewest, readVersions, type StoredVersion } from '../../../store/ledger/lookup.js';
import { pastVersions } from '../../../store/publications/concealments.js';
import { findPublications } from '../../../store/publications/publications.js';
import type { Db } from '../../../store/store.js';
import { readPullState, writePullState } from '../../../store/sync/state.js';
import { concealObjects, type OfId } from './conceal.js';
import { outletOf, weighSources } from './evidence.js';

/** Conceals what no admitted source accounts for, in the next `count` revoked or superseded versions of that release. */
export async function concealPastLeaks(
  tx: Db,
  mappings: Mappings,
  count: number,
  now: number,
): Promise<void> {
  const rows = await pastVersions(tx, await readPullState(tx, 'unexaminedUntil'), count);
  const collections = await listCollections(tx);
  for (const collection of collections.filter(({ kind }) => kind === 'enclave')) {
    const dates = rows.flatMap((row) => (row.collection === collection.key ? row.dateAdded : []));
    if (dates.length === 0) continue;
    const place = { tx, collection, collections, outlet: outletOf(collection, collections, mappings) };
    const versions = await readVersions(tx, dates);
    const ofType = (wanted: string): StoredVersion[] => versions.filter(({ type }) => type === wanted);
    const suspects = new Map([
      ...(await suspectIndicators(place, ofType('indicator'))),
      ...(await suspectEntities(place, ofType('relationship'))),
    ]);
    await concealObjects(tx, collection, suspects, { since: await lastDate(tx), now });
  }
  await writePullState(tx, 'unexaminedUntil', (rows.at(-1)?.dateAdded ?? 1) - 1);
}

interface Place {
  readonly tx: Db;
  readonly collection: Collection;
  readonly collections: readonly Collection[];
  readonly outlet: Outlet;
}

async function suspectIndicators(
  place: Place,
  versions: readonly StoredVersion[],
): Promise<Map<string, OfId>> {
  const { tx, collection, outlet } = place;
  const suspects = new Map<string, OfId>();
  const origins = othersThan(place, isSourceType);
  if (origins.length === 0) return suspects;
  const { keys, sources } = await weigh(place, versions);
  const values = [...new Set(keys.values())];
  const shared = new Set(
    (await findValues(tx, values)).flatMap((row) => (origins.includes(row.collection) ? row.key : [])),
  );
  const subjects = values.map((key) => subjectOf('indicator', key));
  const publications = await findPublications(tx, collection.key, subjects);
  for (const { id, json, tlpRank } of versions) {
    const key = keys.get(id) ?? '';
    const liveId = publications.get(subjectOf('indicator', key))?.id ?? null;
    // Sources change their scores all the time, so a live indicator keeps its history unless the value was shared.
    if (liveId === id && outlet.readsAll && !shared.has(key)) continue;
    const secrets = unaccountedIn(outlet.mappings, JSON.parse(json), sources.get(key), tlpRank ?? 0);
    if (secrets) suspects.set(id, { secrets, tlpRank: tlpRank ?? 0, liveId });
  }
  return suspects;
}

/** Only an attribute gives an entity a link from an indicator. */
async function suspectEntities(place: Place, revoked: readonly StoredVersion[]): Promise<Map<string, OfId>> {
  const { tx, collection, outlet } = place;
  const suspects = new Map<string, OfId>();
  if (othersThan(place, (type) => type === OPEN_SOURCE_TYPE).length === 0) return suspects;
  const links = revoked
    .map(({ json }): { source_ref: string; target_ref: string } => JSON.parse(json))
    .filter((link) => link.source_ref.startsWith('indicator--'));
  const ends = await findNewest(tx, collection.key, [
    ...new Set(links.flatMap((link) => [link.source_ref, link.target_ref])),
  ]);
  const { keys, sources } = await weigh(
    place,
    [...ends.values()].filter(({ type }) => type === 'indicator'),
  );
  const leakedUntil = await readPullState(tx, 'unguardedUntil');
  for (const link of links) {
    const target = ends.get(link.target_ref);
    if (!target?.revoked || target.dateAdded > leakedUntil) continue;
    const [tlpRank, { name }] = [target.tlpRank ?? 0, JSON.parse(target.json)];
    const isAccounted = sources
      .get(keys.get(link.source_ref) ?? '')
      ?.attributes()
      .some((attribute) => {
        const named = readUpstreamValue(outlet.mappings, attribute.type, name);
        return attribute.tlpRank <= tlpRank && named.kind === 'entity' && named.key === attribute.key;
      });
    if (!isAccounted) suspects.set(target.id, { secrets: { name: true }, tlpRank, liveId: null });
  }
  return suspects;
}

/** The keys of the other enclaves' collections, but for those whose type lets a thing cross. */
function othersThan({ collection, collections }: Place, mayCross: (type: string) => boolean): number[] {
  return collections.flatMap(({ key, kind, enclaveType }) =>
    kind === 'enclave' && key !== collection.key && !mayCross(enclaveType?.toUpperCase() ?? '') ? key : [],
  );
}

/** The key of each indicator's value, by the indicator's id, and what is known of the values now. */
async function weigh(
  { tx, collection, collections, outlet }: Place,
  indicators: readonly StoredVersion[],
): Promise<{ keys: Map<string, string>; sources: Map<string, Sources> }> {
  const keys = new Map(
    indicators.map(({ id, json }) => [
      id,
      valuesOfIndicator(outlet.mappings, JSON.parse(json))[0]?.key ?? '',
    ]),
  );
  const facts = await findValueFacts(tx, collection.key, [...new Set(keys.values())]);
  return { keys, sources: await weighSources(tx, outlet, collection, collections, facts) };
}
