import { AUDIT_ACTIONS } from '../../../access/audit-record.js';
import { mayRead, maySeeUnmarked } from '../../../access/clearance.js';
import { DAY, HOUR } from '../../../clock/duration.js';
import { clip, isoTime } from '../../../formats/words.js';
import { listActivity } from '../../../operations/activity.js';
import { listAccounts } from '../../../store/accounts/accounts.js';
import type { Choices } from '../../view/forms.js';
import { controls } from '../../view/forms.js';
import { html } from '../../view/html.js';
import { defangProse } from '../../view/objects.js';
import { emptyState, heading, linkButton, moment, muted, pager, table, when } from '../../view/widgets.js';
import type { Page, Visit } from '../../visit.js';
import { dayField, numberField, readableCollection } from '../../visit.js';
import { actorOf, deedOf } from './activity-words.js';

const PAGE_SIZE = 100;

/** By the value in the URL. The first is all but the routine. */
const TOPICS: Record<string, [label: string, actions?: RegExp]> = {
  '': ['Changes'],
  accounts: ['Accounts', /^(?:account|secret|token)-/],
  logins: ['Sign-ins', /^(?:login|console-log)/],
  values: ['Reviews and withdrawals', /^(?:review|withdraw|restore|revocations|guard)/],
  settings: ['Settings', /^(?:collection|view|warninglist|source)-/],
  pushes: ['Pushes, reports and feedback', /^(?:push|delete|import|report|feedback)/],
  reads: ['Polls, look-ups and pages', /^(?:read|list-fetch|lookup|console-read)$/],
  all: ['Everything', /./],
};

export async function activityPage(visit: Visit): Promise<Page> {
  const { href, field, collections, now } = visit;
  const filters = Object.fromEntries(
    ['topic', 'account', 'collection', 'since', 'until'].map((name) => [name, field(name)]),
  );
  const pattern = Object.hasOwn(TOPICS, field('topic')) ? TOPICS[field('topic')]?.[1] : undefined;
  const until = dayField(visit, 'until');
  const at = numberField(visit, 'at');
  const query = {
    actions: pattern && AUDIT_ACTIONS.filter((action) => pattern.test(action)),
    account: field('account') || undefined,
    collectionId: field('collection') ? readableCollection(visit).id : undefined,
    since: dayField(visit, 'since'),
    before: {
      at: at ?? (until === undefined ? Number.MAX_SAFE_INTEGER : until + DAY),
      key: numberField(visit, 'key') ?? 0,
    },
  };
  const { entries, next } = await listActivity(visit, query, { size: PAGE_SIZE, isLate: visit.isLate });
  // A grant may name its collection by id.
  const withAliases = (text: string): string =>
    collections.reduce((named, { id, alias }) => named.replaceAll(id, alias), text);
  const rows = entries.map((entry) => {
    const where = collections.find(({ id }) => id === entry.collectionId)?.alias ?? '';
    const { address } = entry.detail;
    return [
      html`<span class="wrap"><strong><bdi>${actorOf(entry)}</bdi></strong> <bdi>${defangProse(clip(withAliases(deedOf(entry, where)), 500))}</bdi></span>`,
      typeof address === 'string' && muted(address),
      now - entry.at < HOUR ? when(entry.at, now) : moment(isoTime(entry.at)),
    ];
  });
  const homes: Choices = collections
    .filter((each) => mayRead(visit.caller, each))
    .map(({ alias, title }) => [alias, title]);
  const form = html`<form class="filters labelled" action="${href('/activity')}">
    ${controls(
      visit,
      [
        {
          name: 'topic',
          label: 'What',
          choices: Object.entries(TOPICS).map(([topic, [label]]) => [topic, label]),
        },
        {
          name: 'account',
          label: 'By or about',
          placeholder: 'Any account',
          suggestions: (await listAccounts(visit.db)).map(({ name }) => name),
        },
        { name: 'collection', label: 'Collection', choices: [['', 'Any'], ...homes] },
        { name: 'since', label: 'From', kind: 'date' },
        { name: 'until', label: 'To', kind: 'date' },
      ],
      {},
    )}<button class="primary">Filter</button></form>`;
  const isPaused = next !== undefined && entries.length < PAGE_SIZE;
  const onward =
    next &&
    html`<a class="button" rel="next" href="${href('/activity', { ...filters, ...next })}"${isPaused && html` data-paused`}>${isPaused ? 'Keep searching' : 'Older'}</a>`;
  const limits = !maySeeUnmarked(visit.caller) && ' What lies outside your grants and ceiling is left out.';
  const body = html`${heading('Activity', html`Who did what, from the audit log. Times are in UTC.${limits}`)}
    <section class="card">${form}<div id="results">
      ${rows.length > 0 ? table(['What happened', 'From', '#When'], rows) : emptyState(isPaused ? 'No match in this part' : at ? 'There are no more' : 'Nothing matches')}
      ${pager(isPaused && html`Searched back to ${moment(isoTime(next.at))}.`, at && linkButton(href('/activity', filters), 'Newest'), onward)}</div></section>`;
  return { title: 'Activity', section: '/activity', body };
}
