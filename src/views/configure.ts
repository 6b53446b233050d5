import { isDeepStrictEqual } from 'node:util';
import { collectionIdOf } from '../mapping/publish/collection.js';
import {
  type Collection,
  collectionSettings,
  listCollections,
  saveCollection,
} from '../store/collections.js';
import { isNamedBy, listEnclaves } from '../store/pull/enclaves.js';
import type { Store } from '../store/store.js';
import { forgetProgress } from '../store/views/sources.js';
import type { ViewFilter } from './filter.js';
import { issueIdentity } from './issue.js';
import type { View } from './view.js';

export interface ViewDefinition {
  /** Enclaves by id, alias or name, in lower case; `*` for all. */
  readonly from: readonly string[];
  readonly title?: string | undefined;
  readonly description?: string | undefined;
  readonly anonymousRead: boolean;
  readonly filter: ViewFilter;
}

/** By alias. */
export type ViewDefinitions = Readonly<Record<string, ViewDefinition>>;

/** Makes the collections of kind `view` match the definitions. `problems` are for the operator to mend. */
export async function configureViews(
  store: Store,
  definitions: ViewDefinitions,
  now: number,
): Promise<{ views: View[]; problems: string[] }> {
  const collections = await listCollections(store.read);
  const enclaves = await listEnclaves(store.read);
  const views: View[] = [];
  const problems: string[] = [];

  for (const collection of collections) {
    if (collection.kind !== 'view' || !collection.exposed || Object.hasOwn(definitions, collection.alias))
      continue;
    await store.write(async (tx) => {
      await saveCollection(tx, { ...collection, exposed: false });
      await forgetProgress(tx, collection.key);
    });
  }

  for (const [alias, definition] of Object.entries(definitions)) {
    const stored = collections.find((collection) => collection.alias === alias);
    // An alias carries grants, so it is never taken from an enclave.
    if (stored?.kind === 'enclave') {
      problems.push(`The view "${alias}" is not served, because an enclave has that alias. Rename the view.`);
      continue;
    }
    const wanted = collectionOf(alias, definition, collections);
    const collection =
      stored && isDeepStrictEqual(stored, { key: stored.key, ...wanted })
        ? stored
        : await store.write(async (tx) => {
            const saved = await saveCollection(tx, wanted);
            await issueIdentity(tx, saved, now);
            return saved;
          });

    const sources = new Map<number, Collection>();
    for (const name of definition.from) {
      const named = enclaves.filter(
        (enclave) => name === '*' || name === enclave.collection.alias || isNamedBy(enclave, name),
      );
      if (named.length === 0 && enclaves.length > 0)
        problems.push(`The view "${alias}" names "${name}", which is no known enclave.`);
      for (const { collection: source } of named)
        if (source.exposed && source.upstream.read) sources.set(source.key, source);
    }
    views.push({ collection, filter: definition.filter, sources });
  }
  return { views, problems };
}

function collectionOf(
  alias: string,
  definition: ViewDefinition,
  others: readonly Collection[],
): Omit<Collection, 'key'> {
  const { title = alias, description = null, anonymousRead } = definition;
  // Some clients pick a collection by its title.
  const taken = others.some(
    (other) => other.kind === 'enclave' && other.title.toLowerCase() === title.toLowerCase(),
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
    settings: collectionSettings.parse({ anonymousRead }),
  };
}
