import { mayRead, maySeeUnmarked } from '../../access/clearance.js';
import { HTTP_STATUS, UserError } from '../../errors/user-error.js';
import { clip, counted, describeCounts, number } from '../../formats/words.js';
import { approveRevocations } from '../../operations/revocations.js';
import type { Plan } from '../../operations/withdraw.js';
import { restore, WHITELIST_STATES, withdraw } from '../../operations/withdraw.js';
import { storable } from '../../store/batch.js';
import { listWithdrawals, type Withdrawal } from '../../store/suppressions/withdrawals.js';
import { defang } from '../../values/fang.js';
import { type Html, html } from '../view/html.js';
import { afterAction } from '../view/layout.js';
import {
  badge,
  card,
  confirmed,
  emptyState,
  heading,
  hidden,
  postForm,
  type Tone,
  table,
  when,
} from '../view/widgets.js';
import { type Page, type Reply, readableCollection, type Visit } from '../visit.js';

const WITHDRAWALS_SHOWN = 200;
const LONGEST_REASON = 500;

const WHITELIST_TONES: Partial<Record<Withdrawal['state'], Tone>> = {
  whitelisted: 'good',
  'already-whitelisted': 'good',
  refused: 'warning',
};

export function revocationsPage(visit: Visit): Promise<Page> {
  return pageOf(visit);
}

async function pageOf(visit: Visit, error?: UserError): Promise<Page> {
  const body = html`${heading('Revocations', 'Pollers are told of a revocation, and stop acting on the value.')}
    ${heldCard(visit)}${withdrawCard(visit, error?.message)}${await withdrawnCard(visit)}`;
  return {
    title: 'Revocations',
    section: '/revocations',
    body,
    status: error ? HTTP_STATUS[error.kind] : 200,
  };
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
      isGranted && confirmed('Approve', postForm(visit, '/revocations/approve', form, 'stack')),
    ];
  });
  return card(title, table(['Collection', 'Held', 'Gone from the service', ''], rows));
}

function withdrawCard(visit: Visit, error: string | undefined): Html {
  const { field } = visit;
  const fields = html`${error && html`<p class="banner error" role="alert">${error}</p>`}
    <div class="row fill">
      <label>Value <input name="value" value="${field('value')}" required autocomplete="off" placeholder="Such as 198[.]51[.]100[.]7"></label>
      <label>Reason <input name="reason" value="${field('reason')}" required autocomplete="off" maxlength="${LONGEST_REASON}"${field('value') && html` autofocus`}></label>
      <button class="danger">Withdraw</button></div>
    <label class="check"><input type="checkbox" name="exact" value="yes"${field('exact') && html` checked`}> Exact: take this value alone, and leave the service's whitelist as it is</label>
    <p class="hint">It is revoked in every collection within seconds, even while the service is down, and is added to the service's whitelist.
      A CIDR block covers every address in it, so you are shown a count first. Separate several values with spaces or commas.</p>`;
  return card('Withdraw a value', postForm(visit, '/revocations/withdraw', fields, 'stack padded'));
}

async function withdrawnCard(visit: Visit): Promise<Html> {
  const { db, caller, now } = visit;
  const title = 'Withdrawn values';
  if (!maySeeUnmarked(caller))
    return card(
      title,
      emptyState('Hidden from your account', 'The list may name values from any collection, at any marking.'),
    );
  const all = await listWithdrawals(db);
  if (all.length === 0) return card(title, emptyState('No value is withdrawn'));
  visit.audit('console-read', undefined, { page: 'withdrawals' });
  const rows = all.slice(0, WITHDRAWALS_SHOWN).map(({ key, value, reason, withdrawnAt, state }) => [
    html`<code class="value">${clip(defang(value), 200)}</code>`,
    html`<bdi>${reason}</bdi>`,
    badge(
      WHITELIST_STATES[state].replace(/^./, (first) => first.toUpperCase()),
      WHITELIST_TONES[state],
    ),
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

export async function approve(visit: Visit): Promise<Reply> {
  await approveRevocations(visit, readableCollection(visit).id, Number(visit.field('objects')));
  return afterAction(visit, '/revocations', 'approved');
}

export async function withdrawValues(visit: Visit): Promise<Reply> {
  const { field } = visit;
  const request = {
    values: [field('value')],
    reason: field('reason').slice(0, LONGEST_REASON),
    exact: field('exact') !== '',
  };
  try {
    if (!field('value') || !request.reason) throw new UserError('Give a value and a reason.', 'invalid');
    // A count that has grown since it was shown has to be confirmed again.
    const isConfirmed = ({ values, total }: Plan): boolean =>
      values.every(({ isBlock }) => !isBlock) || (field('takes') !== '' && total <= Number(field('takes')));
    const { done, ...plan } = await withdraw(visit, request, isConfirmed);
    if (!done) return confirmationPage(visit, plan);
    return afterAction(
      visit,
      '/revocations',
      plan.values.every(({ already }) => already) ? 'already' : 'withdrawn',
    );
  } catch (error) {
    if (error instanceof UserError) return pageOf(visit, error);
    throw error;
  }
}

function confirmationPage(visit: Visit, { values, takes, total }: Plan): Page {
  const fields = html`${['value', 'reason', 'exact'].map((name) => hidden(name, visit.field(name)))}${hidden('takes', total)}
    ${values.map(({ warning }) => warning && html`<p class="banner error" role="alert">${warning}.</p>`)}
    <p>Withdrawing <code class="value">${clip(values.map(({ value }) => defang(value)).join(', '), 500)}</code> takes ${describeCounts(takes)}.
      ${visit.caller.maxTlp !== 'red' && 'What is above your ceiling goes too, and is not counted.'}</p>
    <div class="row"><button class="danger">Withdraw ${counted(total, 'object')}</button><a class="button" href="${visit.href('/revocations')}">Cancel</a></div>`;
  const body = html`${heading('Withdraw a block?', 'Nothing has been withdrawn yet. A revocation is final for its id.')}
    <section class="card padded narrow">${postForm(visit, '/revocations/withdraw', fields, 'stack')}</section>`;
  return { title: 'Withdraw a block?', section: '/revocations', body };
}

export async function restoreValue(visit: Visit): Promise<Reply> {
  await restore(visit, { key: storable(Buffer.from(visit.field('key'), 'base64url').toString()) });
  return afterAction(visit, '/revocations', 'restored');
}
