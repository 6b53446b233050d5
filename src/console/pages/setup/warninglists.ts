import { maySeeUnmarked } from '../../../access/clearance.js';
import { DAY } from '../../../clock/duration.js';
import { UserError } from '../../../errors/user-error.js';
import { counted, number, span } from '../../../formats/words.js';
import { exceptValues, removeExceptions } from '../../../operations/guards.js';
import { describeGuarded } from '../../../operations/status/problems.js';
import { addWarninglists, hitsOfStored, removeWarninglists } from '../../../operations/warninglists.js';
import { listExceptions, listWarninglists } from '../../../store/guards/warninglists.js';
import { defang } from '../../../values/fang.js';
import type { Action } from '../../../values/warninglists.js';
import { ACTIONS } from '../../../values/warninglists.js';
import { LARGEST_FILE } from '../../form-body.js';
import type { Control } from '../../view/forms.js';
import { controls, FILE_INPUT, hidden, isConfirmed, postForm, question } from '../../view/forms.js';
import type { Html } from '../../view/html.js';
import { html } from '../../view/html.js';
import { defangProse } from '../../view/objects.js';
import { badge, card, emptyState, heading, muted, table, when } from '../../view/widgets.js';
import type { Page, Reply, Visit } from '../../visit.js';
import { afterAction, fileField } from '../../visit.js';
import { valueCode } from '../values/standing.js';
import { mayConfigure } from './collections.js';

/** Lists of providers' ranges go out of date in weeks. */
const OLD_AFTER = 30 * DAY;
const EXCEPTIONS_SHOWN = 200;
const EFFECTS: Record<Action, string> = {
  guard: 'Keep out of views',
  warn: 'Only warn',
  suppress: 'Serve nowhere',
};

export async function warninglistsPage(visit: Visit): Promise<Page> {
  const { db, now, status, caller } = visit;
  const isAllowed = mayConfigure(visit);
  const rows = (await listWarninglists(db)).map(({ name, action, size, origin, added_at }) => [
    html`<bdi class="name">${name}</bdi><div class="hint wrap">${origin}</div>`,
    EFFECTS[action],
    now - added_at > OLD_AFTER
      ? badge(`${span(now - added_at)} old`, 'warning')
      : html`Loaded ${when(added_at, now)}`,
    number(size),
    isAllowed &&
      postForm(visit, '/warninglists/remove', html`${hidden('name', name)}<button>Remove…</button>`),
  ]);
  const guarded = status.guarded.map((view) => [
    view.view,
    view.enforced ? 'Kept out' : badge('Served: it has no guards', 'warning'),
    html`<span class="wrap">${describeGuarded(view)}</span>`,
    number(view.count),
  ]);
  const none = emptyState(
    'No warninglists',
    'The built-in guards hold without them: private ranges, public resolvers, well-known platforms and the like.',
  );
  const body = html`${heading('Warninglists', 'Values that are dangerous to block, in the format of MISP.')}
    ${card('Lists', rows.length > 0 ? table(['List', 'Effect', 'Health', '#Entries', ''], rows) : none)}
    ${isAllowed && html`<div class="split start">${loadCard(visit)}${await exceptionsCard(visit)}</div>`}
    ${maySeeUnmarked(caller) && guarded.length > 0 && card('What the guards hit', table(['View', 'State', 'Such as', '#Indicators'], guarded))}`;
  return { title: 'Warninglists', section: '/warninglists', body };
}

function loadCard(visit: Visit): Html {
  const form = html`${controls(visit, [{ name: 'url', label: 'URL', placeholder: 'Of a list.json' }], {})}
    <label>Or a file ${FILE_INPUT}<span class="hint">Up to ${LARGEST_FILE / 2 ** 20} MiB. A list of the same name is replaced.</span></label>
    ${controls(
      visit,
      [
        { name: 'action', label: 'Effect', choices: Object.entries(EFFECTS) },
        { name: 'exact', kind: 'check', label: 'Match names exactly, and nothing beneath them' },
      ],
      {},
    )}
    <div class="row"><button class="primary">Load…</button></div>`;
  return card('Load a list', postForm(visit, '/warninglists', form, 'stack padded'));
}

