import { mayRead, overseesAll } from '../../../access/clearance.js';
import { UserError } from '../../../errors/user-error.js';
import { clip, counted, describeCounts, number } from '../../../formats/words.js';
import { approveRevocations } from '../../../operations/revocations.js';
import type { Plan } from '../../../operations/withdraw.js';
import { restore, WHITELIST_STATES, withdraw, withdrawalsFor } from '../../../operations/withdraw.js';
import { storable } from '../../../store/batch.js';
import type { Withdrawal } from '../../../store/suppressions/withdrawals.js';
import { defang } from '../../../values/fang.js';
import { folded, hidden, postForm, question } from '../../view/forms.js';
import type { Html } from '../../view/html.js';
import { html } from '../../view/html.js';
import type { Tone } from '../../view/widgets.js';
import { badge, capitalised, card, emptyState, heading, table, when } from '../../view/widgets.js';
import type { Page, Reply, Visit } from '../../visit.js';
import { afterAction, isFromBrowser, readableCollection } from '../../visit.js';
import { valueCode } from './standing.js';

const WITHDRAWALS_SHOWN = 200;
const LONGEST_REASON = 500;

const WHITELIST_TONES: Partial<Record<Withdrawal['state'], Tone>> = {
  whitelisted: 'good',
  'already-whitelisted': 'good',
  refused: 'warning',
};

export async function revocationsPage(visit: Visit): Promise<Page> {
  const body = html`${heading('Revocations', 'Pollers are told of a revocation, and stop acting on the value.')}
    ${visit.caller.operator && heldCard(visit)}${withdrawCard(visit)}${await withdrawnCard(visit)}`;
  return { title: 'Revocations', section: '/revocations', body };
}

function heldCard(visit: Visit): Html {
  const { status, now, caller, collections } = visit;
  const title = 'Held mass revocations';
  if (status.held.length === 0)
    return card(
      title,
      emptyState(
        'Nothing is held',
        'When most of a large collection vanishes from the service at once, it waits here for your approval.',
      ),
    );
  const rows = status.held.map(({ collectionId, title: name, since, objects, total }) => {
    const form = html`${hidden('collection', collectionId)}${hidden('objects', objects)}
      <p>Revocation is final. Check in the service that the reports are really gone.</p>
      <button class="danger">Revoke ${number(objects)} objects</button>`;
    const isGranted = collections.some((each) => each.id === collectionId && mayRead(caller, each));
    return [
      html`<bdi>${name}</bdi>`,
      when(since, now),
      `${number(objects)} of ${number(total)} objects`,
      isGranted && folded('Approve', postForm(visit, '/revocations/approve', form, 'stack')),
    ];
  });
  return card(title, table(['Collection', 'Held', 'Gone from the service', ''], rows));
}

function withdrawCard(visit: Visit): Html {
  const { field, caller } = visit;
  const fields = html`<div class="row fill">
      <label>Value <input name="value" value="${field('value')}" required autocomplete="off" placeholder="Such as 198[.]51[.]100[.]7"></label>
      <label>Reason <input name="reason" value="${field('reason')}" required autocomplete="off" maxlength="${LONGEST_REASON}"${field('value') && html` autofocus`}></label>
      <button class="danger">Withdraw</button></div>
    ${
      caller.operator
        ? html`<label class="check"><input type="checkbox" name="exact" value="yes"${field('exact') && html` checked`}> Exact: take this value alone, and leave the service's whitelist as it is</label>
          <p class="hint">It is revoked in every collection within seconds, even while the service is down, and is added to the service's whitelist.
          A CIDR block covers every address in it. Separate several values with spaces or commas. You are shown a count first.</p>`
        : html`<p class="hint">For a value that is served only in collections that you manage. Separate several with spaces or commas. You are shown a count first.</p>`
    }`;
  return card('Withdraw a value', postForm(visit, '/revocations/withdraw', fields, 'stack padded'));
}

