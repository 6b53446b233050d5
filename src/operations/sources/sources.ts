import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { Clearance } from '../../access/clearance.js';
import { keptMappings } from '../../config/kept.js';
import { UserError } from '../../errors/user-error.js';
import { Displaced } from '../../sources/filling.js';
import type { Preview } from '../../sources/kind.js';
import { type PollResult, pollSource as poll, settleSource } from '../../sources/poll.js';
import type { SourceSettings } from '../../sources/source.js';
import { SourceError, sourceSettings } from '../../sources/source.js';
import { reweighContributor } from '../../store/accounts/contributors.js';
import type { Collection } from '../../store/collections.js';
import { findCollection, listCollections, saveCollection } from '../../store/collections.js';
import type { StoredSource } from '../../store/sources/sources.js';
import { findStoredSource, listStoredSources, NEW_STATE, saveSource } from '../../store/sources/sources.js';
import type { Db } from '../../store/store.js';
import { spelledAsBefore } from '../accounts.js';
import { saveLocal } from '../collections.js';
import type { Changes } from '../definitions.js';
import { checkAlias, reconfigure } from '../definitions.js';
import type { Context } from '../operation.js';
import { operate, requireCollection, requireFullRights } from '../operation.js';
import type { Definition } from './definition.js';
import { changedDefinition, isFile, SETTLED_BY } from './definition.js';
import type { SourceHealth } from './health.js';
import { healthOf } from './health.js';
import { requirePreset } from './presets.js';

/** A source's settings that are its collection's, under the collection's keys. */
const COLLECTION_SETTINGS = { 'default-tlp': 'default-tlp', review: 'review', severity: 'default-severity' };
const DEED = 'Managing sources';

export interface ShownSource extends SourceHealth {
  /** Its collection's. */
  readonly id: string;
  readonly url: string;
  readonly format: SourceSettings['format'];
  readonly mode: SourceSettings['mode'];
  /** In milliseconds. */
  readonly every: number;
  /** All that was set, under the names of the flags. It names secrets, and holds none. */
  readonly settings: Readonly<Record<string, string>>;
}

export interface SourceReading {
  readonly preview: Preview;
  /** A preset's terms of use. */
  readonly terms: string | null;
}

export async function listSources({ store, operator }: Context): Promise<ShownSource[]> {
  requireFullRights(operator, DEED);
  const collections = await listCollections(store.read);
  return (await listStoredSources(store.read)).flatMap((source) => {
    const collection = collections.find(({ key }) => key === source.collection);
    return collection && source.dueAt !== null ? shown(source, collection) : [];
  });
}

/** The dry run: reads a source as `addSource` would, and stores nothing. `preset` may be among the keys. */
export async function previewSource(context: Context, changes: Changes): Promise<SourceReading> {
  const { preview, terms } = await readNew(context, changes);
  return { preview, terms };
}

/** Reads a source once, to settle how it is read, and gives it a collection. The server polls it from then on. */
export async function addSource(
  context: Context,
  given: string,
  changes: Changes,
): Promise<SourceReading & { source: ShownSource }> {
  requireFullRights(context.operator, DEED);
  const name = checkAlias(given, []);
  await requireFree(context.store.read, name);
  const { definition, settled, preview, terms } = await readNew(context, changes);
  const source = await reconfigure(context, async (tx, audit, definitions, kept) => {
    const former = await requireFree(tx, name);
    const now = context.clock.now();
    // A removed source's collection is taken up again, so that its grants and its ids go on.
    const id = (former && (await findCollection(tx, name))?.id) ?? randomUUID();
    const all = Object.fromEntries(
      Object.keys(COLLECTION_SETTINGS).map((key) => [key, definition.written[key] ?? null]),
    );
    const local = await saveLocal(tx, definitions, kept.views, id, {
      ...collectionChanges(all),
      alias: name,
    });
    const collection = await saveCollection(tx, {
      ...local,
      settings: { ...local.settings, source: { renewedAt: 0 } },
    });
    const blank = {
      collection: collection.key,
      id: former?.id ?? randomUUID(),
      name,
      state: NEW_STATE,
      dueAt: now,
      removedAt: null,
    };
    await audit('source-added', { name, settings: definition.written }, collection);
    return shown(await save(tx, blank, definition, { settled, addedAt: now }), collection);
  });
  return { source, preview, terms };
}

