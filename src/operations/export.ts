import { closest } from 'fastest-levenshtein';
import { lowerCeiling } from '../access/clearance.js';
import { UserError } from '../errors/user-error.js';
import { writeBundle } from '../formats/bundle.js';
import type { ListFormat } from '../formats/lists/format.js';
import { lineOf } from '../formats/lists/format.js';
import { CSV } from '../formats/lists/table.js';
import { markingOf, strictestMarking } from '../ledger/reader.js';
import { loadRules, readWeighed, weigh } from '../ledger/weights.js';
import type { Mappings } from '../mapping/tables/mappings.js';
import { valuesOfIndicator } from '../mapping/values/stix-values.js';
import type { StixObject } from '../stix/object.js';
import type { TlpLevel } from '../stix/tlp.js';
import { tlpOfRank, tlpRank } from '../stix/tlp.js';
import { type Collection, isRemovedView } from '../store/collections.js';
import type { StoredVersion, VersionHead } from '../store/ledger/lookup.js';
import { readInBatches, readVersions } from '../store/ledger/lookup.js';
import { readManifestPage } from '../store/ledger/page.js';
import type { LedgerQuery } from '../store/ledger/query.js';
import type { Db } from '../store/store.js';
import { loadSuppressions } from '../store/suppressions/load.js';
import { readSnapshot } from '../store/transfer/snapshot.js';
import type { Mention, State } from '../values/standing.js';
import { mentionOf, standingOf, stateOfObject } from '../values/standing.js';
import { writeWhole } from './files.js';
import { detailsOf } from './lists/render.js';
import type { ListRequest } from './lists/request.js';
import { createShelf } from './lists/shelf.js';
import type { Context } from './operation.js';
import { currentIndex, requireCollection } from './operation.js';

const OBJECTS_AT_ONCE = 500;
const EVERY_VALUE: ListFormat = { spell: (value) => value };

export interface ExportRequest {
  readonly collection: string;
  readonly format: 'bundle' | 'csv' | 'list';
  /** Undefined for standard output. */
  readonly output: string | undefined;
  readonly maxTlp: TlpLevel;
  /** STIX types in a bundle, and otherwise types of value. */
  readonly types: readonly string[] | undefined;
  readonly minConfidence: number;
  readonly activeOnly: boolean;
}

export interface ExportSummary {
  collection: string;
  format: string;
  /** Objects in a bundle, and otherwise values. */
  written: number;
  strictestTlp: TlpLevel | null;
  /** Among those written. */
  inactive: Partial<Record<State, number>>;
  leftOut: Partial<
    Record<State | 'low-confidence' | 'no-single-value' | 'no-spelling' | 'over-the-limit', number>
  >;
}

/** Writes one of the lists that devices fetch, with the same bytes. */
export async function exportList(
  context: Context,
  name: string,
  request: ListRequest,
  output: string | undefined,
): Promise<ExportSummary> {
  const collection = await requireLive(context.store.read, context, name);
  const ceiling = lowerCeiling(request.ceiling, context.operator.maxTlp);
  const { document, count, dropped, overLimit, rank } = await createShelf(context).list(
    collection,
    { ...request, ceiling },
    'operator',
  );
  await writeWhole(output, document.chunks);
  const leftOut = {
    ...(dropped > 0 && { 'no-spelling': dropped }),
    ...(overLimit > 0 && { 'over-the-limit': overLimit }),
  };
  return {
    collection: collection.alias,
    format: request.file,
    written: count,
    strictestTlp: count > 0 ? tlpOfRank(rank) : null,
    inactive: {},
    leftOut,
  };
}

async function requireLive(db: Db, { operator }: Context, name: string): Promise<Collection> {
  const collection = await requireCollection(db, operator, name);
  if (!isRemovedView(collection)) return collection;
  throw new UserError(
    `The view ${collection.alias} was removed, so what it holds is out of date.`,
    'not-found',
  );
}

/** One export under way. */
interface Run {
  readonly db: Db;
  readonly collection: Collection;
  readonly request: ExportRequest;
  readonly summary: ExportSummary;
  readonly now: number;
}

/** Writes one moment of a collection, so that a value revoked meanwhile is neither listed twice nor missed. */
export async function exportCollection(
  context: Context,
  mappings: Mappings,
  request: ExportRequest,
): Promise<ExportSummary> {
  const { format } = request;
  if (format !== 'bundle') {
    checkTypes(mappings, request.types);
    await currentIndex(context);
  }
  return readSnapshot(context.store, async (db) => {
    const collection = await requireLive(db, context, request.collection);
    const summary = {
      collection: collection.alias,
      format,
      written: 0,
      strictestTlp: null,
      inactive: {},
      leftOut: {},
    };
    const maxTlp = lowerCeiling(request.maxTlp, context.operator.maxTlp);
    const run = { db, collection, request: { ...request, maxTlp }, summary, now: context.clock.now() };
    await writeWhole(
      request.output,
      format === 'bundle'
        ? writeBundle(objectsOf(run))
        : linesFor(run, mappings, format === 'csv' ? CSV : EVERY_VALUE),
    );
    return summary;
  });
}

