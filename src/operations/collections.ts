import { randomUUID } from 'node:crypto';
import { keptConfiguration, keptMappings } from '../config/kept.js';
import { COLLECTION_KEYS, camelCase, collectionEntry } from '../config/settings/collections.js';
import { UserError } from '../errors/user-error.js';
import { checkDefaultSeverity } from '../mapping/values/severity.js';
import { applyEnclaves } from '../service/pull/enclaves/apply.js';
import type {
  CollectionConfiguration,
  CollectionsConfiguration,
} from '../service/pull/enclaves/configuration.js';
import type { Collection } from '../store/collections.js';
import { collectionSettings, findCollection, listCollections, saveCollection } from '../store/collections.js';
import type { Definitions } from '../store/definitions.js';
import { writeDefinitions } from '../store/definitions.js';
import { isNamedBy, type KnownEnclave, listEnclaves } from '../store/facts/enclaves.js';
import { isSourceKnown } from '../store/facts/values.js';
import type { Db } from '../store/store.js';
import { type ViewDefinitions, withDefinedViews } from '../views/configure.js';
import type { Changes } from './definitions.js';
import { changedEntry, checkAlias, reconfigure } from './definitions.js';
import type { Context } from './operation.js';
import { requireCollection } from './operation.js';

/** The other keys of `collections` are about the service. */
const LOCAL_KEYS = [
  'expose',
  'title',
  'alias',
  'description',
  'default-tlp',
  'default-severity',
  'review',
  'anonymous-read',
];

/** A collection with no enclave behind it. What is posted there is served, and delivered nowhere. */
export function addCollection(context: Context, alias: string, changes: Changes): Promise<Collection> {
  return reconfigure(context, async (tx, audit, definitions, kept) => {
    const collection = await saveLocal(tx, definitions, kept.views, randomUUID(), { ...changes, alias });
    await audit('collection-added', { alias: collection.alias, settings: changes }, collection);
    return collection;
  });
}

/** What is in force under the keys of the configuration file, and those of them that only a file can change. */
export async function settingsInForceFor(
  db: Db,
  collection: Collection,
): Promise<{ settings: Record<string, unknown>; definedIn: Record<string, string> }> {
  const { id, alias, title, description, exposed } = collection;
  const kept = await keptConfiguration(db);
  const own = (await listEnclaves(db)).filter((enclave) => enclave.collection.id === id);
  const inFile = entriesFor(kept.collections, own);
  const inForce: Record<string, unknown> = {
    ...collection.settings,
    alias,
    title,
    description,
    expose: exposed,
  };
  const keys = collection.kind === 'local' ? LOCAL_KEYS : Object.keys(COLLECTION_KEYS);
  return {
    settings: Object.fromEntries(keys.map((key) => [key, inForce[camelCase(key)]])),
    definedIn: Object.fromEntries(
      keys.flatMap((key) =>
        inFile.some((entry) => camelCase(key) in entry) ? [[key, kept.owners.collections]] : [],
      ),
    ),
  };
}

function entriesFor(
  configured: CollectionsConfiguration,
  enclaves: readonly KnownEnclave[],
): CollectionConfiguration[] {
  return Object.entries(configured).flatMap(([key, entry]) =>
    enclaves.some((enclave) => isNamedBy(enclave, key)) ? entry : [],
  );
}

/** It holds for requests at once. The server republishes what it affects. */
export function setCollection(context: Context, name: string, changes: Changes): Promise<Collection> {
  return reconfigure(context, async (tx, audit, definitions, kept) => {
    const collection = await requireCollection(tx, context.operator, name);
    const { id, kind } = collection;
    if (kind === 'view')
      throw new UserError(`${collection.alias} is a view. Change it with \`view set\`.`, 'invalid');
    await audit('collection-changed', { changes }, collection);
    if (changes.alias !== undefined && changes.alias !== collection.alias)
      await requireNoViewByAlias(tx, kept.views, collection);
    if (kind === 'local') return saveLocal(tx, definitions, kept.views, id, changes);

    const enclaves = await listEnclaves(tx);
    const own = enclaves.filter((enclave) => enclave.collection.id === id);
    const inFile = entriesFor(kept.collections, own);
    const owned = Object.keys(changes).find((key) => inFile.some((entry) => camelCase(key) in entry));
    if (owned)
      throw new UserError(
        `${kept.owners.collections} sets ${owned} for ${collection.alias}. Change it there.`,
        'conflict',
      );

    const entry = await changedCollection(tx, definitions, id, changes);
    if (changes['score-sources']) await requireKnownSources(tx, entry.parsed.scoreSources ?? [], enclaves);
    if (changes.alias) checkAlias(String(changes.alias), await othersThan(tx, id, kept.views));
    await writeDefinitions(tx, { ...definitions, collections: { ...definitions.collections, [id]: entry } });
    // How far back to read is the server's setting, and it extends the backfill when it sees this change.
    const parts = {
      mappings: await keptMappings(tx),
      settings: { collections: kept.collections, backfill: 0 },
    };
    await applyEnclaves(tx, parts, enclaves, context.clock.now());
    return requireCollection(tx, context.operator, id);
  });
}

