import { randomUUID } from 'node:crypto';
import { DAY, MINUTE, parseDuration, SECOND } from '../clock/duration.js';
import { FeedError } from '../formats/feeds/table.js';
import { clip } from '../formats/words.js';
import { EnvelopeError } from '../intake/envelope.js';
import type { Scope } from '../intake/scope.js';
import { listCollections, saveCollection } from '../store/collections.js';
import { closeSourceItems } from '../store/sources/items.js';
import type { SourceState } from '../store/sources/sources.js';
import {
  claimSource,
  findStoredSource,
  rejudgeCollection,
  updateHeldSource,
} from '../store/sources/sources.js';
import type { Db } from '../store/store.js';
import { openClient } from './client.js';
import { deliverReports } from './deliver.js';
import { fileKind } from './file.js';
import type { PollParts, Tally } from './filling.js';
import { Displaced, Filling } from './filling.js';
import type { Kind, Preview, Surroundings } from './kind.js';
import { mispKind } from './misp.js';
import type { Format, SourceSettings } from './source.js';
import { SourceError, sourceSettings } from './source.js';
import { taxiiKind } from './taxii/taxii.js';

/** A poll from a command keeps the server's from starting by moving the due time on. If it dies, that soon passes. */
const LEASE = 30 * SECOND;

const KINDS: Record<Format, Kind> = {
  taxii: taxiiKind,
  misp: mispKind,
  list: fileKind,
  csv: fileKind,
  json: fileKind,
};

export interface PollResult extends Tally {
  readonly outcome: 'done' | 'failed' | 'shrinkage-held';
  readonly error: string | null;
  readonly shrinkage: SourceState['held'];
  readonly notes: readonly string[];
}

/** Reads a source once, and stores nothing. Throws `SourceError`. */
export function settleSource(
  settings: SourceSettings,
  parts: Pick<PollParts, 'mappings' | 'clock'>,
): Promise<{ settled: unknown; preview: Preview }> {
  return withClient(settings, parts, undefined, async (surroundings) => {
    const { settled, preview } = await KINDS[settings.format].settle(surroundings);
    return { settled, preview: { ...preview, notes: preview.notes.map(surroundings.client.redact) } };
  });
}

/**
 * Polls a source, or ends what a removed one has left. It displaces any other poll of it, in any process, so none ever
 * waits for one that has died. Throws `Displaced` when that happens to it.
 */
export async function pollSource(
  parts: PollParts,
  name: string,
  { isAttended, signal }: { isAttended: boolean; signal?: AbortSignal | undefined },
): Promise<PollResult> {
  const { store, clock } = parts;
  const holder = randomUUID();
  const lease = (tx: Db): Promise<boolean> => updateHeldSource(tx, holder, { dueAt: clock.now() + LEASE });
  const filling = await store.write(async (tx) => {
    const source = await findStoredSource(tx, name);
    const collection = (await listCollections(tx)).find(({ key }) => key === source?.collection);
    const isDue = isAttended || (source?.dueAt ?? Number.POSITIVE_INFINITY) <= clock.now();
    if (!source || !collection || !isDue) throw new Displaced();
    await claimSource(tx, name, holder);
    if (isAttended) await lease(tx);
    const settings = sourceSettings.parse(source.definition.parsed);
    return new Filling(parts, source, collection, settings, { holder, isThorough: isAttended, signal });
  });
  const timer = isAttended
    ? setInterval(() => store.write(lease).catch(() => undefined), LEASE / 3)
    : undefined;
  let failure: SourceError | undefined;
  let isConfirmed = false;
  try {
    const attempt = (work: () => Promise<void>): Promise<void> =>
      work().catch((error: unknown) => {
        if (error instanceof Displaced || signal?.aborted) throw error;
        failure ??= error instanceof SourceError ? error : new SourceError(String(error));
      });
    await attempt(async () => {
      isConfirmed = await fill(filling);
    });
    const { deliverTo } = filling.settings;
    if (deliverTo) await attempt(() => deliverReports(filling, deliverTo));
  } finally {
    clearInterval(timer);
  }
  await record(filling, failure, isConfirmed);
  const { tally, state, isHolding } = filling;
  const outcome = failure ? 'failed' : isHolding ? 'shrinkage-held' : 'done';
  return {
    outcome,
    error: state.failure?.message ?? null,
    ...tally,
    shrinkage: state.held,
    notes: state.notes,
  };
}

