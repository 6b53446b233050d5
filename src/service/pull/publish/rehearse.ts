import { isDeepStrictEqual } from 'node:util';
import type { Mappings } from '../../../mapping/tables/mappings.js';
import { saveCollection } from '../../../store/collections.js';
import { listEnclaves } from '../../../store/facts/enclaves.js';
import { splitSubject } from '../../../store/facts/facts.js';
import { copyFacts, type Difference, differencesFromCopy } from '../../../store/facts/rehearsal.js';
import { markCollectionDirty } from '../../../store/publications/dirty.js';
import type { Store } from '../../../store/store.js';
import { configureEnclaves } from '../enclaves/configuration.js';
import type { PullParts } from '../parts.js';
import { createPublisher } from './publisher.js';

const EXAMPLES = 3;

/** Objects of one type in one collection to which the same would happen. */
export interface Republication {
  readonly collection: string;
  readonly type: string;
  /** `reissued` is revoked, and published again under a new id. */
  readonly effect: 'added' | 'changed' | 'reissued' | 'revoked';
  count: number;
  readonly examples: {
    /** A value, a name, or a report's id in the service. */
    readonly name: string;
    readonly properties: Record<string, { from: unknown; to: unknown }>;
  }[];
}

/** What `candidate` would republish, found by publishing a copy of the facts in the empty store `scratch`. */
export async function rehearseMappings(
  parts: Omit<PullParts, 'service'>,
  candidate: Mappings,
  scratch: Store,
): Promise<Republication[]> {
  await copyFacts(parts.store.read, scratch);
  const enclaves = await listEnclaves(scratch.read);
  const defaultsUnder = (mappings: Mappings): ReturnType<typeof configureEnclaves> =>
    configureEnclaves(enclaves, [], parts.settings.collections, mappings);
  const [now, then] = [defaultsUnder(parts.mappings), defaultsUnder(candidate)];
  await scratch.write(async (tx) => {
    for (const [at, { collection, horizon }] of enclaves.entries()) {
      // The other settings stay as the server last applied them, even if this command was not given its file.
      const defaultTlp = then[at]?.collection.settings.defaultTlp;
      if (defaultTlp && defaultTlp !== now[at]?.collection.settings.defaultTlp)
        await saveCollection(tx, { ...collection, settings: { ...collection.settings, defaultTlp } });
      if (horizon !== null) await markCollectionDirty(tx, collection.key);
    }
  });
  const publish = createPublisher({ ...parts, store: scratch, mappings: candidate });
  while (await publish());

  const aliases = new Map(enclaves.map(({ collection }) => [collection.key, collection.alias]));
  const groups = new Map<string, Republication>();
  for await (const difference of differencesFromCopy(scratch.read)) {
    const { stixType: type, name } = splitSubject(difference.subject);
    const [collection, effect] = [aliases.get(difference.collection) ?? '', effectOf(difference)];
    const key = `${collection} ${type} ${effect}`;
    const group = groups.get(key) ?? { collection, type, effect, count: 0, examples: [] };
    if (group.count++ < EXAMPLES) group.examples.push({ name, properties: changedProperties(difference) });
    groups.set(key, group);
  }
  return [...groups.values()];
}

function effectOf({ oldId, newId }: Difference): Republication['effect'] {
  if (oldId === null) return 'added';
  if (newId === null) return 'revoked';
  return oldId === newId ? 'changed' : 'reissued';
}

function changedProperties({
  oldContent,
  newContent,
}: Difference): Record<string, { from: unknown; to: unknown }> {
  if (!oldContent || !newContent) return {};
  const [from, to] = [JSON.parse(oldContent), JSON.parse(newContent)];
  const changed = Object.keys({ ...from, ...to }).filter((name) => !isDeepStrictEqual(from[name], to[name]));
  return Object.fromEntries(
    changed.map((name) => [name, { from: from[name] ?? null, to: to[name] ?? null }]),
  );
}
