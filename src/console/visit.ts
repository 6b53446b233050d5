import type { OperatorAction } from '../access/audit-record.js';
import { mayRead } from '../access/clearance.js';
import { UserError } from '../errors/user-error.js';
import type { Context } from '../operations/operation.js';
import type { Census } from '../operations/status/census.js';
import type { Status } from '../operations/status/status.js';
import type { Collection } from '../store/collections.js';
import type { Db } from '../store/store.js';
import type { Session } from './session.js';
import type { Html } from './view/html.js';

/** One request of a signed-in operator, with all that a page may use. */
export interface Visit extends Session, Context {
  readonly db: Db;
  readonly census: Census;
  readonly status: Status;
  readonly collections: readonly Collection[];
  readonly now: number;
  /** What clients put before `/taxii2/`. */
  readonly publicUrl: string;
  /** A part of the path, or else a field of the form or query. Empty when it is missing. */
  field(name: string): string;
  /** The address of a page of the console. */
  href(path: string, query?: Record<string, string | number | undefined>): string;
  audit(action: OperatorAction, collection: Collection | undefined, detail: object): void;
  abandoned(): boolean;
  /** Waits until the operator may have this many bytes of a reply unread. */
  makeRoom(bytes: number): Promise<void>;
}

export interface Page {
  readonly title: string;
  /** The path of the entry in the navigation that it belongs to. */
  readonly section: string;
  readonly body: Html;
  readonly status?: number;
  /** Whether the browser keeps it up to date. */
  readonly live?: boolean;
}

export type Reply = Page | { redirect: string } | { download: string; json: string };

export function readableCollection({ collections, caller, field }: Visit): Collection {
  const name = field('collection');
  const collection =
    collections.find(({ id }) => id === name) ?? collections.find(({ alias }) => alias === name);
  if (collection && mayRead(caller, collection)) return collection;
  throw new UserError('There is no such collection, or your account may not read it.', 'not-found');
}

export function collectionPath({ alias }: Pick<Collection, 'alias'>): string {
  return `/collections/${encodeURIComponent(alias)}`;
}

export function objectPath(collection: Pick<Collection, 'alias'>, id: string): string {
  return `${collectionPath(collection)}/objects/${encodeURIComponent(id)}`;
}