/** Says whether the source has confirmed all that is served. */
async function fill(filling: Filling): Promise<boolean> {
  const { source, settings, parts, state } = filling;
  const kind = KINDS[settings.format];
  if (source.removedAt !== null) {
    await kind.end(filling);
    await filling.write(({ scope }) => closeSourceItems(scope.tx, source.collection));
    return false;
  }
  return withClient(settings, parts, filling.poll.signal, async (surroundings) => {
    const { position, isConfirmed, notes } = await kind.poll(
      surroundings,
      source.definition.settled,
      filling,
    );
    state.position = position;
    if (notes) state.notes = notes.map(surroundings.client.redact);
    return isConfirmed;
  });
}

async function withClient<Result>(
  settings: SourceSettings,
  { mappings, clock }: Pick<PollParts, 'mappings' | 'clock'>,
  signal: AbortSignal | undefined,
  work: (surroundings: Surroundings) => Promise<Result>,
): Promise<Result> {
  const client = await openClient(settings, { clock, signal });
  try {
    return await work({ settings, client, mappings, now: clock.now() });
  } catch (error) {
    if (!(error instanceof SourceError || error instanceof FeedError || error instanceof EnvelopeError))
      throw error;
    throw new SourceError(
      client.redact(error.message),
      undefined,
      error instanceof SourceError ? error.retryAt : undefined,
    );
  } finally {
    await client.close();
  }
}

async function record(
  filling: Filling,
  failure: SourceError | undefined,
  isConfirmed: boolean,
): Promise<void> {
  const { state, settings, source } = filling;
  await filling.write(async ({ scope }) => {
    const { tx, now } = scope;
    const count = (state.failure?.count ?? 0) + 1;
    state.polledAt = now;
    state.failure = failure
      ? { since: state.failure?.since ?? now, count, message: clip(failure.message, 2000) }
      : null;
    if (!failure) Object.assign(state, { succeededAt: now, approved: null });
    await renew(scope, state, isConfirmed && settings.mode === 'snapshot');
    // A failed poll is tried again sooner than the next is due, and then less and less often.
    const rest = failure ? Math.min(5 * MINUTE * 2 ** (count - 1), settings.every) : settings.every;
    const dueAt = source.removedAt !== null && !failure ? null : Math.max(now + rest, failure?.retryAt ?? 0);
    await updateHeldSource(tx, filling.poll.holder, { dueAt });
  });
}

/**
 * One date renews all that a snapshot holds: standing counts each lifetime from it. A view's copies state their end, so
 * views are made to catch up, but only when half of the shortest lifetime has gone since they last did.
 */
async function renew(
  { tx, collection, mappings, now }: Scope,
  state: SourceState,
  isConfirmed: boolean,
): Promise<void> {
  const before = collection.settings.source?.renewedAt ?? 0;
  // A lifetime ends at a midnight, so any moment of the day gives the same.
  const renewedAt = isConfirmed ? Math.max(before, Math.floor(now / DAY) * DAY + 1) : before;
  if (renewedAt > before)
    await saveCollection(tx, { ...collection, settings: { ...collection.settings, source: { renewedAt } } });
  const { types, default: standard } = mappings.lifetimes;
  const shortest = Math.min(...[standard, ...Object.values(types)].map((each) => parseDuration(each) ?? DAY));
  state.rejudgedAt ??= now;
  if (renewedAt <= state.rejudgedAt || now < state.rejudgedAt + shortest / 2) return;
  await rejudgeCollection(tx, collection.key);
  state.rejudgedAt = renewedAt;
}
