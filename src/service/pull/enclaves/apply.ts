import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { Mappings } from '../../../mapping/tables/mappings.js';
import { type Collection, listCollections, saveCollection } from '../../../store/collections.js';
import { readDefinitions } from '../../../store/definitions.js';
import { type KnownEnclave, listEnclaves, saveEnclave } from '../../../store/facts/enclaves.js';
import { requestRedaction } from '../../../store/facts/redaction.js';
import { markCollectionDirty } from '../../../store/publications/dirty.js';
import type { Db } from '../../../store/store.js';
import { readPullState, updatePullState, writePullState } from '../../../store/sync/state.js';
import type { PullSettings } from '../parts.js';
import { surroundings } from '../publish/evidence.js';
import { isActive, SKEW_MARGIN } from '../sync.js';
import { configureEnclaves } from './configuration.js';

/** Begins every fingerprint but those of the first release, so that all that it published is derived again. */
export const FINGERPRINT_MARK = '2:';

interface Parts {
  readonly mappings: Mappings;
  readonly settings: Pick<PullSettings, 'collections' | 'backfill'>;
}

/**
 * Stores these enclaves as the configuration wants them, and queues what follows from any difference:
 * a backfill, a republication, redaction. It makes no upstream call. `now` is on the service's clock.
 */
export async function applyEnclaves(
  tx: Db,
  { mappings, settings }: Parts,
  enclaves: readonly KnownEnclave[],
  now: number,
): Promise<void> {
  const stored = new Map((await listEnclaves(tx)).map((enclave) => [enclave.id, enclave]));
  const others = (await listCollections(tx)).filter(
    ({ id }) => !enclaves.some(({ collection }) => collection.id === id),
  );
  const defined = Object.entries((await readDefinitions(tx)).collections).map(([id, { parsed }]) => [
    id,
    parsed,
  ]);
  const configured = configureEnclaves(
    enclaves,
    others,
    settings.collections,
    mappings,
    Object.fromEntries(defined),
  );
  const { enclaves: all, readsAll } = surroundings(configured.map(({ collection }) => collection));
  const shared = hash('sha256', JSON.stringify([mappings.digest, [...all], readsAll]));
  const changed = configured
    .map((enclave) => ({ ...enclave, ...planOf(enclave, shared, settings.backfill) }))
    .filter((enclave) => !isDeepStrictEqual(enclave, stored.get(enclave.id)));

  // Two collections may be swapping aliases, which must stay unique at every step.
  for (const { collection } of changed) await saveCollection(tx, { ...collection, alias: collection.id });
  const backfills: KnownEnclave[] = [];
  for (const wanted of changed) {
    const before = stored.get(wanted.id);
    const enclave = { ...wanted, collection: await saveCollection(tx, wanted.collection) };
    const { key, settings: inForce } = enclave.collection;
    await saveEnclave(tx, enclave);
    if (enclave.fingerprint !== (before?.fingerprint ?? '')) await markCollectionDirty(tx, key);
    if (before && inForce.redact !== before.collection.settings.redact)
      await requestRedaction(tx, key, inForce.redact);
    const reachesFurther =
      (enclave.horizon ?? Number.POSITIVE_INFINITY) < (before?.horizon ?? Number.POSITIVE_INFINITY);
    if (isActive(enclave) && (reachesFurther || !before || !isActive(before))) backfills.push(enclave);
  }
  if (backfills.length > 0) await startBackfill(tx, backfills, now);
}

function planOf(
  enclave: KnownEnclave,
  shared: string,
  backfill: number,
): Pick<KnownEnclave, 'horizon' | 'fingerprint'> {
  const started = isActive(enclave) || enclave.horizon !== null;
  if (!started) return { horizon: null, fingerprint: '' };
  const horizon = Math.max(
    0,
    Math.min(enclave.metAt - backfill, enclave.horizon ?? Number.POSITIVE_INFINITY),
  );
  return { horizon, fingerprint: `${FINGERPRINT_MARK}${fingerprintOf(enclave.collection, shared)}` };
}

/** `shared` is a digest of what every collection's objects depend on. */
export function fingerprintOf({ title, settings }: Collection, shared: string): string {
  const { defaultTlp, scoreSources, showSources, benign, openctiScore, redact } = settings;
  const inputs = [shared, title, defaultTlp, scoreSources, showSources, benign, openctiScore, redact];
  if (settings.defaultSeverity) inputs.push(settings.defaultSeverity);
  return hash('sha256', JSON.stringify(inputs));
}

async function startBackfill(tx: Db, enclaves: readonly KnownEnclave[], now: number): Promise<void> {
  const collections = enclaves.map((enclave) => enclave.collection.key);
  const top = now + SKEW_MARGIN;
  const floor = Math.min(...enclaves.map((enclave) => enclave.horizon ?? now));
  const walks = await readPullState(tx, 'walks');
  const superseded = (keys: readonly number[] | null): boolean =>
    keys?.every((key) => collections.includes(key)) ?? false;
  await writePullState(tx, 'walks', [
    ...walks.filter((walk) => !superseded(walk.collections)),
    { purpose: 'backfill', collections, top, upTo: top, floor, notBefore: 0, inclusive: false },
  ]);
  await updatePullState(tx, 'backfill', (backfill) => backfill ?? { startedAt: now, found: 0 });
  await updatePullState(tx, 'started', (started) => ({ ...started, 'value-sweep': 0 }));
}
