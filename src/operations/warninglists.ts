import { hash } from 'node:crypto';
import { readdir, readFile, stat } from 'node:fs/promises';
import { basename, join, resolve, sep } from 'node:path';
import { keptMappings } from '../config/kept.js';
import { UserError } from '../errors/user-error.js';
import { decodeText } from '../formats/text.js';
import { readWarninglist } from '../formats/warninglist.js';
import { clip, counted, number } from '../formats/words.js';
import { storable } from '../store/batch.js';
import {
  deleteWarninglists,
  findWarninglist,
  listWarninglists,
  loadWarninglists,
  saveWarninglist,
} from '../store/guards/warninglists.js';
import { findMentions, keysWhere } from '../store/ledger/values.js';
import type { WarninglistRow } from '../store/schema/guards.js';
import { isSuppressible } from '../values/standing.js';
import type { Action, Warninglist } from '../values/warninglists.js';
import { Warninglists } from '../values/warninglists.js';
import type { Context } from './operation.js';
import { currentIndex, operate, requireFullRights } from './operation.js';

const MOST_FILE_BYTES = 64 * 2 ** 20;
/** Each thread of the server holds them all. */
const MOST_ENTRIES = 5_000_000;
const EXAMPLES = 5;
const IS_URL = /^https?:\/\//i;

export interface AddedList {
  readonly name: string;
  readonly entries: number;
  readonly change: 'added' | 'replaced' | 'unchanged' | 'skipped';
  readonly note: string | null;
}

export interface Addition {
  readonly lists: readonly AddedList[];
  /** The values in any collection that they would hit. Only a dry run counts them. */
  readonly hits?: { readonly count: number; readonly examples: readonly string[] };
}

/** Loads MISP warninglists from a file, a folder, a URL or an upload. One of the same name is replaced. Nothing changes if any cannot be read. */
export async function addWarninglists(
  context: Context,
  from: string | { name: string; bytes: Buffer },
  { action, exact, dryRun }: { action: Action; exact: boolean; dryRun: boolean },
): Promise<Addition> {
  const { read: db } = context.store;
  requireFullRights(context.operator, 'Changing warninglists');
  const { wellKnown } = await keptMappings(db);
  const stored = new Map((await listWarninglists(db)).map((list) => [list.name, list]));
  const rows = new Map<string, WarninglistRow>();
  const lists: AddedList[] = [];
  // An account's rights do not extend to the server's files.
  if (typeof from === 'string' && context.operator.id !== undefined && !IS_URL.test(from))
    throw new UserError('Give a URL that begins with https:// or http://, or choose a file.', 'invalid');
  const places =
    typeof from === 'string'
      ? await placesOf(from)
      : [{ origin: `upload: ${clip(from.name, 200)}`, read: async () => from.bytes }];
  for (const { origin, read } of places) {
    const { name, content, size, unread } = await read()
      .then((bytes) => readWarninglist(decodeText(bytes), wellKnown, exact))
      .catch((error: Error) => {
        throw new UserError(`${origin} cannot be read: ${error.message}. Nothing was changed.`);
      });
    if (rows.has(name))
      throw new UserError(
        `${origin} and ${rows.get(name)?.origin} are both named ${JSON.stringify(name)}. Nothing was changed.`,
      );
    // An empty download must not take the place of a good list.
    const refusal = !content
      ? 'Its entries are regular expressions, which the bridge does not run'
      : size === 0 && 'It has no entry that can be read';
    if (refusal && places.length === 1) throw new UserError(`${origin}: ${refusal}. Nothing was changed.`);
    if (refusal || !content) {
      lists.push({ name, entries: 0, change: 'skipped', note: `${refusal}.` });
      continue;
    }
    const { lines, ...rest } = content;
    const text = JSON.stringify(rest);
    const digest = hash('sha256', text + lines);
    const before = stored.get(name);
    rows.set(name, {
      name: storable(name),
      action,
      origin: storable(origin),
      added_at: context.clock.now(),
      size,
      digest,
      content: text,
      lines,
    });
    lists.push({
      name,
      entries: size,
      change: !before
        ? 'added'
        : before.digest === digest && before.action === action
          ? 'unchanged'
          : 'replaced',
      note:
        unread[0] === undefined
          ? null
          : `Left out ${counted(unread.length, 'line')} that cannot be read, such as ${JSON.stringify(clip(unread[0], 60))}.`,
    });
  }
  const total = [...new Map([...stored, ...rows]).values()].reduce((sum, { size }) => sum + size, 0);
  if (total > MOST_ENTRIES)
    throw new UserError(
      `The warninglists would hold ${number(total)} entries; the limit is ${number(MOST_ENTRIES)}. Nothing was changed.`,
    );
  if (dryRun) return { lists, hits: await hitsOf(context, [...rows.values()].map(listOf)) };

  await operate(context, async (tx, audit) => {
    for (const row of rows.values()) {
      await saveWarninglist(tx, row);
      await audit('warninglist-added', {
        name: row.name,
        listAction: action,
        origin: row.origin,
        entries: row.size,
      });
    }
  });
  return { lists };
}

