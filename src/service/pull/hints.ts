import { slices } from '../../store/batch.js';
import { NEEDS } from '../../store/facts/facts.js';
import { readReports, saveReports, sizeReports } from '../../store/facts/reports.js';
import { findValues } from '../../store/facts/values.js';
import { bySize } from '../../store/ledger/allowance.js';
import { nameOf } from './reports/listed.js';
import { heldValue } from './reports/reading.js';
import { suspect, toRead, unreadReport } from './reports/record.js';
import { withoutEntry } from './scans.js';
import type { Sync } from './sync.js';
import { horizonOf } from './sync.js';
import { byName, nameOfValue, storeValues } from './values/enrich.js';

/**
 * Where to look now, from whoever can tell. A hint only makes a reading due: what the bridge publishes still comes
 * from the service's replies, and without hints the same is found later.
 */
export interface Hints {
  readonly reports: readonly { id: string; enclaveId: string | null; updated: number | null }[];
  readonly values: readonly { type: string; value: string; enclaveId: string | null; isGone: 0 | 1 }[];
}

export async function takeHints(sync: Sync, { reports, values }: Hints): Promise<void> {
  for (const some of slices(reports, 200)) await queueReports(sync, some);
  for (const some of slices(values, 1000)) await queueValues(sync, some);
}

async function queueReports(sync: Sync, hints: Hints['reports']): Promise<void> {
  const { store, clock } = sync;
  const stored = await sizeReports(
    store.read,
    hints.map(({ id }) => id),
  );
  const needs = NEEDS.detail | NEEDS.tags | NEEDS.values;
  const changed = new Set(hints.flatMap(({ id, enclaveId }) => (enclaveId === null ? [] : id)));
  for (const batch of bySize(stored))
    await store.write(async (tx) => {
      const queued = (await readReports(tx, batch)).map((report) =>
        changed.has(report.id)
          ? toRead(report, needs, 'fresh', clock.now())
          : suspect(report, 'fresh', clock.now()),
      );
      await saveReports(tx, queued);
    });
  const known = new Set(stored.map(nameOf));
  const arrivals = hints.flatMap(({ id, enclaveId, updated }) => {
    const enclave = sync.active.find((each) => each.id === enclaveId);
    if (!enclave || updated === null || updated < horizonOf(sync, enclave)) return [];
    const report = unreadReport(enclave.collection.key, { id, updated }, 'fresh', clock.now());
    return known.has(nameOf(report)) ? [] : report;
  });
  if (arrivals.length > 0) await store.write((tx) => saveReports(tx, arrivals));
  sync.justScored.clear();
}

async function queueValues(sync: Sync, hints: Hints['values']): Promise<void> {
  const keyed = hints.map((hint) => ({ ...hint, key: heldValue(sync, hint).key }));
  const collectionOf = new Map(sync.active.map(({ id, collection }) => [id, collection.key]));
  const gone = new Set(
    keyed.flatMap(({ key, enclaveId, isGone }) =>
      isGone ? nameOfValue({ collection: collectionOf.get(enclaveId ?? '') ?? 0, key }) : [],
    ),
  );
  await sync.store.write(async (tx) => {
    const known = await findValues(tx, [...new Set(keyed.map(({ key }) => key))]);
    const dueAt = sync.clock.now();
    // With no entry in the search to vouch for it, a value stays only if the service's next replies hold it.
    const queued = known.map((value) => ({
      ...(gone.has(nameOfValue(value)) ? withoutEntry(value, dueAt) : value),
      dueAt,
      lane: 'fresh' as const,
    }));
    await storeValues(tx, queued, byName(known));
  });
}