async function withdrawnCard(visit: Visit): Promise<Html> {
  const { db, caller, now } = visit;
  const title = overseesAll(caller) ? 'Withdrawn values' : 'Values that you withdrew';
  const all = await withdrawalsFor(db, visit.operator);
  if (all.length === 0) return card(title, emptyState('None'));
  visit.audit('console-read', undefined, { page: 'withdrawals' });
  const rows = all.slice(0, WITHDRAWALS_SHOWN).map(({ key, value, reason, withdrawnAt, state }) => [
    valueCode(value),
    html`<bdi>${reason}</bdi>`,
    badge(capitalised(WHITELIST_STATES[state]), WHITELIST_TONES[state]),
    when(withdrawnAt, now),
    // Encoded, since a browser may change line ends and controls in a form's field.
    state !== 'restoring' &&
      postForm(
        visit,
        '/revocations/restore',
        html`${hidden('key', Buffer.from(key).toString('base64url'))}<button>Restore</button>`,
      ),
  ]);
  const rest =
    all.length > rows.length &&
    html`<span class="muted">The latest ${rows.length} of ${number(all.length)}</span>`;
  return card(title, table(['Value', 'Reason', "Service's whitelist", 'Withdrawn', ''], rows), rest);
}

export async function approveHeldRevocation(visit: Visit): Promise<Reply> {
  await approveRevocations(visit, readableCollection(visit).id, Number(visit.field('objects')));
  return afterAction(
    visit,
    '/revocations',
    'The revocations are approved, and pollers get them within seconds.',
  );
}

export async function withdrawValues(visit: Visit): Promise<Reply> {
  const { field } = visit;
  const request = {
    values: [field('value')],
    reason: field('reason').slice(0, LONGEST_REASON),
    exact: field('exact') !== '',
  };
  if (!field('value') || !request.reason) throw new UserError('Give a value and a reason.', 'invalid');
  // A count that has grown since it was shown has to be confirmed again.
  const isAgreed = ({ values, total }: Plan): boolean =>
    field('takes') === ''
      ? !isFromBrowser(visit) && values.every(({ isBlock }) => !isBlock)
      : total <= Number(field('takes'));
  const { done, ...plan } = await withdraw(visit, request, isAgreed);
  if (!done) return confirmationPage(visit, plan);
  const notice = plan.values.every(({ already }) => already)
    ? 'It was withdrawn already. The first reason and time stand.'
    : `Withdrawn. That took ${counted(plan.total, 'object')}.`;
  return afterAction(visit, '/revocations', notice);
}

export function effectOfWithdrawal({ caller }: Visit, { values, takes }: Plan): Html {
  return html`${values.map(({ warning }) => warning && html`<p class="banner error" role="alert">${warning}.</p>`)}
    <p>Withdrawing <code class="value">${clip(values.map(({ value }) => defang(value)).join(', '), 500)}</code> takes ${describeCounts(takes)}.
      ${caller.operator && caller.maxTlp !== 'red' && 'What is above your ceiling goes too, and is not counted.'}
      A revocation is final for its id, and the value is kept out until it is restored.</p>`;
}

function confirmationPage(visit: Visit, plan: Plan): Page {
  return question(visit, {
    title: plan.values.some(({ isBlock }) => isBlock) ? 'Withdraw a block?' : 'Withdraw?',
    section: '/revocations',
    path: '/revocations/withdraw',
    answers: { takes: String(plan.total) },
    effect: effectOfWithdrawal(visit, plan),
    button: `Withdraw ${counted(plan.total, 'object')}`,
    cancel: '/revocations',
  });
}

export async function restoreValue(visit: Visit): Promise<Reply> {
  await restore(visit, { key: storable(Buffer.from(visit.field('key'), 'base64url').toString()) });
  return afterAction(
    visit,
    '/revocations',
    'The withdrawal is lifted. The value is published again, unless another list blocks it.',
  );
}
