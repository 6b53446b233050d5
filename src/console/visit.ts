import type { OperatorAction } from '../access/audit-record.js';
import type { Caller } from '../access/caller.js';
import { rightsIn } from '../access/caller.js';
import type { ConsoleRole } from '../access/clearance.js';
import { mayRead } from '../access/clearance.js';
import type { Pieces } from '../access/room.js';
import { UserError } from '../errors/user-error.js';
import type { Context } from '../operations/operation.js';
import type { Census } from '../operations/status/census.js';
import type { Status } from '../operations/status/status.js';
import { isTimestamp } from '../stix/timestamp.js';
import type { Collection } from '../store/collections.js';
import type { Db } from '../store/store.js';
import { defang } from '../values/fang.js';
import type { Fields } from './form-body.js';
import { firstOf } from './form-body.js';
import type { Receipts } from './receipts.js';
import type { Session } from './session.js';
import type { Html } from './view/html.js';

/** How long a page waits for a fresh count before it settles for the last. */
export const CENSUS_PATIENCE_MS = 120;

/** One request of someone who is signed in, with all that a page may use. */
export interface Visit extends Context {
  readonly caller: Caller;
  readonly session: Session;
  readonly receipts: Receipts;
  readonly db: Db;
  readonly census: Census;
  /** Of the whole bridge, so it is for operators alone. */
  readonly status: Status;
  /** Those that the caller may know of, by title. */
  readonly collections: readonly Collection[];
  readonly now: number;
  /** What clients put before `/taxii2/`. */
  readonly publicUrl: string;
  /** The form, or else the query. */
  readonly fields: Fields;
  /** A part of the path, or else one of `fields`. Trimmed, and empty when it is missing. */
  field(name: string): string;
  /** The address of a page of the console. */
  href(path: string, query?: Record<string, string | number | undefined>): string;
  audit(action: OperatorAction | 'lookup', collection: Collection | undefined, detail: object): void;
  abandoned(): boolean;
  /** Whether a page should stop searching, and show what it has. */
  isLate(): boolean;
  /** Waits until the caller may have this many bytes of a reply unread. */
  makeRoom(bytes: number): Promise<void>;
}

export interface Page {
  readonly title: string;
  /** The path of the entry in the navigation that it belongs to. */
  readonly section: string;
  readonly body: Html;
  readonly status?: number;
  /** Why the form that it shows was not acted on. */
  readonly error?: string;
  /** The seconds after which the browser brings it up to date. */
  readonly live?: number;
}

export interface Download {
  readonly download: string;
  readonly pieces: Pieces;
}

export type Reply = Page | Download | { redirect: string; notice?: string } | { fragment: Html };
export type Handler = (visit: Visit) => Promise<Reply>;

export interface Route {
  readonly role: ConsoleRole;
  readonly handle: Handler;
  /** Of an action: the page with its form, to show with what was typed if it is refused. */
  readonly form?: (visit: Visit) => Promise<Page>;
  /** It takes a file or a long text. */
  readonly isLarge?: boolean;
  /** It changes nothing, and so need not wait for the database's write lock. */
  readonly isHarmless?: boolean;
}

/** The console's own forms say so. One that a script sends is answered directly, and is asked nothing new. */
export function isFromBrowser({ field }: Pick<Visit, 'field'>): boolean {
  return field('once') !== '';
}

export function withFields(visit: Visit, fields: Fields): Visit {
  return { ...visit, fields, field: (name) => firstOf(fields, name).trim() };
}

export function afterAction({ href }: Visit, path: string, notice: string): Reply {
  return { redirect: href(path), notice };
}

export function numberField({ field }: Visit, name: string): number | undefined {
  return /^\d{1,16}$/.test(field(name)) ? Number(field(name)) : undefined;
}

/** The start of a day in UTC, from a date control. */
export function dayField({ field }: Visit, name: string): number | undefined {
  if (!field(name)) return undefined;
  if (isTimestamp(`${field(name)}T00:00:00Z`)) return Date.parse(field(name));
  throw new UserError('Give a date as 2031-01-31.', 'invalid');
}

export function fileField({ field }: Visit, name = 'file'): { name: string; bytes: Buffer } | undefined {
  return field(`${name}-name`)
    ? { name: field(`${name}-name`), bytes: Buffer.from(field(name), 'base64') }
    : undefined;
}

export function readableCollection({ collections, caller, field }: Visit): Collection {
  const name = field('collection');
  const collection =
    collections.find(({ id }) => id === name) ?? collections.find(({ alias }) => alias === name);
  if (collection && mayRead(caller, collection)) return collection;
  throw new UserError('There is no such collection, or your account may not read it.', 'not-found');
}

export function writableCollections({ caller, collections }: Visit): Collection[] {
  return collections.filter((collection) => {
    const { read, write } = rightsIn(caller, collection);
    return read && write;
  });
}

export function collectionPath({ alias }: Pick<Collection, 'alias'>): string {
  return `/collections/${encodeURIComponent(alias)}`;
}

export function objectPath(collection: Pick<Collection, 'alias'>, id: string): string {
  return `${collectionPath(collection)}/objects/${encodeURIComponent(id)}`;
}

export function valueHref({ href }: Visit, value: string): string {
  return href('/value', { value: defang(value) });
}
