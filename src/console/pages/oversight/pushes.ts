import { mayRead, maySeeUnmarked } from '../../../access/clearance.js';
import { clip, counted, number, span } from '../../../formats/words.js';
import { settleFailures } from '../../../operations/failures.js';
import type { Pushes, ServiceRefusal } from '../../../operations/pushes.js';
import { listPushes, listServiceRefusals, REFUSALS_SHOWN_FOR, showPush } from '../../../operations/pushes.js';
import type { StatusSummary, WaitingItem } from '../../../store/outbox/overview.js';
import { listWaiting } from '../../../store/outbox/overview.js';
import { folded, postForm } from '../../view/forms.js';
import type { Content, Html } from '../../view/html.js';
import { html } from '../../view/html.js';
import { defangPattern, defangProse } from '../../view/objects.js';
import {
  badge,
  card,
  emptyState,
  HIDDEN_TEXT,
  heading,
  lines,
  muted,
  table,
  when,
} from '../../view/widgets.js';
import type { Page, Reply, Visit } from '../../visit.js';
import { afterAction, numberField } from '../../visit.js';

const ROWS = 50;

export async function pushesPage(visit: Visit): Promise<Page> {
  const { db, caller, collections } = visit;
  const aliases = collections.filter((each) => mayRead(caller, each)).map(({ alias }) => alias);
  const { problems, recent } = pushCards(visit, await listPushes(visit, 'all'), true);
  const body = html`${heading('Pushes', 'What partners have posted to the collections that you read.')}
    ${problems}
    ${refusedCard(visit, await listServiceRefusals(visit))}
    ${waitingCard(visit, await listWaiting(db, { aliases, limit: ROWS }))}
    ${recent}`;
  return { title: 'Pushes', section: '/pushes', body };
}

/** `isOfAll` adds who sent each. */
export function pushCards(
  visit: Visit,
  { refused, failed, recent }: Pushes,
  isOfAll: boolean,
): { problems: Content; recent: Html } {
  const sender = (cell: Content): Content[] => (isOfAll ? [cell] : []);
  const senderHeading = isOfAll ? ['Account'] : [];
  const statuses = (some: readonly StatusSummary[]): Html =>
    table(
      ['When', ...senderHeading, 'Collection', 'Status', '#Succeeded', '#Pending', '#Failed', ''],
      some.map(({ id, requestedAt, account, collection, success, failure, pending }) => [
        when(requestedAt, visit.now),
        ...sender(account),
        collection,
        failure > 0
          ? badge(success + pending > 0 ? 'Partly failed' : 'Failed', 'error')
          : pending > 0
            ? badge('Pending')
            : badge('Complete', 'good'),
        ...[success, pending, failure].map(number),
        failure > 0 && html`<a href="${visit.href(`/pushes/${id}`)}">Reasons</a>`,
      ]),
    );
  const turnedAway = refused.map(({ at, account, target, status, reason }) => [
    when(at, visit.now),
    ...sender(account),
    html`<bdi class="wrap">${target}</bdi>`,
    badge(status, 'error'),
    told(reason),
  ]);
  const none = emptyState('No pushes yet', 'An account with a write grant can post STIX to a collection.');
  return {
    problems: [
      refused.length > 0 &&
        card(
          'Turned away whole',
          table(['Last', ...senderHeading, 'Collection', 'Status', 'Reason'], turnedAway),
          muted(`In the last ${span(REFUSALS_SHOWN_FOR)}`),
        ),
      failed.length > 0 && card('Pushes in which objects failed', statuses(failed)),
    ],
    recent: card(
      'Recent pushes',
      recent.length > 0 ? statuses(recent) : refused.length > 0 ? emptyState('None was accepted') : none,
    ),
  };
}

function told(reason: string | null): Content {
  return reason === null ? HIDDEN_TEXT : html`<span class="wrap">${defangProse(clip(reason, 600))}</span>`;
}

/** The service's words may quote the object. */
function reasonText({ caller, collections }: Visit, alias: string, reason: string): Content {
  const collection = collections.find((each) => each.alias === alias);
  return told(maySeeUnmarked(caller, collection) ? reason : null);
}

function portion(shown: number, total: number): Content {
  return total > shown && html`<span class="muted">${number(shown)} of ${number(total)}</span>`;
}

function refusedCard(visit: Visit, failures: readonly ServiceRefusal[]): Html {
  const title = 'Refused by the service';
  if (failures.length === 0)
    return card(
      title,
      emptyState('None waits for you', 'A push that the service turns down is kept here, for you to retry.'),
    );
  const rows = failures.map(
    ({ id, account, collection, objectIds, captions, reason, failedAt, retryRequested }) => {
      const retry = retryRequested
        ? badge('Retrying')
        : postForm(visit, `/failures/${id}/retry`, html`<button>Retry</button>`);
      const drop = folded(
        'Drop',
        postForm(
          visit,
          `/failures/${id}/drop`,
          html`<p>This forgets ${objectIds.length > 0 ? counted(objectIds.length, 'object') : 'the change'}. Only the sender can bring it back.</p><button class="danger">Drop for good</button>`,
          'stack',
        ),
      );
      return [
        when(failedAt, visit.now),
        account,
        collection,
        lines([
          ...captions.map((caption) => html`<bdi class="wrap">${defangPattern(clip(caption, 80))}</bdi>`),
          muted(objectIds.length > 0 ? counted(objectIds.length, 'object') : 'A change'),
        ]),
        told(reason),
        html`<div class="row">${retry}${drop}</div>`,
      ];
    },
  );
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

export async function statusPage(visit: Visit): Promise<Page> {
  const { caller, field, href } = visit;
  const id = field('status');
  const { collection, sender, failures, more } = await showPush(visit, id);
  visit.audit('console-read', collection, { page: 'status', statusId: id });
  const rows = failures.map(({ id: objectId, caption, reason }) => [
    lines([
      caption && html`<code class="value">${defangPattern(caption)}</code>`,
      muted(html`<code>${defangProse(clip(objectId, 120))}</code>`),
    ]),
    told(reason),
  ]);
  const section = caller.operator ? '/pushes' : '/account';
  const body = html`${heading('A push', html`From ${sender} to ${collection.alias} · status <code>${id}</code> · <a href="${href(section)}">All pushes</a>`)}
    ${card('Objects that failed', rows.length > 0 ? table(['Object', 'Reason'], rows) : emptyState('Nothing in it failed'), more && muted(`The first ${rows.length}`))}`;
  return { title: 'A push', section, body };
}

export async function settleFailure(visit: Visit, outcome: 'retried' | 'dropped'): Promise<Reply> {
  await settleFailures(visit, outcome, [
    Math.min(numberField(visit, 'failure') ?? 0, Number.MAX_SAFE_INTEGER),
  ]);
  return afterAction(
    visit,
    '/pushes',
    outcome === 'retried'
      ? 'The objects go back into their collection, and are sent again within seconds.'
      : 'The refused objects are dropped.',
  );
}
