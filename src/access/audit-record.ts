import type { AuditEntry } from '../store/audit/audit.js';

export const OPERATOR_ACTIONS = [
  'console-login',
  'console-logout',
  'console-read',
  'withdraw',
  'withdraw-refused',
  'restore',
  'revocations-approved',
  'push-retried',
  'push-dropped',
  'import',
  'report-added',
  'report-edited',
  'report-removed',
  'collection-added',
  'collection-changed',
  'view-added',
  'view-changed',
  'view-removed',
  'source-added',
  'source-changed',
  'source-removed',
  'source-polled',
  'source-approved',
  'warninglist-added',
  'warninglist-removed',
  'guard-excepted',
  'guard-restored',
  'review-approved',
  'review-rejected',
  'account-purged',
] as const;
export type OperatorAction = (typeof OPERATOR_ACTIONS)[number];

export const AUDIT_ACTIONS = [
  'read',
  'push',
  'push-refused',
  'delete',
  'list-fetch',
  'lookup',
  'feedback',
  'login-failed',
  'login-throttled',
  'account-added',
  'account-changed',
  'secret-rotated',
  'token-rotated',
  'account-removed',
  ...OPERATOR_ACTIONS,
  'audit-gap',
] as const;

/** An entry as it is exported. A read's range is spelled as in the date headers that the caller got. */
export function auditRecord({ at, action, account, collectionId, detail }: AuditEntry): object {
  const record: Record<string, unknown> = {
    time: new Date(at).toISOString(),
    action,
    account: account ?? undefined,
    collectionId: collectionId ?? undefined,
    ...detail,
  };
  for (const bound of action === 'read' ? ['after', 'first', 'last'] : []) {
    const micros = record[bound];
    if (typeof micros === 'number') record[bound] = timestampOf(Math.max(0, micros));
  }
  return record;
}

function timestampOf(micros: number): string {
  return new Date(Math.floor(micros / 1000)).toISOString().replace('Z', `${micros % 1000}Z`.padStart(4, '0'));
}
