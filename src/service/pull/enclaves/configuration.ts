import { slugOf } from '../../../mapping/publish/collection.js';
import type { Mappings } from '../../../mapping/tables/mappings.js';
import { defaultTlp } from '../../../mapping/values/tlp-tags.js';
import { type Collection, type CollectionSettings, collectionSettings } from '../../../store/collections.js';
import { isNamedBy, type KnownEnclave } from '../../../store/facts/enclaves.js';

export interface CollectionConfiguration extends Partial<CollectionSettings> {
  readonly expose?: boolean;
  readonly title?: string;
  readonly alias?: string;
  readonly description?: string;
}

/** Keyed by an enclave's id, name or default alias. `*` holds the defaults for all. */
export type CollectionsConfiguration = Readonly<Record<string, CollectionConfiguration>>;

/**
 * Each enclave with its collection as the configuration wants it. Titles and aliases come out unique, since
 * clients pick collections by them. `others` are the collections that belong to no enclave. `defined` is what
 * commands have set, by the collection's id: it beats the file's `*`, and yields to an entry that names the enclave.
 */
export function configureEnclaves(
  enclaves: readonly KnownEnclave[],
  others: readonly Collection[],
  configuration: CollectionsConfiguration,
  mappings: Mappings,
  defined: CollectionsConfiguration = {},
): KnownEnclave[] {
  const titles = new Set(others.map((collection) => collection.title.toLowerCase()));
  const aliases = new Set(others.map((collection) => collection.alias.toLowerCase()));
  // An alias carries grants, so no enclave may come by one that is another's.
  const slugs = new Set(enclaves.map((enclave) => enclave.slug));
  const configured = new Set([configuration, defined].flatMap(Object.values).map((entry) => entry.alias));
  for (const { collection } of enclaves) slugs.add(collection.id);

  return enclaves.map((enclave) => {
    const { collection } = enclave;
    const name = enclave.names.at(-1)?.trim() || enclave.id;
    const entryUnder = (slug: string): CollectionConfiguration => {
      const named = Object.entries(configuration).filter(([key]) => isNamedBy({ ...enclave, slug }, key));
      return Object.assign({}, configuration['*'], defined[collection.id], ...named.map(([, own]) => own));
    };
    const suffix = collection.id.slice(0, 8);

    // The slug comes first, since an entry may name a new enclave by it.
    const base = slugOf(name) || `enclave-${suffix}`;
    const isFree = (slug: string): boolean =>
      !slugs.has(slug) && !aliases.has(slug) && (!configured.has(slug) || slug === entryUnder(slug).alias);
    const slug = enclave.slug || ([base, `${base}-${suffix}`].find(isFree) ?? `enclave-${collection.id}`);
    const { expose = true, title = name, alias, description = null, ...settings } = entryUnder(slug);
    slugs.add(slug);
    const wanted = [alias, configured.has(slug) && slug !== alias ? undefined : slug, `${slug}-${suffix}`];
    return {
      ...enclave,
      slug,
      collection: {
        ...collection,
        title: claim(titles, [title, `${title} (${suffix})`], collection.id),
        alias: claim(aliases, wanted, `enclave-${collection.id}`),
        description,
        exposed: expose,
        settings: collectionSettings.parse({
          defaultTlp: defaultTlp(mappings, collection.enclaveType),
          ...settings,
        }),
      },
    };
  });
}

function claim(taken: Set<string>, choices: readonly (string | undefined)[], lastResort: string): string {
  const choice = choices.find((name) => name !== undefined && !taken.has(name.toLowerCase())) ?? lastResort;
  taken.add(choice.toLowerCase());
  return choice;
}
