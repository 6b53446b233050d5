import { UserError } from '../../../errors/user-error.js';
import { clip, counted, number } from '../../../formats/words.js';
import type { Choice } from '../../../operations/review/decide.js';
import { approve, planDecision, reject } from '../../../operations/review/decide.js';
import { listReview, showReview } from '../../../operations/review/queue.js';
import { LONGEST_COMMENT } from '../../../review/feedback.js';
import { bySize } from '../../../store/ledger/allowance.js';
import type { Choices } from '../../view/forms.js';
import { hidden, isConfirmed, postForm, question } from '../../view/forms.js';
import type { Content, Html } from '../../view/html.js';
import { html } from '../../view/html.js';
import { confidenceOf, defangedJson, defangProse, nameOf } from '../../view/objects.js';
import {
  emptyState,
  facts,
  heading,
  lines,
  linkButton,
  muted,
  pager,
  switcher,
  table,
  tlpBadge,
  when,
} from '../../view/widgets.js';
import type { Page, Reply, Visit } from '../../visit.js';
import { afterAction, numberField, valueHref, withFields } from '../../visit.js';
import { effectOfWithdrawal } from './revocations.js';
import { valueCode } from './standing.js';

const PAGE_SIZE = 100;
const VALUES_IN_A_ROW = 3;
const OBJECTS_SHOWN = 200;
const BYTES_SHOWN = 4 * 2 ** 20;
const KINDS: Choices = [
  ['', 'All'],
  ['submission', 'Submissions'],
  ['false-positive', 'False positives'],
];

const KEYS = html`<p class="hint keys" data-with-script hidden><kbd>j</kbd> <kbd>k</kbd> move, <kbd>x</kbd> ticks, <kbd>*</kbd> ticks all, <kbd>o</kbd> opens,
  <kbd>a</kbd> approves and <kbd>r</kbd> rejects.</p>`;

function decisionBar(summary: Content): Html {
  return html`<div class="bar"><span class="row"><label class="check" data-with-script hidden><input type="checkbox" data-tick-all data-key="*"> All on this page</label>${muted(summary)}</span>
    <span class="row"><button class="primary" name="decision" value="approve" data-key="a">Approve…</button>
    <button class="danger" name="decision" value="reject" data-key="r">Reject…</button></span></div>`;
}

function tick({ fields }: Visit, name: string, value: string, label: string): Html {
  return html`<input type="checkbox" name="${name}" value="${value}" aria-label="Choose ${label}" data-row${fields.get(name)?.includes(value) && html` checked`}>`;
}

export async function reviewPage(visit: Visit): Promise<Page> {
  const { href, field, now } = visit;
  const all = (await listReview(visit)).filter(({ kind }) => [kind, ''].includes(field('kind')));
  const from = Math.min(numberField(visit, 'from') ?? 0, Math.max(0, all.length - 1));
  const items = all.slice(from, from + PAGE_SIZE);
  if (items.length > 0)
    visit.audit('console-read', undefined, { page: 'review', items: items.map(({ id }) => id) });
  const rows = items.map(({ id, kind, openedAt, values, accounts, notes, collection, objects, tlp }) => {
    const what =
      kind === 'submission' ? `${counted(objects ?? 0, 'object')} for ${collection}` : 'False positive';
    return [
      html`<label class="check">${tick(visit, 'id', id, `${what}, from ${accounts[0]}`)}<a href="${href(`/review/${id}`)}" data-open>${what}</a></label>`,
      html`${lines(values.slice(0, VALUES_IN_A_ROW).map((value) => valueCode(value, 80)))}${values.length > VALUES_IN_A_ROW && muted('and more')}`,
      html`<bdi>${clip(accounts.join(', '), 100)}</bdi>`,
      html`<bdi class="wrap">${defangProse(clip(notes.join(' '), 200))}</bdi>`,
      tlp && tlpBadge(tlp),
      when(Date.parse(openedAt), now),
    ];
  });
  const pageAt = (start: number): string => href('/review', { kind: field('kind'), from: start });
  const queue = html`${decisionBar(`${counted(all.length, 'item')}, the oldest first`)}
    ${table(['Item', 'Values', 'From', 'Why', 'Marking', '#Since'], rows)}
    ${pager(false, from > 0 && linkButton(pageAt(Math.max(0, from - PAGE_SIZE)), 'Previous'), from + PAGE_SIZE < all.length && linkButton(pageAt(from + PAGE_SIZE), 'Next'))}`;
  const kinds = switcher(
    'Kind',
    KINDS.map(([kind, name]) => ({
      name,
      address: href('/review', { kind }),
      isCurrent: kind === field('kind'),
    })),
  );
  const body = html`${heading('Review queue', 'Pushes that are held back, and values that members call harmless.', kinds)}
    <section class="card">${items.length > 0 ? postForm(visit, '/review/decide', queue, '') : emptyState('Nothing waits for you')}</section>${items.length > 0 && KEYS}`;
  return { title: 'Review queue', section: '/review', body };
}

