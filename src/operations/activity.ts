import { mayRead, maySeeUnmarked } from '../access/clearance.js';
import type { AuditEntry } from '../store/audit/audit.js';
import type { AuditPlace } from '../store/audit/recent.js';
import { recentAudit } from '../store/audit/recent.js';
import { listCollections } from '../store/collections.js';
import { ROUTINE_ACTIONS } from '../store/schema/console.js';
import type { Context } from './operation.js';
import { requireRole } from './operation.js';

export interface ActivityQuery {
  /** Unset: all but the routine. */
  readonly actions: readonly string[] | undefined;
  readonly account: string | undefined;
  readonly collectionId: string | undefined;
  readonly since: number | undefined;
  readonly before: AuditPlace;
}

/** What belongs to no collection, and quotes nothing from one. */
const OPEN_TO_OPERATORS = /^(?:login-|console-log|account-|secret-|token-)/;
const MAY_QUOTE = ['reason', 'value', 'values', 'filters', 'objectId', 'objectIds', 'title', 'url'];

/** The latest entries of the audit log that the operator may know of. It stops when `isLate` says so, and says where to go on. */
export async function listActivity(
  { store, operator }: Context,
  query: ActivityQuery,
  { size, isLate }: { size: number; isLate(): boolean },
): Promise<{ entries: AuditEntry[]; next: AuditPlace | undefined }> {
  requireRole(operator, 'operator', 'The audit log');
  const collections = await listCollections(store.read);
  const name = query.account?.toLowerCase();

  function told(entry: AuditEntry): AuditEntry | undefined {
    const { action, account, collectionId, detail } = entry;
    if (name && ![account, detail.by].some((each) => typeof each === 'string' && each.toLowerCase() === name))
      return undefined;
    if (maySeeUnmarked(operator) || OPEN_TO_OPERATORS.test(action) || detail.accountId === operator.id)
      return entry;
    const collection = collections.find(({ id }) => id === collectionId);
    if (!collection || !mayRead(operator, collection)) return undefined;
    if (maySeeUnmarked(operator, collection)) return entry;
    return {
      ...entry,
      detail: Object.fromEntries(Object.entries(detail).filter(([key]) => !MAY_QUOTE.includes(key))),
    };
  }

  const changesOnly = !query.actions?.some((action) => ROUTINE_ACTIONS.includes(action));
  const entries: AuditEntry[] = [];
  for await (const slice of recentAudit(store.read, { ...query, changesOnly })) {
    for (const each of slice.entries) {
      const entry = told(each);
      if (entry && entries.length === size) return { entries, next: { at: each.at, key: each.key + 1 } };
      if (entry) entries.push(entry);
    }
    if (isLate()) return { entries, next: slice.reached };
  }
  return { entries, next: undefined };
}