async function placesOf(from: string): Promise<{ origin: string; read(): Promise<Buffer> }[]> {
  if (IS_URL.test(from)) {
    if (!URL.canParse(from) || /^[^/]*\/\/[^/]*@/.test(from))
      throw new UserError(
        'Give a whole URL, with no password in it. Download a protected list first.',
        'invalid',
      );
    const url = new URL(from);
    const { download } = await import('../http/download.js');
    // The query may hold a token.
    return [{ origin: url.origin + url.pathname, read: () => download(url, MOST_FILE_BYTES) }];
  }
  let files = [from];
  if ((await stat(from).catch(() => undefined))?.isDirectory()) {
    const all = (await readdir(from, { recursive: true }))
      .filter((file) => /^[^.].*\.json$/i.test(basename(file)))
      .sort();
    // MISP's repository has other JSON files beside its lists.
    const named = all.filter((file) => basename(file).toLowerCase() === 'list.json');
    const loose = all.filter((file) => file === basename(file) && !/schema/i.test(file));
    files = [...new Set([...named, ...loose])].map((file) => join(from, file));
    if (files.length === 0)
      throw new UserError(`${from} holds no list.json, and no other JSON file.`, 'invalid');
  }
  return files.map((file) => ({
    origin: resolve(file),
    async read(): Promise<Buffer> {
      if ((await stat(file)).size > MOST_FILE_BYTES)
        throw new Error(`it is over the limit of ${MOST_FILE_BYTES / 2 ** 20} MiB`);
      return readFile(file);
    },
  }));
}

function listOf({ name, action, content, lines }: WarninglistRow): Warninglist {
  return { name, action, entries: { ...JSON.parse(content), lines: Buffer.from(lines) } };
}

/** The values that a list which is in force hits. */
export async function hitsOfStored(context: Context, name: string): Promise<NonNullable<Addition['hits']>> {
  requireFullRights(context.operator, 'Changing warninglists');
  const row = await findWarninglist(context.store.read, name);
  if (!row) throw new UserError(`No warninglist is named ${JSON.stringify(clip(name, 100))}.`, 'not-found');
  return hitsOf(context, [listOf(row)]);
}

async function hitsOf(
  context: Context,
  lists: readonly Warninglist[],
): Promise<NonNullable<Addition['hits']>> {
  const { read: db } = context.store;
  await currentIndex(context);
  const tried = new Warninglists(lists, (await loadWarninglists(db)).exceptions);
  const hit = new Set<string>();
  for await (const keys of keysWhere(
    db,
    'ledger_values',
    '',
    (key) => tried.hit(key)?.action === lists[0]?.action,
  ))
    for (const { key, role, revoked } of await findMentions(db, keys))
      if (isSuppressible(role) && !revoked) hit.add(key);
  return { count: hit.size, examples: [...hit].slice(0, EXAMPLES) };
}

/** By name in any letter case, or by the file, folder or URL that they came from. */
export function removeWarninglists(context: Context, names: readonly string[]): Promise<string[]> {
  return operate(context, async (tx, audit) => {
    requireFullRights(context.operator, 'Changing warninglists');
    const all = await listWarninglists(tx);
    const removed = names.flatMap((given) => {
      const named = all.filter(
        ({ name, origin }) =>
          name.toLowerCase() === given.toLowerCase() ||
          origin === given ||
          (given !== '' && `${origin}${sep}`.startsWith(resolve(given) + sep)),
      );
      if (named.length === 0)
        throw new UserError(
          `No warninglist is named ${JSON.stringify(clip(given, 100))}. See: warninglist list`,
          'not-found',
        );
      return named.map(({ name }) => name);
    });
    await deleteWarninglists(tx, removed);
    for (const name of new Set(removed)) await audit('warninglist-removed', { name });
    return [...new Set(removed)];
  });
}
