import { markDirty } from '../../store/pull/dirty.js';
import type { KnownEnclave } from '../../store/pull/enclaves.js';
import { type HeldValue, subjectOf, type ValueFacts, type Verdict } from '../../store/pull/facts.js';
import { hasReports } from '../../store/pull/reports.js';
import { readPullState } from '../../store/pull/state.js';
import { type PulledValue, saveValues } from '../../store/pull/values.js';
import type { Db } from '../../store/store.js';
import type { Metadata } from '../../upstream/service.js';
import { Doubter } from '../doubt.js';
import { readableNow } from '../enclaves/job.js';
import { redactItems } from '../reports/redact.js';
import { type Sync, serviceNow } from '../sync.js';
import { lookUpMetadata, lookUpVerdicts } from './lookups.js';
import { standingOf } from './search-only.js';

/** How many values a step may take on for each call that it can afford. */
export const VALUES_PER_CALL = 50;

export function nameOfValue({ collection, key }: { collection: number; key: string }): string {
  return `${collection} ${key}`;
}

export function byName(values: readonly PulledValue[]): Map<string, PulledValue> {
  return new Map(values.map((value) => [nameOfValue(value), value]));
}

export function unaskedValue(
  collection: number,
  { type, value, key }: HeldValue,
  reported?: true,
): PulledValue {
  return {
    key,
    collection,
    dueAt: null,
    lane: 'fresh',
    missingSince: null,
    gone: false,
    searchedAt: null,
    facts: { type, value, reported },
  };
}

/**
 * Asks the service about these values in batches: their scores, their tags, and whether they stand alone.
 * In the collections of `scoresOnly` it saves the call for the last two.
 */
export async function enrich(
  sync: Sync,
  values: readonly PulledValue[],
  scoresOnly: readonly number[] = [],
): Promise<PulledValue[]> {
  if (values.length === 0) return [];
  const verdicts = await lookUpVerdicts(
    sync,
    values.map(({ facts }) => facts.value),
  );
  const enriched: PulledValue[] = [];
  for (const enclave of sync.active) {
    const own = values.filter((value) => value.collection === enclave.collection.key);
    if (own.length === 0) continue;
    const metadata = await lookUpMetadata(
      sync,
      scoresOnly.includes(enclave.collection.key) ? [] : own.map(({ facts }) => facts.value),
      enclave.id,
    );
    const searched = own.some(({ facts }) => facts.entry && !facts.reported);
    const reportless = searched && !(await hasReports(sync.store.read, enclave.collection.key));
    const walks = reportless ? await readPullState(sync.store.read, 'walks') : [];
    const listing = walks.some(({ purpose }) => purpose === 'backfill' || purpose === 'catch-up');
    const revised = own.map((value) =>
      revise(sync, enclave, value, {
        verdicts: verdicts.get(value.facts.value),
        metadata: metadata.get(value.facts.value),
        reportless,
        listing,
      }),
    );
    enriched.push(...(await redactStandalone(sync, enclave, revised)));
  }
  if (!enriched.some((value) => value.gone)) return enriched;
  const readable = await readableNow(sync);
  return enriched.map((value) =>
    readable.has(value.collection) ? value : { ...value, gone: false, missingSince: null },
  );
}

/** Stores the values that differ from `known`, and queues for the publisher those that it may have to look at. */
export async function storeValues(
  tx: Db,
  values: readonly PulledValue[],
  known: ReadonlyMap<string, PulledValue>,
): Promise<void> {
  const differs = (a: unknown, b: unknown): boolean =>
    b === undefined || JSON.stringify(a) !== JSON.stringify(b);
  const changed = values.filter((value) => differs(value, known.get(nameOfValue(value))));
  await saveValues(tx, changed);
  const dirty = changed.filter((value) => {
    const before = known.get(nameOfValue(value));
    // A report's new values are published with the report.
    return before ? differs(value.facts, before.facts) : value.facts.standalone !== undefined;
  });
  await markDirty(
    tx,
    dirty.map(({ collection, key }) => ({ collection, subject: subjectOf('indicator', key) })),
    'upstream',
  );
}

interface Answer {
  readonly verdicts: readonly Verdict[] | undefined;
  readonly metadata: readonly Metadata[] | undefined;
  /** Whether the enclave has no report at all. */
  readonly reportless: boolean;
  readonly listing: boolean;
}

function revise(sync: Sync, enclave: KnownEnclave, value: PulledValue, answer: Answer): PulledValue {
  const now = sync.clock.now();
  const spacing = sync.settings.syncInterval;
  const { facts } = value;
  const doubter = new Doubter(facts.doubts, now, spacing);
  const known = facts.verdicts ?? [];
  const verdicts = doubter.merge('source', known, answer.verdicts ?? known, (verdict) => verdict.source);
  verdicts.sort((a, b) => (a.source < b.source ? -1 : 1));

  const metadata = answer.metadata?.filter(
    ({ enclaveIds }) => enclaveIds.length === 0 || enclaveIds.includes(enclave.id),
  );
  const tagged = metadata?.flatMap(({ tags }) =>
    tags.filter((tag) => (tag.enclaveId ?? enclave.id) === enclave.id),
  );
  const tags = doubter.merge(
    'tag',
    facts.tags ?? [],
    tagged?.map((tag) => tag.name) ?? facts.tags ?? [],
    String,
  );

  const standing = standingOf(sync, value, {
    enclaveId: enclave.id,
    metadata,
    reportless: answer.reportless,
    listing: answer.listing,
  });
  const { searchOnly: unextracted, unclaimedAt, askAgainAt = null } = standing;
  const searchOnly =
    doubter.confirms('unextracted', unextracted && !facts.standalone) || (unextracted && facts.standalone);
  const submitted = metadata?.find((item) => item.source !== undefined);
  const dates = submitted ?? (searchOnly ? facts.entry : undefined);
  const lastSeen = dates?.lastSeen ?? facts.standalone?.lastSeen ?? serviceNow(sync);
  const standalone = dates
    ? { firstSeen: dates.firstSeen ?? facts.standalone?.firstSeen ?? lastSeen, lastSeen }
    : facts.standalone;

  const missing = facts.standalone !== undefined && metadata !== undefined && !dates;
  const missingSince = missing ? Math.min(value.missingSince ?? now, now) : null;
  const gone = missingSince !== null && now - missingSince >= spacing;
  const dueAt = doubter.dueAt() ?? (missingSince === null || gone ? askAgainAt : missingSince + spacing);
  // Not a spread: adding properties to a spread object is several times slower, and this runs for every value.
  const revised: ValueFacts = Object.assign({}, facts, {
    verdicts,
    tags: [...new Set(tags)].sort(),
    standalone,
    unclaimedAt,
    everStandalone: facts.everStandalone || standalone !== undefined || undefined,
    hidden: undefined,
    doubts: doubter.doubts,
  });
  return { ...value, dueAt, lane: 'fresh', missingSince, gone, facts: revised };
}

async function redactStandalone(
  sync: Sync,
  enclave: KnownEnclave,
  values: PulledValue[],
): Promise<PulledValue[]> {
  const standalone = enclave.collection.settings.redact ? values.filter(({ facts }) => facts.standalone) : [];
  if (standalone.length === 0) return values;
  const items = standalone.map(({ key, facts }) => ({ name: key, text: facts.value }));
  const hidden = new Set((await redactItems(sync.service, { title: '', body: '' }, items)).hidden);
  return values.map((value) =>
    value.facts.standalone
      ? { ...value, facts: { ...value.facts, hidden: hidden.has(value.key) ? [value.key] : [] } }
      : value,
  );
}
