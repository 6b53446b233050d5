import type { Assessment } from '../../../store/facts/facts.js';
import { valueKey } from '../../../values/key.js';
import { failedAs, UpstreamError } from '../../client/error.js';
import type { Metadata, Summary, TypedValue } from '../../client/records.js';
import { chunks, inParallel } from '../in-parallel.js';
import { ifOffered, type Sync, warn, warnOfMalformed } from '../sync.js';

const VALUES_PER_SUMMARY_CALL = 100;
const VALUES_PER_METADATA_CALL = 1000;
const MAX_SUMMARY_PAGES = 1000;
const MAX_ATTRIBUTES = 100;
const MAX_ATTRIBUTE_LENGTH = 200;

/** By spelling. A value that the service could not answer for is left out; one that it does not know has none. */
export type Answers<T> = Map<string, T[]>;

export async function lookUpVerdicts(sync: Sync, values: readonly string[]): Promise<Answers<Assessment>> {
  const summaries = await lookUp(
    sync,
    'indicator summaries',
    values,
    VALUES_PER_SUMMARY_CALL,
    async (some) => {
      const items: Summary[] = [];
      const unread: (string | undefined)[] = [];
      for (let number = 0; number < MAX_SUMMARY_PAGES; number++) {
        const page = await sync.service.summaries(some, number);
        await warnOfMalformed(sync, 'the indicator summaries', page.malformed);
        items.push(...page.items);
        unread.push(...page.malformed.map((record) => record.id));
        if (!page.hasNext) return { items, unread };
      }
      throw new UpstreamError('too-large', 'The summaries do not end');
    },
  );
  return new Map([...summaries].map(([value, found]) => [value, verdictsOf(found)]));
}

/** Computed over one enclave, or over all when none is named. */
export function lookUpMetadata(
  sync: Sync,
  asked: readonly TypedValue[],
  enclaveId?: string,
): Promise<Answers<Metadata>> {
  const types = new Map<string, Set<string>>();
  for (const { type, value } of asked) types.set(value, (types.get(value) ?? new Set<string>()).add(type));
  const values = [...types.keys()];
  return lookUp(sync, 'indicator metadata', values, VALUES_PER_METADATA_CALL, async (some) => {
    const { items, malformed } = await sync.service.metadata(
      some.flatMap((value) => [...(types.get(value) ?? [])].map((type) => ({ type, value }))),
      enclaveId === undefined ? undefined : [enclaveId],
    );
    await warnOfMalformed(sync, 'the indicator metadata', malformed);
    return { items, unread: malformed.map((record) => record.id) };
  });
}

async function lookUp<T extends { value: string }>(
  sync: Sync,
  what: string,
  values: readonly string[],
  size: number,
  ask: (
    values: readonly string[],
  ) => Promise<{ items: readonly T[]; unread: readonly (string | undefined)[] }>,
): Promise<Answers<T>> {
  const answers: Answers<T> = new Map();
  // Bounds the calls spent on finding which value the service objects to, when in truth it refuses all.
  let splits = 2 * Math.log2(size);

  async function askAbout(some: readonly string[]): Promise<void> {
    try {
      const { items, unread } = await ask(some);
      for (const value of some) answers.set(value, []);
      let byKey: Map<string, string> | undefined;
      for (const item of items) {
        // The service may answer in its own spelling of a value.
        if (!answers.has(item.value)) byKey ??= new Map(some.map((value) => [valueKey(value), value]));
        (answers.get(item.value) ?? answers.get(byKey?.get(valueKey(item.value)) ?? ''))?.push(item);
      }
      for (const value of unread) if (value && answers.get(value)?.length === 0) answers.delete(value);
    } catch (error) {
      if (!failedAs(error, 'refused', 'too-large')) throw error;
      if (some.length > 1 && splits-- > 0) {
        for (const half of chunks(some, Math.ceil(some.length / 2))) await askAbout(half);
      } else {
        const message = `The service refuses ${what} for some values, which are published without: ${(error as Error).message}`;
        await warn(sync, 'call-refused', what, message, some.length);
      }
    }
  }
  await ifOffered(sync, what, () => inParallel(chunks([...new Set(values)], size), askAbout));
  return answers;
}

/** Tells a source from the others, and from one of its name in another enclave, whose word may not go as far. */
export function nameOfSource({ source, enclaveId }: Pick<Assessment, 'source' | 'enclaveId'>): string {
  return `${source} ${enclaveId ?? ''}`;
}

/** One verdict a source, with the highest level among its summaries. */
function verdictsOf(summaries: readonly Summary[]): Assessment[] {
  const bySource = new Map<string, { source: string; own: Summary[] }>();
  for (const summary of summaries) {
    const source = summary.source?.key ?? summary.enclaveId ?? 'unnamed';
    const name = nameOfSource({ source, enclaveId: summary.enclaveId });
    const group = bySource.get(name) ?? { source, own: [] };
    group.own.push(summary);
    bySource.set(name, group);
  }
  return [...bySource.values()].map(({ source, own }) => {
    const highest = own.reduce((a, b) => ((b.severityLevel ?? -1) > (a.severityLevel ?? -1) ? b : a));
    return {
      source,
      name: highest.source?.name || source,
      enclaveId: highest.enclaveId,
      reportId: highest.reportId,
      severityLevel: highest.severityLevel,
      score: highest.score && `${highest.score.name}: ${highest.score.value}`,
      attributes: attributesOf(own),
    };
  });
}

/** Every short text attribute is kept, since the mappings decide later which of them name an entity. */
function attributesOf(summaries: readonly Summary[]): Assessment['attributes'] {
  const found = new Map<string, { type: string; value: string }>();
  for (const { name, logicalType, value: given } of summaries.flatMap((summary) => summary.attributes)) {
    for (const value of [given].flat()) {
      if (typeof value !== 'string' || value.length > MAX_ATTRIBUTE_LENGTH) continue;
      for (const type of logicalType ? [name, logicalType] : [name])
        found.set(`${type} ${value}`, { type, value });
    }
  }
  return [...found.keys()]
    .sort()
    .slice(0, MAX_ATTRIBUTES)
    .flatMap((name) => found.get(name) ?? []);
}
