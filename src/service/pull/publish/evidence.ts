import type { Outlet } from '../../../mapping/publish/desired.js';
import { identityIdOf } from '../../../mapping/publish/identity.js';
import { type Enrichment, needsEvidence, Sources } from '../../../mapping/publish/sources.js';
import type { Mappings } from '../../../mapping/tables/mappings.js';
import type { Collection } from '../../../store/collections.js';
import { findClaims } from '../../../store/facts/claims.js';
import { subjectOf, type ValueFacts } from '../../../store/facts/facts.js';
import { strictestHoldings } from '../../../store/facts/holdings.js';
import { findValues } from '../../../store/facts/values.js';
import type { Db } from '../../../store/store.js';

/** `collections` are all that the bridge has. */
export function outletOf(
  collection: Collection,
  collections: readonly Collection[],
  mappings: Mappings,
): Outlet {
  const identityId = identityIdOf(collection);
  const { settings, enclaveId } = collection;
  return { mappings, identityId, settings, enclaveId: enclaveId ?? '', ...surroundings(collections) };
}

/** All that one collection's objects depend on in the others. */
export function surroundings(collections: readonly Collection[]): Pick<Outlet, 'enclaves' | 'readsAll'> {
  const enclaves = collections.flatMap(({ enclaveId, enclaveType, settings: { defaultTlp } }) =>
    enclaveId ? [[enclaveId, { type: enclaveType?.toUpperCase() ?? '', defaultTlp }] as const] : [],
  );
  return {
    enclaves: new Map(enclaves.sort(([a], [b]) => (a < b ? -1 : 1))),
    readsAll: collections.every(
      ({ kind, exposed, upstream }) => kind !== 'enclave' || exposed || !upstream.read,
    ),
  };
}

/** Gathers what shows where each value's scores, tags and attributes come from. By the value's key. */
export async function weighSources(
  db: Db,
  outlet: Outlet,
  { key: collection }: Collection,
  collections: readonly Collection[],
  values: ReadonlyMap<string, ValueFacts>,
): Promise<Map<string, Sources>> {
  const keys = [...values].flatMap(([key, facts]) => (needsEvidence(facts) ? key : []));
  const strictest = await strictestHoldings(
    db,
    collection,
    keys.map((key) => subjectOf('indicator', key)),
  );
  const claims = await findClaims(db, collection, keys);
  const enclaveIds = new Map(collections.map(({ key, enclaveId }) => [key, enclaveId]));
  const elsewhere = new Map<string, Map<string, Enrichment>>();
  for (const other of keys.length > 0 ? await findValues(db, keys) : []) {
    const enclaveId = enclaveIds.get(other.collection);
    if (enclaveId && other.collection !== collection)
      elsewhere.set(other.key, (elsewhere.get(other.key) ?? new Map()).set(enclaveId, other.facts));
  }
  return new Map(
    [...values].map(([key, facts]) => [
      key,
      new Sources(outlet, {
        facts,
        strictestReport: strictest.get(subjectOf('indicator', key)),
        claims: claims.get(key),
        elsewhere: elsewhere.get(key),
      }),
    ]),
  );
}
