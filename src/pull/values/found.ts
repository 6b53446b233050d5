import { readUpstreamValue } from '../../mapping/values/value.js';
import type { SearchEntry, WorkLane } from '../../store/pull/facts.js';
import { readPullState } from '../../store/pull/state.js';
import { findHeldValues, findValues, type PulledValue } from '../../store/pull/values.js';
import type { SearchedIndicator, SearchedObservable, TypedValue } from '../../upstream/service.js';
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
    const { reported, standalone, unclaimedAt } = value.facts;
    const toAsk = (changed || unclaimedAt !== undefined) && (!reported || standalone !== undefined);
    values.set(name, {
      ...value,
      ...(toAsk && { dueAt: now, lane }),
      searchedAt: stamp || changed || toAsk ? searchedAt : value.searchedAt,
      facts: { ...value.facts, entry },
    });
  }
  await sync.store.write((tx) => storeValues(tx, [...values.values()], known));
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
    candidates.map(({ held }) => held.value),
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