async function exceptionsCard(visit: Visit): Promise<Html> {
  const all = await listExceptions(visit.db);
  const rows = all
    .slice(0, EXCEPTIONS_SHOWN)
    .map(({ value, reason }) => [
      valueCode(value),
      html`<bdi class="wrap">${reason}</bdi>`,
      postForm(
        visit,
        '/guards/restore',
        html`${hidden('guarded', defang(value))}<button>Guard again</button>`,
      ),
    ]);
  const fields: Control[] = [
    { name: 'value', label: 'Value', required: true },
    { name: 'reason', label: 'Reason', required: true },
  ];
  const form = html`<div class="row fill">${controls(visit, fields, {})}<button>Let it pass</button></div><p class="hint">It gets past the guards and every warninglist.</p>`;
  return card(
    'Exceptions',
    html`${postForm(visit, '/guards/except', form, 'stack padded')}${rows.length > 0 && table(['Value', 'Reason', ''], rows)}`,
    all.length > rows.length && muted(`${rows.length} of ${number(all.length)}`),
  );
}

export async function loadWarninglist(visit: Visit): Promise<Reply> {
  const { field } = visit;
  const from = fileField(visit) ?? field('url');
  const action = ACTIONS.find((each) => each === field('action'));
  if (!action) throw new UserError('Choose what the list does.', 'invalid');
  const { lists, hits } = await addWarninglists(visit, from, {
    action,
    exact: field('exact') !== '',
    dryRun: !isConfirmed(visit),
  });
  const names = lists.map(({ name }) => name).join(', ');
  if (!hits)
    return afterAction(visit, '/warninglists', `Loaded ${names}. The server applies it within seconds.`);
  const effect = html`${lists.map(({ name, entries, change, note }) => html`<p><bdi>${name}</bdi> has ${number(entries)} ${entries === 1 ? 'entry' : 'entries'}${change !== 'added' && ', and replaces the list of that name'}. ${note && defangProse(note)}</p>`)}
    <p>It would ${action === 'warn' ? 'warn of' : action} <strong>${counted(hits.count, 'value')}</strong>${hits.count > 0 && html`, such as ${hits.examples.map((value) => html`${valueCode(value)} `)}`}</p>`;
  return question(visit, {
    title: 'Load this list?',
    section: '/warninglists',
    path: '/warninglists',
    effect,
    button: 'Load it',
    cancel: '/warninglists',
  });
}

export async function removeWarninglist(visit: Visit): Promise<Reply> {
  const name = visit.field('name');
  if (!isConfirmed(visit)) {
    const { count } = await hitsOfStored(visit, name);
    const effect = html`<p>It hits <strong>${counted(count, 'value')}</strong> now. Unless something else holds them back, they are served, and devices block them.</p>`;
    return question(visit, {
      title: `Remove ${name}?`,
      section: '/warninglists',
      path: '/warninglists/remove',
      effect,
      button: 'Remove the list',
      cancel: '/warninglists',
    });
  }
  return afterAction(
    visit,
    '/warninglists',
    `Removed ${(await removeWarninglists(visit, [name])).join(', ')}.`,
  );
}

export async function exceptValue(visit: Visit): Promise<Reply> {
  const values = await exceptValues(visit, [visit.field('value')], visit.field('reason'));
  return afterAction(
    visit,
    '/warninglists',
    `The guards now let ${counted(values.length, 'value')} more pass.`,
  );
}

export async function guardAgain(visit: Visit): Promise<Reply> {
  await removeExceptions(visit, [visit.field('guarded')]);
  return afterAction(visit, '/warninglists', 'The exception is removed.');
}