async function* objectsOf(run: Run): AsyncGenerator<string[]> {
  for await (const versions of versionsOf(run.db, queryOf(run, run.request.types))) {
    yield versions.flatMap((version) => {
      const object: StixObject = JSON.parse(version.json);
      const confidence = object.type === 'indicator' ? Number(object.confidence ?? 0) : 100;
      return admits(run, stateOfObject(object, run.now), confidence, markingOf(version, run.collection))
        ? version.json
        : [];
    });
  }
}

/** A line for each value, where its first indicator stands, with its standing among all that name it here. */
async function* linesFor(run: Run, mappings: Mappings, format: ListFormat): AsyncGenerator<string> {
  const { db, collection, request, summary, now } = run;
  const reader = {
    collections: new Map([[collection.key, collection]]),
    ceiling: request.maxTlp,
    seesWithheld: () => false,
  };
  const suppressions = await loadSuppressions(db);
  const rules = await loadRules(db, mappings);
  const written = new Set<string>();
  yield format.head?.(collection, 0) ?? '';
  for await (const versions of versionsOf(db, queryOf(run, ['indicator']))) {
    const named = versions.flatMap((version) => {
      const object: StixObject = JSON.parse(version.json);
      const values = valuesOfIndicator(mappings, object);
      if (values.length === 0)
        summary.leftOut['no-single-value'] = (summary.leftOut['no-single-value'] ?? 0) + 1;
      return values
        .filter(({ type }) => request.types?.includes(type) ?? true)
        .map((value) => ({ ...value, version, object }));
    });
    // Each indicator speaks for itself, since the snapshot may be a moment newer than the index.
    const said = named.map(({ key, type, version, object }) => ({
      ...version,
      ...mentionOf(object),
      key,
      type,
      collection: collection.key,
    }));
    const weighed = await weigh(db, rules, reader.collections, said);
    const indexed = await readWeighed(
      db,
      rules,
      reader,
      named.map(({ key }) => key),
    );
    const lines: string[] = [];
    for (const [at, { key, type, value, version, object }] of named.entries()) {
      const own = weighed[at];
      if (!own || written.has(`${type} ${key}`)) continue;
      written.add(`${type} ${key}`);
      const others = (indexed.get(key) ?? []).filter(
        (each) =>
          each.type === type &&
          each.dateAdded !== own.dateAdded &&
          (each.role === 'indicated' || each.role === 'benign'),
      );
      const mentions = [own, ...others];
      const suppression = mentions.every(({ revoked }) => revoked) ? undefined : suppressions.covering(key);
      const { state, grounds, validity } = standingOf<Mention & Pick<VersionHead, 'dateAdded' | 'tlpRank'>>(
        mentions,
        suppression,
        now,
      );
      const [best = own] = grounds;
      const tlp = strictestMarking(grounds, collection);
      if (!admits(run, state, best.confidence ?? 0, tlp)) continue;
      const shown: StixObject =
        best === own
          ? object
          : JSON.parse((await readVersions(db, [best.dateAdded]))[0]?.json ?? version.json);
      const record = { value, type, confidence: best.confidence, ...detailsOf(shown, state, tlp, validity) };
      lines.push(lineOf(format, value, record, collection));
    }
    yield lines.join('');
  }
}

/** Whether something is written. Either way it is counted. */
function admits({ request, summary }: Run, state: State, confidence: number, tlp: TlpLevel): boolean {
  const isOut = state === 'suppressed' || (request.activeOnly && state !== 'active');
  // Whoever took an earlier export needs a revocation, whatever its confidence has become.
  const reason = isOut
    ? state
    : state !== 'revoked' && confidence < request.minConfidence && 'low-confidence';
  if (reason) {
    summary.leftOut[reason] = (summary.leftOut[reason] ?? 0) + 1;
    return false;
  }
  summary.written++;
  if (state !== 'active') summary.inactive[state] = (summary.inactive[state] ?? 0) + 1;
  if (!summary.strictestTlp || tlpRank(tlp) > tlpRank(summary.strictestTlp)) summary.strictestTlp = tlp;
  return true;
}

function queryOf(
  { collection: { key, settings }, request }: Run,
  types: readonly string[] | undefined,
): LedgerQuery {
  return {
    collection: key,
    ceiling: request.maxTlp,
    defaultTlp: settings.defaultTlp,
    versions: ['last'],
    types,
  };
}

async function* versionsOf(db: Db, query: LedgerQuery): AsyncGenerator<StoredVersion[]> {
  for (let after = 0; ; ) {
    const page = await readManifestPage(db, query, { after, limit: OBJECTS_AT_ONCE });
    if (!page) return;
    yield* readInBatches(db, page.content);
    after = page.last;
  }
}

function checkTypes(mappings: Mappings, types: readonly string[] | undefined): void {
  const known = [...mappings.typesByName.keys()];
  const unknown = types?.find((type) => !known.includes(type));
  if (unknown === undefined) return;
  throw new UserError(
    `No type of value is named ${JSON.stringify(unknown)}; did you mean "${closest(unknown, known)}"? There are: ${known.join(', ')}.`,
    'invalid',
  );
}
