import { keptConfiguration, keptMappings } from '../config/kept.js';
import { viewEntry } from '../config/settings/views.js';
import { UserError } from '../errors/user-error.js';
import { loadRules } from '../ledger/weights.js';
import type { Collection } from '../store/collections.js';
import { collectionSettings, listCollections } from '../store/collections.js';
import { listEnclaves } from '../store/facts/enclaves.js';
import { browse } from '../store/ledger/browse.js';
import type { Db } from '../store/store.js';
import { judge } from '../views/appraise.js';
import { resolveViews, sourcesNamed } from '../views/configure.js';
import { needsSupport, supportOf } from '../views/support.js';
import type { Member, View } from '../views/view.js';
import type { Changes } from './definitions.js';
import { changedEntry } from './definitions.js';
import type { Context } from './operation.js';
import { currentIndex, requireFullRights } from './operation.js';
import { listViews } from './views.js';

const OBJECTS_AT_ONCE = 100;

/** Copies, of which one stands for all the indicators with its pattern. */
export interface ViewPreview {
  readonly indicators: number;
  readonly others: number;
  /** Those that it has now and would revoke. */
  readonly leaving: number;
  /** How many of its sources' objects were tried, the latest first, and whether that is all of them. */
  readonly tried: number;
  readonly isWhole: boolean;
  readonly sources: readonly Collection[];
}

/** What a view would hold after these changes, by the code that fills it. Nothing is saved. It stops when `isLate` says so. */
export async function previewView(
  context: Context,
  alias: string | undefined,
  changes: Changes,
  isLate: () => boolean,
): Promise<ViewPreview> {
  requireFullRights(context.operator, 'Changing collections and views');
  const db = context.store.read;
  const mappings = await keptMappings(db);
  const { views } = await resolveViews(db, (await keptConfiguration(db)).views, mappings);
  const before = views.find(({ collection }) => collection.alias === alias);
  const written = (await listViews(db)).find((view) => view.alias === alias)?.settings;
  if (!{ ...written, ...changes }.from)
    throw new UserError('Choose the collections that it draws on.', 'invalid');
  const {
    from,
    filter,
    guards = true,
  } = changedEntry(viewEntry, written && asWritten(written), changes).parsed;
  const [collections, enclaves] = [await listCollections(db), await listEnclaves(db)];
  const named = from
    .flatMap((name) => sourcesNamed(name, collections, enclaves))
    .filter(({ exposed, upstream }) => exposed && upstream.read);
  const [first] = named;
  if (!first) throw new UserError('None of the collections that it draws on is served.', 'invalid');
  const after: View = {
    collection: {
      ...first,
      key: 0,
      id: '',
      alias: alias ?? '',
      ...before?.collection,
      kind: 'view',
      settings: collectionSettings.parse({ guards, inherited: false }),
    },
    filter,
    sources: new Map(named.map((source) => [source.key, source])),
    rules: await loadRules(db, mappings),
    stamp: '',
    heedsGuards: guards,
  };
  if (needsSupport(filter)) await currentIndex(context);

  const now = context.clock.now();
  const [held, kept] = [new Set<string>(), new Map<string, string>()];
  async function copies(view: View | undefined, source: number, ids: readonly string[]): Promise<Member[]> {
    if (!view) return [];
    const { members } = await judge(db, view, source, ids);
    const supported = needsSupport(view.filter) ? await supportOf(db, view, members, now) : undefined;
    return supported ? supported.flatMap(({ member, lack }) => (lack ? [] : member)) : members;
  }
  const sources = [...new Map([...(before?.sources ?? []), ...after.sources]).values()];
  const batches = sources.map((source) => ({ source: source.key, ids: idsOf(db, source) }));
  let tried = 0;
  // The sources take turns, so that a part stands for all of them.
  for (let batch = batches.shift(); batch; batch = tried > 0 && isLate() ? undefined : batches.shift()) {
    const { done, value: ids } = await batch.ids.next();
    if (done) continue;
    batches.push(batch);
    tried += ids.length;
    for (const { subject } of await copies(
      Object.keys(changes).length > 0 ? before : undefined,
      batch.source,
      ids,
    ))
      held.add(subject);
    for (const { subject, object } of await copies(after, batch.source, ids)) kept.set(subject, object.type);
  }
  const indicators = [...kept.values()].filter((type) => type === 'indicator').length;
  const leaving = [...held].filter((subject) => !kept.has(subject)).length;
  return {
    indicators,
    others: kept.size - indicators,
    leaving,
    tried,
    isWhole: batches.length === 0,
    sources,
  };
}

async function* idsOf(db: Db, { key }: Collection): AsyncGenerator<string[]> {
  let [ids, bytes]: [string[], number] = [[], 0];
  for await (const { versions } of browse(db, {
    collection: key,
    ceiling: 'red',
    defaultTlp: 'red',
    before: Number.MAX_SAFE_INTEGER,
    state: 'live',
  })) {
    for (const { id, size } of versions) {
      ids.push(id);
      bytes += size;
    }
    if (ids.length < OBJECTS_AT_ONCE && bytes < 2 ** 20) continue;
    yield ids;
    [ids, bytes] = [[], 0];
  }
  if (ids.length > 0) yield ids;
}

/** Settings are parsed from text. */
function asWritten(settings: Record<string, unknown>): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(settings).map(([key, value]) => [key, Array.isArray(value) ? value : String(value)]),
  );
}
