import { tagsOfValue } from '../../../mapping/publish/sources.js';
import type { KnownEnclave } from '../../../store/facts/enclaves.js';
import {
  type Assessment,
  type HeldValue,
  type SearchEntry,
  subjectOf,
  type ValueFacts,
} from '../../../store/facts/facts.js';
import { hasReports, listedReportIds } from '../../../store/facts/reports.js';
import { findValues, type PulledValue, saveValues } from '../../../store/facts/values.js';
import { markDirty, type Subject } from '../../../store/publications/dirty.js';
import type { Db } from '../../../store/store.js';
import { readPullState } from '../../../store/sync/state.js';
import type { Metadata } from '../../client/records.js';
import { Doubter } from '../doubt.js';
import { meetSourceEnclaves, readableNow } from '../enclaves/job.js';
import { spacingOf } from '../parts.js';
import { redactItems } from '../reports/redact.js';
import { type Sync, serviceNow } from '../sync.js';
import { lookUpMetadata, lookUpVerdicts, nameOfSource } from './lookups.js';
import { judgeSearchOnly } from './search-only.js';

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
      scoresOnly.includes(enclave.collection.key) ? [] : own.map(({ facts }) => facts),
      enclave.id,
    );
    const searched = own.filter(({ facts }) => facts.entry);
    const reportless = searched.length > 0 && !(await hasReports(sync.store.read, enclave.collection.key));
    const listedReports = await reportsNamedBy(
      sync,
      enclave,
      searched.flatMap(({ facts }) => [...(facts.verdicts ?? []), ...(verdicts.get(facts.value) ?? [])]),
    );
    const walks = searched.length > 0 ? await readPullState(sync.store.read, 'walks') : [];
    const listing = walks.some(({ purpose }) => purpose === 'backfill' || purpose === 'catch-up');
    const revised = own.map((value) =>
      revise(sync, enclave, value, {
        verdicts: verdicts.get(value.facts.value),
        metadata: metadata.get(value.facts.value),
        listedReports,
        reportless,
        listing,
      }),
    );
    enriched.push(...(await redactStandalone(sync, enclave, revised)));
  }
  await meetSourceEnclaves(sync, [...verdicts.values()].flat());
  if (!enriched.some((value) => value.gone)) return enriched;
  const readable = await readableNow(sync);
  return enriched.map((value) =>
    readable.has(value.collection) ? value : { ...value, gone: false, missingSince: null },
  );
}

/** The ids of the enclave's listed reports that these verdicts come from. */
async function reportsNamedBy(
  sync: Sync,
  enclave: KnownEnclave,
  verdicts: readonly Assessment[],
): Promise<Set<string>> {
  const named = new Set(verdicts.flatMap((each) => (each.enclaveId === enclave.id && each.reportId) || []));
  if (named.size === 0) return named;
  return new Set(await listedReportIds(sync.store.read, [...named]));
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
  // A tag may mark what this enclave says of the value, which other collections pass on.
  const retagged = changed.filter((value) =>
    differs(tagsOfValue(value.facts), tagsOfValue(known.get(nameOfValue(value))?.facts ?? {})),
  );
  const elsewhere =
    retagged.length > 0
      ? await findValues(
          tx,
          retagged.map(({ key }) => key),
        )
      : [];
  const stored = byName(dirty.concat(retagged));
  const subjectsOf = (some: readonly PulledValue[]): Subject[] =>
    some.map(({ collection, key }) => ({ collection, subject: subjectOf('indicator', key) }));
  await markDirty(tx, subjectsOf(dirty), 'upstream');
  await markDirty(tx, subjectsOf(elsewhere.filter((value) => !stored.has(nameOfValue(value)))), 'local');
}

interface Answer {
  readonly verdicts: readonly Assessment[] | undefined;
  readonly metadata: readonly Metadata[] | undefined;
  readonly listedReports: ReadonlySet<string>;
  /** Whether the enclave has no report at all. */
  readonly reportless: boolean;
  readonly listing: boolean;
}

function revise(sync: Sync, enclave: KnownEnclave, value: PulledValue, answer: Answer): PulledValue {
  const now = sync.clock.now();
  const spacing = spacingOf(sync.settings);
  const { facts } = value;
  const doubter = new Doubter(facts.doubts, now, spacing);
  const known = facts.verdicts ?? [];
  const verdicts = doubter.merge('source', known, answer.verdicts ?? known, nameOfSource);
  verdicts.sort((a, b) => (nameOfSource(a) < nameOfSource(b) ? -1 : 1));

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

  const standing = judgeSearchOnly(sync, value, {
    enclaveId: enclave.id,
    metadata,
    verdicts,
    listedReports: answer.listedReports,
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
    entry: lessRetracted(facts.entry, known, verdicts),
    tags: [...new Set(tags)].sort(),
    standalone,
    unclaimedAt,
    everStandalone: facts.everStandalone || standalone !== undefined || undefined,
    hidden: undefined,
    doubts: doubter.doubts,
  });
  return { ...value, dueAt, lane: 'fresh', missingSince, gone, facts: revised };
}

/** The entry repeats the sources' scores and attributes, and is read less often. It must not keep one that they have dropped. */
function lessRetracted(
  entry: SearchEntry | undefined,
  before: readonly Assessment[],
  after: readonly Assessment[],
): SearchEntry | undefined {
  if (!entry) return entry;
  const isAmong = (verdicts: readonly Assessment[], { enclaveId, name }: Assessment): boolean =>
    verdicts.some((each) => each.enclaveId === enclaveId && each.name === name);
  const scores = entry.scores.filter((score) => isAmong(after, score) || !isAmong(before, score));
  // The blended score rested on the one that is gone.
  const scored =
    scores.length === entry.scores.length ? entry : { ...entry, scores, priorityScore: undefined };
  if (entry.attributes.length === 0) return scored;
  const namesIn = (verdicts: readonly Assessment[]): Set<string> =>
    new Set(verdicts.flatMap(({ attributes }) => attributes.map(({ value }) => value.toLowerCase())));
  const [had, has] = [namesIn(before), namesIn(after)];
  const attributes = entry.attributes.filter(
    ({ value }) => has.has(value.toLowerCase()) || !had.has(value.toLowerCase()),
  );
  return { ...scored, attributes };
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