async function changedCollection(
  tx: Db,
  definitions: Definitions,
  id: string,
  changes: Changes,
): Promise<ReturnType<typeof changedEntry<CollectionConfiguration>>> {
  const entry = changedEntry(collectionEntry, definitions.collections[id]?.written, changes);
  if (changes['default-severity']) checkDefaultSeverity(await keptMappings(tx), entry.parsed.defaultSeverity);
  return entry;
}

/** A view that lost its source would revoke all that it has served. */
async function requireNoViewByAlias(
  tx: Db,
  configured: ViewDefinitions,
  { id, alias }: Collection,
): Promise<void> {
  const views = Object.entries(await withDefinedViews(tx, configured)).filter(([, { from }]) =>
    from.includes(alias),
  );
  if (views.length > 0)
    throw new UserError(
      `These views draw on it as ${alias}: ${views.map(([name]) => name).join(', ')}. Name it there by its id, ${id}, first.`,
      'conflict',
    );
}

/** A mistyped source would leave every value unscored, and so empty the views that ask for a confidence. */
async function requireKnownSources(
  tx: Db,
  names: readonly string[],
  enclaves: readonly KnownEnclave[],
): Promise<void> {
  for (const name of names)
    if (!enclaves.some((enclave) => isNamedBy(enclave, name)) && !(await isSourceKnown(tx, name)))
      throw new UserError(
        `--score-sources: no enclave is named ${JSON.stringify(name)}, and no such source has scored a value.`,
        'invalid',
      );
}

export async function saveLocal(
  tx: Db,
  definitions: Definitions,
  views: ViewDefinitions,
  id: string,
  changes: Changes,
): Promise<Collection> {
  const foreign = Object.keys(changes).find((key) => !LOCAL_KEYS.includes(key));
  if (foreign)
    throw new UserError(
      `--${foreign} is about the service, and a local collection has no enclave. It takes ${LOCAL_KEYS.join(', ')}.`,
      'invalid',
    );
  const others = await othersThan(tx, id, views);
  const alias = checkAlias(
    String({ ...definitions.collections[id]?.written, ...changes }.alias ?? ''),
    others,
  );
  const entry = await changedCollection(tx, definitions, id, changes);
  const { expose = true, title = alias, description = null, ...settings } = entry.parsed;
  const before = await findCollection(tx, id);
  const source = before?.settings.source;
  if (before && source && alias !== before.alias)
    throw new UserError(
      `${before.alias} has the name of the source that fills it, and keeps it.`,
      'conflict',
    );
  // Some clients pick a collection by its title.
  if (others.some((other) => other.title.toLowerCase() === title.toLowerCase()))
    throw new UserError(
      `Another collection has the title ${JSON.stringify(title)}. Give --title.`,
      'conflict',
    );
  await writeDefinitions(tx, { ...definitions, collections: { ...definitions.collections, [id]: entry } });
  return saveCollection(tx, {
    ...{
      id,
      alias,
      title,
      description,
      exposed: expose,
      settings: collectionSettings.parse({ ...settings, source }),
    },
    kind: 'local',
    enclaveId: null,
    enclaveType: null,
    upstream: { read: true, create: true, update: true },
  });
}

/** With the file's views that have yet to be created, and the default aliases that enclaves may return to. */
async function othersThan(
  tx: Db,
  id: string,
  views: ViewDefinitions,
): Promise<Pick<Collection, 'alias' | 'title'>[]> {
  const slugs = (await listEnclaves(tx))
    .filter(({ collection }) => collection.id !== id)
    .map(({ slug }) => slug);
  const collections = (await listCollections(tx)).filter((other) => other.id !== id);
  return [...collections, ...[...slugs, ...Object.keys(views)].map((alias) => ({ alias, title: '' }))];
}