/** A change to its URL or its columns, or `resettle`, reads it again first. `preview` is null otherwise. */
export async function setSource(
  context: Context,
  name: string,
  changes: Changes,
  { resettle = false, dryRun = false } = {},
): Promise<{ source: ShownSource; preview: Preview | null }> {
  const { store, operator, clock } = context;
  const before = await requireSource(store.read, operator, name);
  const { written } = before.definition;
  const definition = await changedDefinition(context, written, changes);
  const differs = (key: string): boolean => definition.written[key] !== written[key];
  if (differs('format') && !(isFile(written.format) && isFile(definition.written.format)))
    throw new UserError('That is another kind of source. Remove this one, and add it again.', 'invalid');
  const isResettled = resettle || SETTLED_BY.some(differs);
  const read = isResettled || dryRun ? await settle(context, definition) : undefined;
  const preview = read?.preview ?? null;
  if (dryRun)
    return { source: shown(before, await requireCollection(store.read, operator, before.name)), preview };

  return reconfigure(context, async (tx, audit, definitions, kept) => {
    const current = await requireSource(tx, operator, name);
    if (!isDeepStrictEqual(current.definition, before.definition))
      throw new UserError(`Someone else has just changed ${current.name}. Try again.`, 'conflict');
    const { id } = await requireCollection(tx, operator, current.name);
    const collection = await saveLocal(tx, definitions, kept.views, id, collectionChanges(changes));
    // A TAXII server's objects do not depend on the settings, and may be many.
    const keepsPosition = written.format === 'taxii' && !isResettled;
    const state = {
      ...current.state,
      ...(!keepsPosition && { position: undefined }),
      ...(differs('deliver-to') && { deliveredUpTo: 0 }),
      approved: null,
    };
    const { settled } = read ?? current.definition;
    const source = await save(tx, { ...current, state, dueAt: clock.now() }, definition, {
      settled,
      addedAt: current.definition.addedAt,
    });
    if (differs('max-confidence') || differs('organisation')) await reweighContributor(tx, source.id);
    await audit('source-changed', { name: source.name, changes }, collection);
    return { source: shown(source, collection), preview };
  });
}

/** Revokes all that it gave. Its collection stays, so that pollers learn of that. The server finishes if this is cut off. */
export async function removeSource(context: Context, name: string): Promise<PollResult> {
  const removed = await operate(context, async (tx, audit, now) => {
    const source = await requireSource(tx, context.operator, name, { orRemoving: true });
    await saveSource(tx, {
      ...source,
      state: { ...source.state, held: null, notes: [] },
      removedAt: now,
      dueAt: now,
    });
    await audit('source-removed', { name: source.name }, await findCollection(tx, source.name));
    return source;
  });
  return pollAttended(context, removed.name);
}

/** Polls now, whether or not a server runs. A failed poll resolves too, with its `error`. */
export async function pollSourceNow(context: Context, name: string): Promise<PollResult> {
  const source = await operate(context, async (tx, audit) => {
    const found = await requireSource(tx, context.operator, name);
    await audit('source-polled', { name: found.name }, await findCollection(tx, found.name));
    return found;
  });
  return pollAttended(context, source.name);
}

/** Accepts the shrinkage that waits, and polls. `listed` is the size that the operator was shown; a further fall waits again. */
export async function approveShrinkage(
  context: Context,
  name: string,
  { listed }: { listed?: number } = {},
): Promise<PollResult> {
  const source = await operate(context, async (tx, audit) => {
    const found = await requireSource(tx, context.operator, name);
    const { held } = found.state;
    if (!held) throw new UserError(`No shrinkage of ${found.name} waits for approval.`, 'not-found');
    await saveSource(tx, { ...found, state: { ...found.state, approved: listed ?? held.listed } });
    await audit('source-approved', { name: found.name, ...held }, await findCollection(tx, found.name));
    return found;
  });
  return pollAttended(context, source.name);
}

