import { readUpstreamValue } from '../../../mapping/values/value.js';
import type { SearchEntry, WorkLane } from '../../../store/facts/facts.js';
import { findHeldValues, findValues, type PulledValue } from '../../../store/facts/values.js';
import { readPullState } from '../../../store/sync/state.js';
import type { SearchedIndicator, SearchedObservable, TypedValue } from '../../client/records.js';
import { meetSourceEnclaves } from '../enclaves/job.js';
import { heldValue } from '../reports/reading.js';
import { warnOfUnmapped } from '../reports/score.js';
import { type Sync, serviceNow } from '../sync.js';
import { byName, nameOfValue, storeValues, unaskedValue } from './enrich.js';
import { lookUpMetadata } from './lookups.js';

/** Stores what the indicator search says of each value. One that no report holds is queued to be asked about. */
export async function takeIndicators(
  sync: Sync,
  items: readonly SearchedIndicator[],
  lane: WorkLane,
  stamp: boolean,
): Promise<void> {
  const now = sync.clock.now();
  // An entry stamped before a scan began counts as missed by it, so a clock that steps back must not show.
  const { running = 0, complete } = await readPullState(sync.store.read, 'indicatorSearch');
  const searchedAt = Math.max(now, running, ...complete);
  const found = items.map((item) => ({ item, held: heldValue(sync, item) }));
  const known = byName(
    await findValues(
      sync.store.read,
      found.map(({ held }) => held.key),
    ),
  );
  const values = new Map<string, PulledValue>();
  for (const { item, held } of found) {
    const collection = sync.active.find(({ id }) => id === item.enclaveId)?.collection.key;
    if (collection === undefined) continue;
    const name = nameOfValue({ collection, key: held.key });
    // Several workflows may list one value. The first is the most recently processed.
    if (values.has(name)) continue;
    const value = known.get(name) ?? unaskedValue(collection, held);
    const entry = entryOf(item, value.facts.entry?.firstSeen ?? serviceNow(sync));
    const changed = JSON.stringify(entry) !== JSON.stringify(value.facts.entry);
    const sameAttributes = JSON.stringify(entry.attributes) === JSON.stringify(value.facts.entry?.attributes);
    const { reported, standalone, unclaimedAt } = value.facts;
    const scoredHere = (each?: SearchEntry): number =>
      each?.scores.filter((score) => score.enclaveId === item.enclaveId).length ?? 0;
    // A source of this enclave may have taken up a value that so far only reports held.
    const mayStandAlone =
      !reported || standalone !== undefined || scoredHere(entry) > scoredHere(value.facts.entry);
    const toAsk = (changed || unclaimedAt !== undefined) && mayStandAlone;
    values.set(name, {
      ...value,
      ...(toAsk && { dueAt: now, lane }),
      searchedAt: stamp || changed || toAsk ? searchedAt : value.searchedAt,
      facts: {
        ...value.facts,
        entry,
        attributeEnclaves: sameAttributes ? value.facts.attributeEnclaves : undefined,
      },
    });
  }
  const traced = await withAttributeEnclaves(sync, [...values.values()]);
  await meetSourceEnclaves(
    sync,
    items.flatMap((item) => item.scoreContexts),
  );
  await sync.store.write((tx) => storeValues(tx, traced, known));
}

/** The search does not say where an attribute comes from. Metadata says which enclaves it can come from. */
async function withAttributeEnclaves(sync: Sync, values: readonly PulledValue[]): Promise<PulledValue[]> {
  const untraced = new Set(
    values.filter(({ facts }) => facts.entry?.attributes.length && !facts.attributeEnclaves),
  );
  const metadata = await lookUpMetadata(
    sync,
    [...untraced].map(({ facts }) => facts),
  );
  return values.map((value) => {
    const ids = untraced.has(value)
      ? metadata.get(value.facts.value)?.flatMap((item) => item.enclaveIds)
      : [];
    return ids?.length
      ? { ...value, facts: { ...value.facts, attributeEnclaves: [...new Set(ids)].sort() } }
      : value;
  });
}

/**
 * The other listings mix the values of reports with those submitted on their own. Only metadata tells them
 * apart, by its `source`, so it is asked about each value that is not accounted for.
 */
export async function takeCandidates(
  sync: Sync,
  items: readonly (TypedValue & Partial<SearchedObservable>)[],
  lane: WorkLane,
): Promise<void> {
  const { store, service, clock, mappings } = sync;
  const found = items.map((item) => ({ item, held: heldValue(sync, item) }));
  const heldNow = byName(
    await findHeldValues(
      store.read,
      found.map(({ held }) => held.key),
    ),
  );
  const candidates = found.filter(({ item, held }) => {
    const enclaves = sync.active.filter(({ id }) => item.enclaveIds?.includes(id) ?? true);
    const accounted = ({ collection }: (typeof enclaves)[number]): boolean => {
      const facts = heldNow.get(nameOfValue({ collection: collection.key, key: held.key }))?.facts;
      return facts !== undefined && (!facts.standalone || facts.standalone.lastSeen === item.lastSeen);
    };
    // The indicator list names no enclave. Where the observable search is offered, that finds the others.
    return item.enclaveIds || service.lacks('searchObservables')
      ? !enclaves.every(accounted)
      : !enclaves.some(accounted);
  });
  if (candidates.length === 0) return;

  const metadata = await lookUpMetadata(
    sync,
    candidates.map(({ held }) => held),
  );
  const known = byName(
    await findValues(
      store.read,
      candidates.map(({ held }) => held.key),
    ),
  );
  const values = new Map<string, PulledValue>();
  for (const { held } of candidates) {
    const submitted = metadata.get(held.value)?.filter((item) => item.source !== undefined) ?? [];
    for (const { id, collection } of sync.active) {
      const name = nameOfValue({ collection: collection.key, key: held.key });
      const value = known.get(name) ?? unaskedValue(collection.key, held);
      const item = submitted.find(({ enclaveIds }) => enclaveIds.includes(id));
      if (item && (!value.facts.standalone || value.facts.standalone.lastSeen !== item.lastSeen))
        values.set(name, { ...value, dueAt: clock.now(), lane });
    }
  }
  await store.write((tx) => storeValues(tx, [...values.values()], known));
  const unmapped = [...values.values()].flatMap(({ key, facts }) => {
    const read = readUpstreamValue(mappings, facts.type, facts.value);
    return read.kind === 'unknown'
      ? { held: { key, type: facts.type, value: facts.value }, reason: read.reason }
      : [];
  });
  await warnOfUnmapped(sync, unmapped);
}

function entryOf(item: SearchedIndicator, fallback: number): SearchEntry {
  const firstSeen = item.created ?? item.updated ?? fallback;
  return {
    priorityScore: item.priorityScore,
    scores: item.scoreContexts.map(({ enclaveId, sourceName, normalizedScore }) => {
      const name = sourceName ?? enclaveId ?? 'unnamed';
      return { source: name, name, enclaveId, severityLevel: normalizedScore, attributes: [] };
    }),
    attributes: item.attributes.map(({ type, value }) => ({ type, value })),
    userTags: item.userTags.toSorted(),
    submissionTags: item.submissionTags.toSorted(),
    firstSeen,
    lastSeen: item.updated ?? firstSeen,
    validFrom: item.validFrom,
    validUntil: item.validUntil,
    safelisted: item.safelisted,
  };
}
