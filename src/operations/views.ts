import { keptConfiguration } from '../config/kept.js';
import { toggle } from '../config/parsers.js';
import { camelCase } from '../config/settings/collections.js';
import { VIEW_KEYS, viewEntry } from '../config/settings/views.js';
import { UserError } from '../errors/user-error.js';
import { clip } from '../formats/words.js';
import type { Collection } from '../store/collections.js';
import { findCollection, listCollections, saveCollection } from '../store/collections.js';
import type { Definitions } from '../store/definitions.js';
import { writeDefinitions } from '../store/definitions.js';
import { listEnclaves } from '../store/facts/enclaves.js';
import type { Db } from '../store/store.js';
import type { ViewDefinitions } from '../views/configure.js';
import { applyViews, sourcesNamed, withDefinedViews } from '../views/configure.js';
import type { Changes } from './definitions.js';
import { changedEntry, checkAlias, reconfigure } from './definitions.js';
import type { Context } from './operation.js';
import { requireCollection } from './operation.js';

export interface ViewListing {
  /** Null until a server has created it. */
  readonly id: string | null;
  readonly alias: string;
  /** The file or variable that defines it, where alone it can be changed. Null for a command's. */
  readonly definedIn: string | null;
  /** Under the keys of the configuration file. */
  readonly settings: Record<string, unknown>;
}

export async function listViews(db: Db): Promise<ViewListing[]> {
  const { views, owners } = await keptConfiguration(db);
  const collections = await listCollections(db);
  return Object.entries(await withDefinedViews(db, views)).map(([alias, { filter, ...rest }]) => {
    const stored = collections.find((each) => each.kind === 'view' && each.alias === alias);
    const given: Record<string, unknown> = {
      ...rest,
      ...filter,
      guards: rest.guards ?? stored?.settings.guards ?? true,
    };
    return {
      id: stored?.id ?? null,
      alias,
      definedIn: Object.hasOwn(views, alias) ? owners.views : null,
      settings: Object.fromEntries(
        Object.keys(VIEW_KEYS).flatMap((key) =>
          given[camelCase(key)] === undefined ? [] : [[key, given[camelCase(key)]]],
        ),
      ),
    };
  });
}

/** A view that was removed comes back with its id, and revokes the copies that its new definition leaves out. */
export function addView(context: Context, given: string, settings: Changes): Promise<Collection> {
  return reconfigure(context, async (tx, audit, definitions, kept) => {
    const others = (await listCollections(tx)).filter(({ kind }) => kind !== 'view');
    const views = Object.keys({ ...definitions.views, ...kept.views }).map((alias) => ({ alias }));
    const alias = checkAlias(given, [...others, ...views]);
    if (!settings.from)
      throw new UserError("Give --from: the collections that it draws on, or '*'.", 'invalid');
    await disinherit(tx, alias);
    const view = await saveView(tx, context, definitions, kept.views, alias, settings);
    await audit('view-added', { alias, settings }, view);
    return view;
  });
}

export function setView(context: Context, name: string, changes: Changes): Promise<Collection> {
  return reconfigure(context, async (tx, audit, definitions, kept) => {
    const listing = await requireView(tx, name);
    const { alias, definedIn } = listing;
    // The first release's views all stand in its file. Where that is silent on guards, turning them on contradicts nothing.
    const onlyGuards = Object.keys(changes).length === 1 && toggle.safeParse(changes.guards).data === true;
    if (definedIn && onlyGuards && kept.views[alias]?.guards !== false) {
      await disinherit(tx, alias);
      await applyViews(tx, kept.views, context.clock.now());
    } else await saveView(tx, context, definitions, kept.views, own(listing).alias, changes);
    const view = await requireCollection(tx, context.operator, alias);
    await audit('view-changed', { alias, changes }, view);
    return view;
  });
}

/** Closes it to pollers. They are sent no revocations, so they keep what they have. */
export function removeView(context: Context, name: string): Promise<ViewListing> {
  return reconfigure(context, async (tx, audit, definitions, kept) => {
    const view = own(await requireView(tx, name));
    const { [view.alias]: _removed, ...views } = definitions.views;
    await writeDefinitions(tx, { ...definitions, views });
    await applyViews(tx, kept.views, context.clock.now());
    await audit('view-removed', { alias: view.alias }, view.id ? { id: view.id } : undefined);
    return view;
  });
}

async function disinherit(tx: Db, alias: string): Promise<void> {
  const stored = await findCollection(tx, alias);
  if (stored?.kind === 'view')
    await saveCollection(tx, { ...stored, settings: { ...stored.settings, inherited: false } });
}

async function requireView(tx: Db, name: string): Promise<ViewListing> {
  const view = (await listViews(tx)).find(({ id, alias }) => [id, alias].includes(name.toLowerCase()));
  if (!view)
    throw new UserError(
      `There is no view named ${JSON.stringify(clip(name, 80))}. See: view list`,
      'not-found',
    );
  return view;
}

function own(view: ViewListing): ViewListing {
  if (view.definedIn)
    throw new UserError(`${view.definedIn} defines the view ${view.alias}. Change it there.`, 'conflict');
  return view;
}

async function saveView(
  tx: Db,
  { operator, clock }: Context,
  definitions: Definitions,
  configured: ViewDefinitions,
  alias: string,
  changes: Changes,
): Promise<Collection> {
  const entry = changedEntry(viewEntry, definitions.views[alias]?.written, changes);
  const { minConfidence = 0, maxConfidence = 100 } = entry.parsed.filter;
  if (minConfidence > maxConfidence)
    throw new UserError('--min-confidence is above --max-confidence, so nothing would pass.', 'invalid');
  const [collections, enclaves] = [await listCollections(tx), await listEnclaves(tx)];
  // A mistyped source would empty the view, and revoke all that it has served.
  const unknown =
    changes.from &&
    entry.parsed.from.find((name) => name !== '*' && sourcesNamed(name, collections, enclaves).length === 0);
  if (unknown) {
    const known = sourcesNamed('*', collections, enclaves).map((source) => source.alias);
    throw new UserError(
      `--from: no enclave or local collection is named ${JSON.stringify(unknown)}. There are: ${known.join(', ') || 'none yet'}.`,
      'invalid',
    );
  }
  await writeDefinitions(tx, { ...definitions, views: { ...definitions.views, [alias]: entry } });
  await applyViews(tx, configured, clock.now());
  return requireCollection(tx, operator, alias);
}
