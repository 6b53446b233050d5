import { mayRead, maySeeUnmarked } from '../../access/clearance.js';
import { UserError } from '../../errors/user-error.js';
import { clip, counted, number } from '../../formats/words.js';
import { settleFailures } from '../../operations/failures.js';
import { type Failure, listFailures } from '../../store/outbox/failures.js';
import {
  failedEntries,
  listWaiting,
  recentStatuses,
  type StatusSummary,
  type WaitingItem,
} from '../../store/outbox/overview.js';
import { collectionOfStatus } from '../../store/statuses/collections.js';
import { type Content, type Html, html } from '../view/html.js';
import { afterAction } from '../view/layout.js';
import { defangProse } from '../view/objects.js';
import {
  badge,
  card,
  confirmed,
  emptyState,
  HIDDEN_TEXT,
  heading,
  postForm,
  table,
  when,
} from '../view/widgets.js';
import type { Page, Reply, Visit } from '../visit.js';

const ROWS = 50;
const FAILED_ENTRIES = 200;

export async function pushesPage(visit: Visit): Promise<Page> {
  const { db, caller, collections } = visit;
  const aliases = collections.filter((each) => mayRead(caller, each)).map(({ alias }) => alias);
  const shown = { aliases, limit: ROWS };
  const body = html`${heading('Pushes', 'What partners have posted, on its way to the service.')}
    ${refusedCard(visit, await listFailures(db, shown))}
    ${waitingCard(visit, await listWaiting(db, shown))}
    ${statusesCard(visit, await recentStatuses(db, shown))}`;
  return { title: 'Pushes', section: '/pushes', body };
}

/** A reason from the service or from validation, which may quote the object. */
function reasonText({ caller, collections }: Visit, alias: string, reason: string): Content {
  const collection = collections.find((each) => each.alias === alias);
  return maySeeUnmarked(caller, collection) ? defangProse(clip(reason, 600)) : HIDDEN_TEXT;
}

function portion(shown: number, total: number): Content {
  return total > shown && html`<span class="muted">${number(shown)} of ${number(total)}</span>`;
}

function refusedCard(visit: Visit, failures: readonly Failure[]): Html {
  const title = 'Refused by the service';
  if (failures.length === 0)
    return card(
      title,
      emptyState(
        'Nothing has been refused',
        'A push that the service turns down is kept here, for you to retry.',
      ),
    );
  const rows = failures.map(({ id, account, collection, objectIds, reason, failedAt, retryRequested }) => {
    const retry = retryRequested
      ? badge('Retrying')
      : postForm(visit, `/failures/${id}/retry`, html`<button>Retry</button>`);
    const drop = confirmed(
      'Drop',
      postForm(visit, `/failures/${id}/drop`, html`<button class="danger">Drop for good</button>`),
    );
    return [
      when(failedAt, visit.now),
      account,
      collection,
      objectIds.length > 0 ? counted(objectIds.length, 'object') : 'A change',
      reasonText(visit, collection, reason),
      html`<div class="row">${retry}${drop}</div>`,
    ];
  });
  return card(
    title,
    table(['When', 'Account', 'Collection', 'What', 'Reason', ''], rows),
    portion(rows.length, visit.status.outbox.failures),
  );
}

function waitingCard(visit: Visit, waiting: readonly WaitingItem[]): Html {
  const { now } = visit;
  if (waiting.length === 0) return card('Outbox', emptyState('Nothing waits for the service'));
  const rows = waiting.map(({ queuedAt, account, collection, kind, lastError, attempts, dueAt }) => [
    when(queuedAt, now),
    account,
    collection,
    { report: 'A report', batch: 'A batch of values', edit: 'An edit' }[kind],
    lastError && reasonText(visit, collection, lastError),
    number(attempts),
    when(Math.max(dueAt ?? now, now), now),
  ]);
  const headings = ['Queued', 'Account', 'Collection', 'What', 'Last error', '#Tries', '#Next try'];
  return card('Outbox', table(headings, rows), portion(rows.length, visit.status.outbox.depth));
}

function statusesCard({ now, href }: Visit, statuses: readonly StatusSummary[]): Html {
  if (statuses.length === 0) {
    const advice = html`A <a href="${href('/add-partner')}">partner</a> with a write grant can post STIX to a collection, and it becomes reports in the enclave.`;
    return card('Recent pushes', emptyState('No pushes yet', advice));
  }
  const rows = statuses.map(({ id, requestedAt, account, collection, success, failure, pending }) => [
    when(requestedAt, now),
    account,
    collection,
    pending > 0
      ? badge('Pending')
      : failure === 0
        ? badge('Complete', 'good')
        : badge(success > 0 ? 'Partly failed' : 'Failed', 'error'),
    number(success),
    number(pending),
    number(failure),
    failure > 0 && html`<a href="${href(`/pushes/${id}`)}">Reasons</a>`,
  ]);
  return card(
    'Recent pushes',
    table(['When', 'Account', 'Collection', 'Status', '#Succeeded', '#Pending', '#Failed', ''], rows),
  );
}

export async function statusPage(visit: Visit): Promise<Page> {
  const { db, caller, collections, field, href } = visit;
  const id = field('status');
  const key = await collectionOfStatus(db, id);
  const collection = collections.find((each) => each.key === key && mayRead(caller, each));
  if (!collection) throw new UserError('There is no such status, or it is no longer kept.', 'not-found');
  const isCleared = maySeeUnmarked(caller, collection);
  const entries = isCleared ? await failedEntries(db, id, FAILED_ENTRIES) : [];
  if (isCleared) visit.audit('console-read', collection, { page: 'status', statusId: id });
  const rows = entries.map((entry) => [
    html`<code>${clip(entry.id, 120)}</code>`,
    reasonText(visit, collection.alias, entry.message),
  ]);
  const list =
    rows.length > 0
      ? table(['Object', 'Reason'], rows)
      : emptyState(isCleared ? 'Nothing in it failed' : HIDDEN_TEXT);
  const body = html`${heading('A push', html`<a href="${href('/pushes')}">All pushes</a> · status <code>${id}</code>`)}
    ${card('Objects that failed', list, rows.length === FAILED_ENTRIES && html`<span class="muted">The first ${FAILED_ENTRIES}</span>`)}`;
  return { title: 'A push', section: '/pushes', body };
}

export async function settleFailure(visit: Visit, outcome: 'retried' | 'dropped'): Promise<Reply> {
  const id = visit.field('failure');
  await settleFailures(visit, outcome, [/^\d{1,15}$/.test(id) ? Number(id) : 0]);
  return afterAction(visit, '/pushes', outcome);
}
