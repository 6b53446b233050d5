import { callerOf, rightsIn } from '../../access/caller.js';
import { HOUR } from '../../clock/duration.js';
import { ago, tlpName } from '../../formats/words.js';
import { readLoggedFilters } from '../../ledger/filters.js';
import { parseTlp } from '../../stix/tlp.js';
import type { Account } from '../../store/accounts/accounts.js';
import { listPollPositions } from '../../store/audit/positions.js';
import { trailOf } from '../../store/audit/trail.js';
import type { Collection } from '../../store/collections.js';
import { isWithinCeiling } from '../../store/ledger/gate.js';
import { findVersions, type StoredVersion } from '../../store/ledger/lookup.js';
import { readManifestPage } from '../../store/ledger/page.js';
import { viewOf } from '../accounts.js';
import type { Inquiry, Trace } from './finding.js';

const SEARCH_MS = 2000;

/** Whether an account has got the newest version of a value's object, which may be its revocation. */
export interface Receipt {
  /** `passed`: its polls are beyond it, and the audit log was too long to say more. */
  readonly state:
    | 'fetched'
    | 'passed'
    | 'skipped'
    | 'not-reached'
    | 'never-polled'
    | 'filtered'
    | 'above-ceiling'
    | 'no-grant'
    | 'inactive'
    | 'nothing-to-fetch';
  readonly reason: string;
}

export async function receiptOf(
  inquiry: Inquiry,
  account: Account,
  { collection, version }: Trace,
): Promise<Receipt> {
  const { db, now } = inquiry;
  const { name, maxTlp } = account;
  if (!rightsIn(callerOf(account), collection).read)
    return { state: 'no-grant', reason: `${name} may not read this collection.` };
  if (!version || version.withheld)
    return { state: 'nothing-to-fetch', reason: `There is nothing for ${name} to fetch.` };
  if (!isWithinCeiling(version, maxTlp, collection.settings.defaultTlp))
    return {
      state: 'above-ceiling',
      reason: `Its marking is above the ceiling of ${name}, ${tlpName(maxTlp)}.`,
    };

  const it = version.revoked ? 'the revocation' : 'it';
  const fetched = await searchTrail(inquiry, account, collection, version);
  if (typeof fetched === 'number')
    return { state: 'fetched', reason: `${name} fetched ${it} ${ago(fetched, now)}.` };
  const { state } = viewOf(account, now);
  if (state !== 'active') return { state: 'inactive', reason: `The account ${name} is ${state}.` };

  const poll = (await listPollPositions(db)).find(
    (each) => each.accountId === account.id && each.collectionId === collection.id,
  );
  if (!poll) return { state: 'never-polled', reason: `${name} has never polled this collection.` };
  if (!(await passesFilters(inquiry, collection, version, poll.filters)))
    return {
      state: 'filtered',
      reason: `The filters of the last poll by ${name} leave ${it} out: ${describeFilters(poll.filters)}.`,
    };
  if (poll.furthest < version.dateAdded) {
    const versions = (await findVersions(db, collection.key, [version.id])).get(version.id) ?? [];
    const earlier = versions.some(({ dateAdded }) => dateAdded <= poll.furthest)
      ? ' They have passed an earlier version.'
      : '';
    const reason = `The polls of ${name} have not reached ${it} yet; the last was ${ago(poll.polledAt, now)}.${earlier}`;
    return { state: 'not-reached', reason };
  }
  if (fetched === 'unknown') return { state: 'passed', reason: `The polls of ${name} have passed ${it}.` };
  return {
    state: 'skipped',
    reason:
      `The polls of ${name} have passed ${it}, but the audit log shows none that returned it: the client began at a ` +
      'later date, or had other filters or a lower ceiling then. Have it poll again from an earlier date.',
  };
}

export function describeFilters(filters: string): string {
  return [...new URLSearchParams(filters)].map(([field, values]) => `match[${field}]=${values}`).join(' ');
}

/** When the audit log first shows a reply to the account that held this version. */
async function searchTrail(
  inquiry: Inquiry,
  account: Account,
  collection: Collection,
  version: StoredVersion,
): Promise<number | 'never' | 'unknown'> {
  const deadline = performance.now() + SEARCH_MS;
  const { isLate = () => performance.now() > deadline } = inquiry;
  let slices = 0;
  // Dates run ahead of a clock that has stepped back.
  const since = Math.min(Math.floor(version.dateAdded / 1000), inquiry.now) - HOUR;
  let fetchedAt: number | undefined;
  for await (const entries of trailOf(inquiry.db, {
    account: account.name,
    collectionId: collection.id,
    since,
  })) {
    if (slices++ > 0 && isLate()) return fetchedAt ?? 'unknown';
    for (const { at, action, detail } of entries.filter((entry) => entry.detail.accountId === account.id)) {
      if (action === 'read') {
        if (fetchedAt === undefined && (await returned(inquiry, collection, version, detail))) fetchedAt = at;
        continue;
      }
      // An entry does not record the ceiling that it was read under, but the next change of ceiling does.
      const before = parseTlp(
        (detail.changes as { maxTlp?: { from: string } } | undefined)?.maxTlp?.from ?? '',
      );
      if (!before || fetchedAt === undefined) continue;
      if (isWithinCeiling(version, before, collection.settings.defaultTlp)) return fetchedAt;
      fetchedAt = undefined;
    }
  }
  return fetchedAt ?? 'never';
}

async function returned(
  inquiry: Inquiry,
  collection: Collection,
  version: StoredVersion,
  { endpoint, objectId, first, last, filters = '' }: Record<string, unknown>,
): Promise<boolean> {
  if (endpoint !== 'objects' && !(endpoint === 'object' && objectId === version.id)) return false;
  if (!(Number(first) <= version.dateAdded && version.dateAdded <= Number(last))) return false;
  return passesFilters(inquiry, collection, version, String(filters));
}

async function passesFilters(
  { db }: Inquiry,
  { key, settings }: Collection,
  { id, dateAdded }: StoredVersion,
  filters: string,
): Promise<boolean> {
  const match = readLoggedFilters(filters) ?? {};
  if (match.ids && !match.ids.includes(id)) return false;
  const query = {
    collection: key,
    ceiling: 'red',
    defaultTlp: settings.defaultTlp,
    versions: ['last'],
    ...match,
    ids: [id],
  } as const;
  return (await readManifestPage(db, query, { after: dateAdded - 1, limit: 1 }))?.first === dateAdded;
}