async function pollAttended({ store, clock }: Context, name: string): Promise<PollResult> {
  try {
    return await poll({ store, clock, mappings: await keptMappings(store.read) }, name, { isAttended: true });
  } catch (error) {
    if (!(error instanceof Displaced)) throw error;
    throw new UserError(
      `Another poll of ${name}, or a change to it, has taken over. Nothing is lost.`,
      'conflict',
    );
  }
}

async function readNew(
  context: Context,
  { preset: name, ...changes }: Changes,
): Promise<SourceReading & { definition: Definition; settled: unknown }> {
  requireFullRights(context.operator, DEED);
  const preset = name ? requirePreset(String(name)) : undefined;
  const definition = await changedDefinition(context, {}, { ...preset?.settings, ...changes });
  return { definition, terms: preset?.terms ?? null, ...(await settle(context, definition)) };
}

async function settle(
  { store, clock }: Context,
  { settings }: Definition,
): Promise<{ settled: unknown; preview: Preview }> {
  try {
    return await settleSource(settings, { clock, mappings: await keptMappings(store.read) });
  } catch (error) {
    throw error instanceof SourceError ? new UserError(`The source cannot be read. ${error.message}`) : error;
  }
}

async function save(
  tx: Db,
  source: Omit<StoredSource, 'definition' | 'organisation' | 'maxConfidence'>,
  { written, settings, staleAfter, organisation, maxConfidence }: Definition,
  found: Pick<StoredSource['definition'], 'settled' | 'addedAt'>,
): Promise<StoredSource> {
  const saved = {
    ...source,
    organisation: organisation === undefined ? null : await spelledAsBefore(tx, source, organisation),
    maxConfidence,
    definition: { written, parsed: settings, staleAfter, ...found },
  };
  await saveSource(tx, saved);
  return saved;
}

function collectionChanges(changes: Changes): Changes {
  return Object.fromEntries(
    Object.entries(COLLECTION_SETTINGS).flatMap(([own, key]) =>
      own in changes ? [[key, changes[own] || null]] : [],
    ),
  );
}

/** Resolves to the removed source that had the name, if there was one. */
async function requireFree(db: Db, name: string): Promise<StoredSource | undefined> {
  const former = await findStoredSource(db, name);
  if (!former) checkAlias(name, await listCollections(db));
  else if (former.removedAt === null)
    throw new UserError(`There is a source ${name} already. Change it with \`source set\`.`, 'conflict');
  else if (former.dueAt !== null)
    throw new UserError(
      `${name} is still being removed. \`source remove ${name}\` finishes that.`,
      'conflict',
    );
  return former;
}

async function requireSource(
  db: Db,
  operator: Clearance,
  name: string,
  { orRemoving = false } = {},
): Promise<StoredSource> {
  requireFullRights(operator, DEED);
  const source = await findStoredSource(db, name);
  if (source && (orRemoving ? source.dueAt !== null : source.removedAt === null)) return source;
  const names = (await listStoredSources(db)).flatMap((each) => (each.removedAt === null ? each.name : []));
  throw new UserError(
    `No source is named ${JSON.stringify(name)}. There are${names.length > 0 ? `: ${names.join(', ')}` : ' none'}.`,
    'not-found',
  );
}

function shown(source: StoredSource, { id, settings: own }: Collection): ShownSource {
  const { url, format, mode, every } = sourceSettings.parse(source.definition.parsed);
  // `collection set` can change these too.
  const settings = { ...source.definition.written, 'default-tlp': own.defaultTlp, review: own.review };
  return { ...healthOf(source), id, url, format, mode, every, settings };
}
