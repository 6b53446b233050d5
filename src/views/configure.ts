import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { loadRules } from '../ledger/weights.js';
import { collectionIdOf } from '../mapping/publish/collection.js';
import type { Mappings } from '../mapping/tables/mappings.js';
import { contributorsStamp } from '../store/accounts/contributors.js';
import {
  type Collection,
  collectionSettings,
  listCollections,
  saveCollection,
} from '../store/collections.js';
import { readDefinitions } from '../store/definitions.js';
import type { KnownEnclave } from '../store/facts/enclaves.js';
import { isNamedBy, listEnclaves } from '../store/facts/enclaves.js';
import type { Db, Store } from '../store/store.js';
import { forgetProgress } from '../store/views/sources.js';
import { viewFilter } from './filter.js';
import { issueIdentity } from './issue.js';
import type { View } from './view.js';

const viewDefinition = z.object({
  /** Collections by id, alias or name, in lower case; `*` for all but views. */
  from: z.array(z.string()),
  title: z.string().optional(),
  description: z.string().optional(),
  anonymousRead: z.boolean(),
  /** Unset, they are on unless the view is inherited. */
  guards: z.boolean().optional(),
  filter: viewFilter,
});
export type ViewDefinition = z.infer<typeof viewDefinition>;

/** By alias. */
export type ViewDefinitions = Readonly<Record<string, ViewDefinition>>;

/** The views of the configuration file, and those of commands whose alias it leaves free. */
export async function withDefinedViews(db: Db, configured: ViewDefinitions): Promise<ViewDefinitions> {
  const defined = Object.entries((await readDefinitions(db)).views);
  return {
    ...Object.fromEntries(defined.map(([alias, { parsed }]) => [alias, viewDefinition.parse(parsed)])),
    ...configured,
  };
}

/** Makes the collections of kind `view` match the definitions. */
export async function configureViews(store: Store, configured: ViewDefinitions, now: number): Promise<void> {
  // Read again under the lock, since a command may have changed a view meanwhile.
  if (outdated(await withDefinedViews(store.read, configured), await listCollections(store.read)).length > 0)
    await store.write((tx) => applyViews(tx, configured, now));
}

/** The views that are served. `problems` are for the operator to mend. */
export async function resolveViews(
  db: Db,
  configured: ViewDefinitions,
  mappings: Mappings,
): Promise<{ views: View[]; problems: string[] }> {
  const definitions = Object.entries(await withDefinedViews(db, configured));
  if (definitions.length === 0) return { views: [], problems: [] };
  const collections = await listCollections(db);
  const enclaves = await listEnclaves(db);
  // The stamp is read first: were it newer than the rules, a change would count as applied.
  const shared = [await contributorsStamp(db), tablesDigest(mappings)];
  const rules = await loadRules(db, mappings);
  const views: View[] = [];
  const problems: string[] = [];
  for (const [alias, { from, filter, guards }] of definitions) {
    const collection = collections.find((each) => each.alias === alias);
    if (collection && collection.kind !== 'view')
      problems.push(
        `The view "${alias}" is not served, because ${collection.kind === 'enclave' ? 'an enclave' : 'a local collection'} has that alias. Rename the view.`,
      );
    if (collection?.kind !== 'view') continue;
    const sources = new Map<number, Collection>();
    for (const name of from) {
      const named = sourcesNamed(name, collections, enclaves);
      if (named.length === 0 && enclaves.length > 0)
        problems.push(`The view "${alias}" names "${name}", which is no known enclave or local collection.`);
      for (const source of named) if (source.exposed && source.upstream.read) sources.set(source.key, source);
    }
    const heedsGuards = guards !== false;
    const stamp = JSON.stringify([
      shared,
      collection.settings.guards,
      collection.settings.inherited,
      heedsGuards && rules.guards.lists.stamp,
    ]);
    views.push({ collection, filter, sources, rules, stamp, heedsGuards });
  }
  return { views, problems };
}

const digests = new WeakMap<Mappings, string>();

function tablesDigest(mappings: Mappings): string {
  const digest =
    digests.get(mappings) ?? hash('sha256', JSON.stringify([mappings.digest, mappings.wellKnown]));
  digests.set(mappings, digest);
  return digest;
}

/** What one word of a view's `from` stands for. */
export function sourcesNamed(
  name: string,
  collections: readonly Collection[],
  enclaves: readonly KnownEnclave[],
): Collection[] {
  const isNamed = ({ id, alias }: Collection): boolean => name === '*' || name === alias || name === id;
  return [
    ...enclaves
      .filter((enclave) => isNamed(enclave.collection) || isNamedBy(enclave, name))
      .map(({ collection }) => collection),
    ...collections.filter((collection) => collection.kind === 'local' && isNamed(collection)),
  ];
}

/** Creates, changes and closes the views' collections. The engine fills them. */
export async function applyViews(tx: Db, configured: ViewDefinitions, now: number): Promise<void> {
  for (const wanted of outdated(await withDefinedViews(tx, configured), await listCollections(tx))) {
    const saved = await saveCollection(tx, wanted);
    await (saved.exposed ? issueIdentity(tx, saved, now) : forgetProgress(tx, saved.key));
  }
}

/** The views' collections that differ from their definitions, as they should be. */
function outdated(
  definitions: ViewDefinitions,
  collections: readonly Collection[],
): Omit<Collection, 'key'>[] {
  const closed = collections
    .filter(({ kind, exposed, alias }) => kind === 'view' && exposed && !Object.hasOwn(definitions, alias))
    .map((collection) => ({ ...collection, exposed: false }));
  const changed = Object.entries(definitions).flatMap(([alias, definition]) => {
    const stored = collections.find((collection) => collection.alias === alias);
    // An alias carries grants, so it is never taken from another kind of collection.
    if (stored && stored.kind !== 'view') return [];
    const wanted = collectionOf(alias, definition, collections);
    return stored && isDeepStrictEqual(stored, { key: stored.key, ...wanted }) ? [] : wanted;
  });
  return [...closed, ...changed];
}

function collectionOf(
  alias: string,
  definition: ViewDefinition,
  others: readonly Collection[],
): Omit<Collection, 'key'> {
  const { title = alias, description = null, anonymousRead, guards } = definition;
  const inherited =
    guards !== true && others.some((other) => other.alias === alias && other.settings.inherited);
  // Some clients pick a collection by its title.
  const taken = others.some(
    (other) => other.kind !== 'view' && other.title.toLowerCase() === title.toLowerCase(),
  );
  return {
    id: collectionIdOf(`view:${alias}`),
    alias,
    title: taken ? `${title} (view)` : title,
    description,
    kind: 'view',
    enclaveId: null,
    enclaveType: null,
    upstream: { read: true, create: false, update: false },
    exposed: true,
    settings: collectionSettings.parse({ anonymousRead, inherited, guards: guards ?? !inherited }),
  };
}
