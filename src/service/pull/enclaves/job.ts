import { isDeepStrictEqual } from 'node:util';
import { collectionIdOf } from '../../../mapping/publish/collection.js';
import { collectionSettings } from '../../../store/collections.js';
import { isNamedBy, type KnownEnclave, listEnclaves } from '../../../store/facts/enclaves.js';
import { clearWarnings } from '../../../store/sync/warnings.js';
import type { Enclave } from '../../client/records.js';
import { spacingOf } from '../parts.js';
import {
  type Job,
  loadActive,
  markStarted,
  recursAt,
  type Sync,
  serviceNow,
  warn,
  warnOfMalformed,
} from '../sync.js';
import { applyEnclaves } from './apply.js';

const NO_RIGHTS = { read: false, create: false, update: false };

/** Keeps a collection for each enclave, as enclaves are gained, renamed and lost. */
export function enclavesJob(sync: Sync): Job {
  const { store, clock, settings, allowance } = sync;
  let checked = false;
  let inDoubt = false;
  return {
    name: 'enclaves',
    lane: 'free',
    async dueAt(state): Promise<number | undefined> {
      const interval = inDoubt ? spacingOf(settings) : allowance.interval('listing', 1, clock.now());
      return checked ? recursAt(sync, state, 'enclaves', interval) : 0;
    },
    async step(): Promise<void> {
      const startedAt = clock.now();
      inDoubt = await readEnclaves(sync, !checked);
      await store.write((tx) => markStarted(tx, 'enclaves', startedAt));
      checked = true;
    },
  };
}

/**
 * Whether a score may be passed on depends on the type of its enclave, so one that was gained since the last cycle
 * must be met first. Costs a call outside the quota, once for each id that is not known.
 */
export async function meetSourceEnclaves(
  sync: Sync,
  sources: readonly { enclaveId?: string }[],
): Promise<void> {
  const unmet = sources.flatMap(({ enclaveId: id }) =>
    id === undefined || sync.metEnclaves.has(id) ? [] : id,
  );
  if (unmet.length === 0) return;
  await readEnclaves(sync, false);
  for (const id of unmet) sync.metEnclaves.add(id);
}

/** Returns whether the loss of any is in doubt. */
async function readEnclaves(sync: Sync, isFirst: boolean): Promise<boolean> {
  const { store, service, clock, settings } = sync;
  let listing = await service.enclaves();
  // An empty list would pause every collection, so it has to be said twice.
  if (listing.items.length === 0) listing = await service.enclaves();
  await warnOfMalformed(sync, 'the enclave list', listing.malformed);
  const listed = new Map(listing.items.map((enclave) => [enclave.id, enclave]));
  const unreadable = new Set(listing.malformed.map((record) => record.id));

  const known = await listEnclaves(store.read);
  const enclaves = known.map((enclave) =>
    unreadable.has(enclave.id)
      ? enclave
      : revise(enclave, listed.get(enclave.id), clock.now(), spacingOf(settings)),
  );
  for (const enclave of listed.values()) {
    if (!known.some(({ id }) => id === enclave.id)) enclaves.push(meet(enclave, serviceNow(sync)));
  }
  if (!isDeepStrictEqual(enclaves, known))
    await store.write((tx) => applyEnclaves(tx, sync, enclaves, serviceNow(sync)));
  await loadActive(sync);
  await reportChanges(sync, isFirst ? [] : known, await listEnclaves(store.read));
  return enclaves.some((enclave) => enclave.missingSince !== null);
}

/** The collections whose enclave the service lets the bridge read at this moment. */
export async function readableNow(sync: Sync): Promise<Set<number>> {
  const { items } = await sync.service.enclaves();
  const readable = sync.active.filter(({ id }) => items.some((enclave) => enclave.id === id && enclave.read));
  return new Set(readable.map((enclave) => enclave.collection.key));
}

function meet({ id, name, type, read, create, update }: Enclave, now: number): KnownEnclave {
  return {
    id,
    names: [name],
    slug: '',
    horizon: null,
    metAt: now,
    missingSince: null,
    fingerprint: '',
    collection: {
      key: 0,
      id: collectionIdOf(id),
      alias: '',
      title: '',
      description: null,
      kind: 'enclave',
      enclaveId: id,
      enclaveType: type,
      upstream: { read, create, update },
      exposed: true,
      settings: collectionSettings.parse({}),
    },
  };
}

function revise(
  known: KnownEnclave,
  listed: Enclave | undefined,
  now: number,
  spacing: number,
): KnownEnclave {
  const { collection } = known;
  const { read, create, update } = listed ?? NO_RIGHTS;
  const vanishing = (collection.upstream.read && !read) || (collection.upstream.create && !listed);
  const missingSince = Math.min(known.missingSince ?? now, now);
  if (vanishing && now - missingSince < spacing) return { ...known, missingSince };
  return {
    ...known,
    missingSince: null,
    names: listed ? [...known.names.filter((name) => name !== listed.name), listed.name] : known.names,
    collection: {
      ...collection,
      enclaveType: listed?.type ?? collection.enclaveType,
      upstream: { read, create, update },
    },
  };
}

async function reportChanges(
  sync: Sync,
  before: readonly KnownEnclave[],
  after: readonly KnownEnclave[],
): Promise<void> {
  if (before.length > 0 && isDeepStrictEqual(before, after)) return;
  for (const { id, collection, horizon } of after) {
    if (horizon === null) continue;
    if (collection.upstream.read) await sync.store.write((tx) => clearWarnings(tx, ['enclave-lost'], [id]));
    else {
      const message = `The bridge can no longer read "${collection.title}". Its collection is closed to pollers and nothing in it is revoked.`;
      await warn(sync, 'enclave-lost', id, message);
    }
  }
  for (const key of Object.keys(sync.settings.collections)) {
    if (key === '*' || after.some((enclave) => isNamedBy(enclave, key)))
      await sync.store.write((tx) => clearWarnings(tx, ['unmatched-configuration'], [key]));
    else
      await warn(
        sync,
        'unmatched-configuration',
        key,
        `The setting collections names "${key}", and no enclave has that id or name.`,
      );
  }
}
