import { setImmediate } from 'node:timers/promises';
import { keptMappings } from '../../config/kept.js';
import { UserError } from '../../errors/user-error.js';
import { writeBundle } from '../../formats/bundle.js';
import { lineOf } from '../../formats/lists/format.js';
import { CSV } from '../../formats/lists/table.js';
import { number } from '../../formats/words.js';
import { markingOf } from '../../ledger/reader.js';
import { guardOnCopy, loadRules, readWeighed } from '../../ledger/weights.js';
import { valuesOfIndicator, valuesOfObservable } from '../../mapping/values/stix-values.js';
import { isIdentifier } from '../../stix/identifier.js';
import type { StixObject } from '../../stix/object.js';
import { stringsOf } from '../../stix/object.js';
import { markingRefs } from '../../stix/tlp.js';
import { slices } from '../../store/batch.js';
import { readInBatches } from '../../store/ledger/lookup.js';
import type { Db } from '../../store/store.js';
import { findSuppressions } from '../../store/suppressions/find.js';
import type { Period, State } from '../../values/standing.js';
import { namesAValue, standingOf, stateOfObject } from '../../values/standing.js';
import { detailsOf } from '../lists/render.js';
import type { Context } from '../operation.js';
import { currentIndex } from '../operation.js';
import type { Found } from './found.js';
import { findVisible, readerIn } from './found.js';
import type { Search } from './search.js';
import { matchesOf } from './search.js';
export const DOWNLOAD_FORMATS = ['csv', 'list', 'bundle'] as const;
export type DownloadFormat = (typeof DOWNLOAD_FORMATS)[number];

const MOST_OBJECTS = 100_000;
export const MOST_DOWNLOAD_BYTES = 64 * 2 ** 20;

function tooMuch(): UserError {
  return new UserError(
    `A download holds up to ${number(MOST_OBJECTS)} objects and ${MOST_DOWNLOAD_BYTES / 2 ** 20} MiB. Narrow it, or fetch the collection's list or TAXII URL, which have no limit.`,
    'invalid',
  );
}

export async function allMatches(
  context: Context,
  search: Search,
  isAbandoned: () => boolean,
): Promise<Found[]> {
  const found: Found[] = [];
  for await (const { match } of matchesOf(context, search)) {
    if (match && found.push(match) > MOST_OBJECTS) throw tooMuch();
    if (isAbandoned()) return [];
  }
  return found;
}

/** An object with what it refers to, such as a report's members and their authors and markings, as far as they may be seen. */
export async function withReferences(context: Context, start: Found): Promise<Found[]> {
  const all = [start];
  const asked = new Set([start.version.id]);
  for (let fresh = all.slice(); fresh.length > 0; ) {
    checkSize(all);
    const ids: string[] = [];
    for await (const versions of readInBatches(
      context.store.read,
      fresh.map(({ version }) => version),
    )) {
      for (const id of versions.flatMap(({ json }) => referencesIn(JSON.parse(json))))
        if (!asked.has(id) && asked.add(id)) ids.push(id);
    }
    fresh = await findVisible(context, start.collection, ids);
    for (const each of fresh) all.push(each);
  }
  return all;
}

function referencesIn(object: StixObject): string[] {
  const named = Object.entries(object).flatMap(([name, value]) =>
    /_refs?$/.test(name) ? stringsOf([value].flat()) : [],
  );
  return [...named, ...markingRefs(object)].filter((id) => isIdentifier(id));
}

/** Their bytes. */
export function checkSize(found: readonly Found[]): number {
  const bytes = found.reduce((sum, { version }) => sum + version.size, 0);
  if (found.length > MOST_OBJECTS || bytes > MOST_DOWNLOAD_BYTES) throw tooMuch();
  return bytes;
}

/** The text of a file of these objects. A plain list may go into a firewall, so it has only the values that are to be blocked. */
export async function* writeFound(
  context: Context,
  found: readonly Found[],
  format: DownloadFormat,
): AsyncGenerator<string> {
  if (format === 'bundle') return yield* writeBundle(textsOf(context.store.read, found));
  const db = context.store.read;
  await currentIndex(context);
  const rules = await loadRules(db, await keptMappings(db));
  const homes = new Map(found.map(({ collection, version }) => [version.dateAdded, collection]));
  const reader = readerIn(context, [...new Set(homes.values())]);
  const written = new Set<string>();
  if (format === 'csv') yield CSV.head?.({ id: '', alias: '' }, 0) ?? '';
  for (const some of slices(found, 500)) {
    for await (const versions of readInBatches(
      db,
      some.map(({ version }) => version),
    )) {
      const objects = versions.map((version) => {
        const object: StixObject = JSON.parse(version.json);
        return {
          version,
          object,
          values: (object.type === 'indicator' ? valuesOfIndicator : valuesOfObservable)(
            rules.mappings,
            object,
          ),
        };
      });
      const keys = objects.flatMap(({ values }) => values.map(({ key }) => key));
      const [mentions, suppressions] = [
        await readWeighed(db, rules, reader, keys),
        await findSuppressions(db, keys),
      ];
      const now = context.clock.now();
      for (const { version, object, values } of objects) {
        const collection = homes.get(version.dateAdded);
        if (!collection) continue;
        const tlp = markingOf(version, collection);
        const row = (
          value: string,
          type: string,
          state: State,
          confidence: unknown,
          validity?: Period,
        ): string =>
          lineOf(
            CSV,
            value,
            {
              value,
              type,
              confidence: typeof confidence === 'number' ? confidence : null,
              ...detailsOf(object, state, tlp, validity),
            },
            collection,
          );
        if (values.length === 0 && format === 'csv')
          yield row('', object.type, stateOfObject(object, now), object.confidence);
        for (const { key, type, value } of values) {
          if (written.has(key)) continue;
          written.add(key);
          const served = (mentions.get(key) ?? []).filter(
            ({ role, withheld }) => namesAValue(role) && !withheld,
          );
          const guarded = served.map((each) => {
            const home = reader.collections.get(each.collection);
            return home?.kind === 'view' ? { ...each, guard: guardOnCopy(rules, home, key) } : each;
          });
          const { state, confidence, validity } = standingOf(guarded, suppressions.covering(key), now);
          if (format === 'csv') yield row(value, type, state, confidence, validity);
          else if (state === 'active' && !/\p{Cc}/u.test(value)) yield `${value}\n`;
        }
      }
      await setImmediate();
    }
  }
}

/** A bundle has each version once, though several collections hold it. */
async function* textsOf(db: Db, found: readonly Found[]): AsyncGenerator<string[]> {
  const distinct = new Map(found.map(({ version }) => [`${version.id} ${version.versionKey}`, version]));
  for (const some of slices([...distinct.values()], 500)) {
    for await (const versions of readInBatches(db, some)) yield versions.map(({ json }) => json);
    await setImmediate();
  }
}