export async function reviewItemPage(visit: Visit): Promise<Page> {
  const { href, field, now } = visit;
  const from = numberField(visit, 'from') ?? 0;
  const item = await showReview(
    visit,
    field('item'),
    (all) => bySize(all.slice(from, from + OBJECTS_SHOWN), BYTES_SHOWN).next().value ?? [],
  );
  const { id, kind, held, values, objects, tlp } = item;
  visit.audit(
    'console-read',
    visit.collections.find(({ alias }) => alias === item.collection),
    { page: 'review', items: [id] },
  );
  const rows = held.map(({ object, tlp: marking, why }) => {
    const name = clip(nameOf(object), 140);
    return [
      html`<label class="check">${tick(visit, 'object', object.id, name)}${object.type}</label>`,
      html`<details><summary class="plain"><code class="value">${name}</code></summary><pre tabindex="0">${defangedJson(object, 5000)}</pre></details>`,
      defangProse(why),
      confidenceOf(object),
      tlpBadge(marking),
    ];
  });
  const about = facts([
    [
      'Value',
      kind === 'false-positive' &&
        values.map((value) => html`${valueCode(value)} <a href="${valueHref(visit, value)}">Open</a>`),
    ],
    ['From', html`<bdi>${item.accounts.join(', ')}</bdi>`],
    ['Collection', item.collection],
    ['Marking', tlp && tlpBadge(tlp)],
    [
      kind === 'submission' ? 'Held because' : 'Comments',
      lines(item.notes.map((note) => html`<bdi>${defangProse(note)}</bdi>`)),
    ],
    ['Since', when(Date.parse(item.openedAt), now)],
  ]);
  const pageAt = (start: number): string => href(`/review/${id}`, { from: start });
  const form =
    kind === 'submission'
      ? html`${decisionBar(`${counted(objects ?? 0, 'object')}. With none ticked, you decide on all.`)}${table(['Type', 'Name or value', 'Why', 'Confidence', 'Marking'], rows)}
        ${pager(false, from > 0 && linkButton(pageAt(0), 'First'), from + held.length < (objects ?? 0) && linkButton(pageAt(from + held.length), 'Next'))}`
      : decisionBar('Approving withdraws the value.');
  const title = kind === 'submission' ? 'A held submission' : 'A reported false positive';
  const body = html`${heading(title, html`<a href="${href('/review')}">The queue</a>`)}<section class="card">${about}</section>
    <section class="card">${postForm(visit, '/review/decide', html`${hidden('id', id)}${form}`, '')}</section>${KEYS}`;
  return { title, section: '/review', body };
}

export async function decide(visit: Visit): Promise<Reply> {
  const { fields, field } = visit;
  const choice = { ids: fields.get('id') ?? [], objects: fields.get('object') };
  const isApproval = field('decision') === 'approve';
  if (choice.ids.length === 0) throw new UserError('Tick at least one item.', 'invalid');
  if (!isApproval && field('decision') !== 'reject')
    throw new UserError('Choose to approve or to reject.', 'invalid');
  if (!isConfirmed(visit) || (!isApproval && !field('reason'))) return askToDecide(visit, choice, isApproval);
  const { objects, values, failed, guarded } = isApproval
    ? await approve(visit, choice, { reason: field('reason') })
    : await reject(visit, choice, field('reason'));
  const notes = [
    objects > 0 && `${isApproval ? 'Approved' : 'Rejected'} ${counted(objects, 'object')}.`,
    failed[0] &&
      `${number(failed.length)} of them then failed, the first because: ${defangProse(clip(failed[0].message, 300))}`,
    guarded.length > 0 && `A guard still keeps ${counted(guarded.length, 'value')} out of views.`,
    values.length > 0 &&
      `${isApproval ? 'Withdrew' : 'Left'} ${counted(values.length, 'value')}${isApproval ? '' : ' as before'}.`,
  ];
  return afterAction(visit, '/review', notes.filter(Boolean).join(' ') || 'It had been decided already.');
}

async function askToDecide(visit: Visit, choice: Choice, isApproval: boolean): Promise<Page> {
  const { objects, values, withdrawal } = await planDecision(visit, choice, isApproval);
  const reason = html`<label>Reason${isApproval && ', if any'} <input name="reason" maxlength="${LONGEST_COMMENT}" autocomplete="off" autofocus${!isApproval && html` required`}></label>`;
  const effect = isApproval
    ? html`${objects > 0 && html`<p>Pollers get ${counted(objects, 'object')} within seconds, and keep what they have fetched.</p>`}
        ${withdrawal && [effectOfWithdrawal(visit, withdrawal), reason]}`
    : html`${objects > 0 && html`<p>This drops ${counted(objects, 'object')} for good. The sender reads your reason.</p>`}
        ${values.length > 0 && html`<p>This closes the reports on ${counted(values.length, 'value')}, and withdraws nothing.</p>`}${reason}`;
  const verb = isApproval ? 'Approve' : 'Reject';
  const amount = [
    objects > 0 && counted(objects, 'object'),
    values.length > 0 && counted(values.length, 'false positive'),
  ]
    .filter(Boolean)
    .join(' and ');
  const asking = withFields(visit, new Map([...visit.fields].filter(([name]) => name !== 'reason')));
  return question(asking, {
    title: `${verb} ${amount}?`,
    section: '/review',
    path: '/review/decide',
    effect,
    button: verb,
    cancel: '/review',
  });
}
