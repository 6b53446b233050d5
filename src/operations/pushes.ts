import { isOperator, mayRead } from '../access/clearance.js';
import { DAY } from '../clock/duration.js';
import { UserError } from '../errors/user-error.js';
import type { Pusher } from '../intake/requests.js';
import { isContainer } from '../mapping/drafts/report.js';
import { captionOf } from '../stix/caption.js';
import type { StixObject } from '../stix/object.js';
import { parseTlp, tlpRank } from '../stix/tlp.js';
import { refusedRequests } from '../store/audit/recent.js';
import type { Collection } from '../store/collections.js';
import { listCollections } from '../store/collections.js';
import type { Failure } from '../store/outbox/failures.js';
import { listFailures, readFailure } from '../store/outbox/failures.js';
import type { StatusSummary } from '../store/outbox/overview.js';
import { failedEntries, recentStatuses } from '../store/outbox/overview.js';
import { findStatusOrigin } from '../store/statuses/collections.js';
import type { Context, Operator } from './operation.js';
import { requireRole } from './operation.js';

// What became of pushes. A reason may quote the push, or what its sender was allowed to see, so it is told to the
// sender, and to those whose ceiling covers both.

const ROWS = 50;
const FAILED_ENTRIES = 200;
const LARGEST_READ = 2 ** 18;
export const REFUSALS_SHOWN_FOR = 7 * DAY;

export interface RefusedRequest {
  readonly at: number;
  readonly account: string;
  /** The collection, as the sender named it. */
  readonly target: string;
  readonly status: number;
  /** Null where the reader may not know. */
  readonly reason: string | null;
}

export interface Pushes {
  readonly refused: readonly RefusedRequest[];
  /** Apart from the recent ones, so that a busy partner does not push them out of sight. */
  readonly failed: readonly StatusSummary[];
  readonly recent: readonly StatusSummary[];
}

export interface FailedObject {
  readonly id: string;
  readonly caption: string | null;
  readonly reason: string | null;
}

function oversees(operator: Operator, collection: Collection): boolean {
  return isOperator(operator) && mayRead(operator, collection);
}

/** The account's own, or for an operator those of everyone in the collections that they read. */
export async function listPushes({ store, operator, clock }: Context, whose: 'own' | 'all'): Promise<Pushes> {
  const db = store.read;
  const isOwn = whose === 'own';
  if (!isOwn) requireRole(operator, 'operator', "Reading others' pushes");
  const overseen = (await listCollections(db)).filter((each) => oversees(operator, each));
  const selection = {
    limit: ROWS,
    ...(isOwn ? { account: operator.id ?? '' } : { aliases: overseen.map(({ alias }) => alias) }),
  };
  const since = clock.now() - REFUSALS_SHOWN_FOR;
  const requests = await refusedRequests(db, {
    since,
    account: isOwn ? operator.name : undefined,
    limit: 20 * ROWS,
  });
  const refused = requests
    .filter(({ collectionId, detail }) =>
      isOwn
        ? detail.accountId === operator.id
        : collectionId === null || overseen.some(({ id }) => id === collectionId),
    )
    .map(({ at, account, detail: { target, status, reason, ceiling } }) => {
      // Only a refusal of the body can quote it.
      const mayQuote = status === 400 || status === 422;
      const isTold =
        isOwn || !mayQuote || tlpRank(parseTlp(String(ceiling)) ?? 'red') <= tlpRank(operator.maxTlp);
      return {
        at,
        account: account ?? '',
        target: String(target),
        status: Number(status),
        reason: isTold ? String(reason) : null,
      };
    });
  return {
    refused: refused.slice(0, ROWS),
    failed: await recentStatuses(db, { ...selection, failed: true }),
    recent: await recentStatuses(db, selection),
  };
}

/** The first objects of one push that failed, at intake or later. */
export async function showPush(
  { store: { read: db }, operator }: Context,
  id: string,
): Promise<{ collection: Collection; sender: string; failures: FailedObject[]; more: boolean }> {
  const origin = await findStatusOrigin(db, id);
  const collection = (await listCollections(db)).find(({ key }) => key === origin?.collection);
  const isOwn = origin?.account === operator.id;
  if (!origin || !collection || !(isOwn || oversees(operator, collection)))
    throw new UserError('There is no such status, or it is no longer kept.', 'not-found');
  const pusher: Pusher = JSON.parse(origin.pusher);
  const entries = await failedEntries(db, id, FAILED_ENTRIES + 1);
  const failures = entries.slice(0, FAILED_ENTRIES).map(({ id, message, caption }) => {
    // Without a caption, nothing says how the object was marked.
    const isTold =
      isOwn || Math.max(pusher.maxTlp, caption?.rank ?? tlpRank('red')) <= tlpRank(operator.maxTlp);
    return isTold
      ? { id, caption: caption?.text ?? null, reason: message }
      : { id: '', caption: null, reason: null };
  });
  return { collection, sender: pusher.name, failures, more: entries.length > FAILED_ENTRIES };
}

export interface ServiceRefusal extends Omit<Failure, 'reason'> {
  readonly reason: string | null;
  /** Of its first objects, reports first. */
  readonly captions: readonly string[];
}

/** What the service turned down, which waits for an operator. */
export async function listServiceRefusals({
  store: { read: db },
  operator,
}: Context): Promise<ServiceRefusal[]> {
  const aliases = (await listCollections(db)).flatMap((each) => (oversees(operator, each) ? each.alias : []));
  const refusals: ServiceRefusal[] = [];
  for (const failure of await listFailures(db, { aliases, limit: ROWS })) {
    const kept = await readFailure(db, failure.id, LARGEST_READ);
    if (!kept) continue;
    const objects: StixObject[] = JSON.parse(kept.objects ?? '[]');
    const captions = objects
      .sort((a, b) => Number(isContainer(b.type)) - Number(isContainer(a.type)))
      .map(captionOf);
    const ranks = captions.length > 0 ? captions.map(({ rank }) => rank) : [tlpRank('red')];
    const isTold = Math.max((JSON.parse(kept.pusher) as Pusher).maxTlp, ...ranks) <= tlpRank(operator.maxTlp);
    refusals.push({
      ...failure,
      reason: isTold ? failure.reason : null,
      captions: isTold ? captions.flatMap(({ text }) => text || []).slice(0, 3) : [],
    });
  }
  return refusals;
}
