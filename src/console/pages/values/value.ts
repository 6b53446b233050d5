import { grantedCollections } from '../../../access/caller.js';
import { hasRole, maySeeUnmarked } from '../../../access/clearance.js';
import { UserError } from '../../../errors/user-error.js';
import { MISP_FEED } from '../../../formats/misp/feed.js';
import { counted, isoTime } from '../../../formats/words.js';
import { markingOf } from '../../../ledger/reader.js';
import { giveFeedback } from '../../../operations/feedback.js';
import type { StandingShown } from '../../../operations/lookup.js';
import type { ValueEvent, ValueStory } from '../../../operations/search/value.js';
import { describeValue } from '../../../operations/search/value.js';
import { LONGEST_COMMENT } from '../../../review/feedback.js';
import { describeFeedback } from '../../../review/totals.js';
import { defang } from '../../../values/fang.js';
import { readTyped } from '../../../values/typed.js';
import { folded, hidden, postForm } from '../../view/forms.js';
import type { Content, Html } from '../../view/html.js';
import { html } from '../../view/html.js';
import { nameAll, nameCell, typeLink } from '../../view/object-table.js';
import { confidenceOf, defangProse, stateBadge } from '../../view/objects.js';
import {
  card,
  emptyState,
  facts,
  heading,
  labelChips,
  lines,
  linkButton,
  moment,
  muted,
  pager,
  table,
  tlpBadge,
  when,
} from '../../view/widgets.js';
import type { Page, Reply, Visit } from '../../visit.js';
import { valueHref } from '../../visit.js';
import { downloadLinks } from '../objects/results.js';
import { standingBadge, valueCode } from './standing.js';

const EVENTS: Record<ValueEvent['kind'], string> = {
  added: 'Added',
  changed: 'Changed',
  revoked: 'Revoked',
  reported: 'Reported',
  seen: 'Last seen',
  'false-positive': 'Last called a false positive',
  withdrawn: 'Withdrawn',
};

export async function valuePage(visit: Visit): Promise<Page> {
  const story = await describeValue(visit, visit.field('value'));
  if (!story?.standing)
    throw new UserError('That is not one value, nor a name that the bridge knows.', 'not-found');
  const { caller, href } = visit;
  const { value, found, standing } = story;
  const defanged = defang(value);
  visit.audit('lookup', undefined, { count: 1, found: Number(found) });
  const mayWithdraw = hasRole(caller, 'reviewer') && found && standing.state !== 'suppressed';
  const actions = html`${linkButton(href('/lookup', { q: defanged, as: 'words' }), 'Search texts for it')}
    ${caller.operator && linkButton(href('/explain', { value: defanged }), 'Explain')}
    ${mayWithdraw && linkButton(href('/revocations', { value: defanged }), 'Withdraw…')}`;
  const body = html`${heading(valueCode(value, 500), standingBadge(standing.state), actions)}
    <div class="split wide-first">${standingCard(visit, story, standing)}${feedbackCard(visit, story)}</div>
    ${
      found && [
        await objectsCard(visit, story),
        html`<div class="split">${await timelineCard(visit, story)}${await companionsCard(visit, story)}</div>`,
        listsCard(visit, story),
      ]
    }`;
  return { title: defanged, section: '', body };
}

function standingCard(visit: Visit, { coveredBy, found }: ValueStory, standing: StandingShown): Html {
  const { reasons, confidence, validFrom, validUntil, contributors, state } = standing;
  const ceiling =
    !found &&
    !maySeeUnmarked(visit.caller) &&
    'What is above your ceiling or outside your grants is left out.';
  const body = facts([
    ['Why', lines([...reasons.map(defangProse), ceiling && muted(ceiling)])],
    ['Confidence', confidenceOf({ confidence }) ?? (state === 'active' && 'None: it has no score')],
    ['Valid from', moment(validFrom)],
    ['Valid until', moment(validUntil)],
    ['Given by', contributors > 0 && counted(contributors, 'organisation')],
    [
      'Within',
      coveredBy &&
        html`${valueCode(coveredBy.value)} ${standingBadge(coveredBy.state)} <a href="${valueHref(visit, coveredBy.value)}">Open</a>`,
    ],
  ]);
  return card('Standing', body);
}

function feedbackCard(visit: Visit, { value, feedback, found }: ValueStory): Html {
  const send = (verdict: string, content: Content, layout?: string): Html =>
    postForm(
      visit,
      '/value/feedback',
      html`${hidden('value', defang(value))}${hidden('verdict', verdict)}${content}`,
      layout,
    );
  const why = html`<label>Why is it harmless? <input name="comment" value="${visit.field('comment')}" maxlength="${LONGEST_COMMENT}" autocomplete="off"></label>
    <p class="hint">A reviewer decides. Until then it stays as it is.</p><button class="danger">Report it</button>`;
  const canSay = grantedCollections(visit.caller).length > 0 && readTyped(value)[0]?.value;
  const said =
    (feedback && describeFeedback(feedback)) || (found ? 'None so far.' : 'None that you may know of.');
  return card(
    'Feedback',
    html`<div class="padded stack"><p>${said}</p>
      ${
        canSay &&
        html`<div class="row start">${send('seen', html`<button>We have seen it</button>`)}${folded('False positive', send('false-positive', why, 'stack'))}</div>
      <p class="hint">Other members are told how many, and never who.</p>`
      }</div>`,
  );
}

export async function sendFeedback(visit: Visit): Promise<Reply> {
  const { field } = visit;
  const verdict = (['seen', 'false-positive'] as const).find((each) => each === field('verdict'));
  if (!verdict) throw new UserError('Say whether it was seen, or is a false positive.', 'invalid');
  const value = await giveFeedback(visit, { value: field('value'), verdict, comment: field('comment') });
  return {
    redirect: valueHref(visit, value),
    notice:
      verdict === 'seen' ? 'Your sighting is recorded.' : 'Your report of a false positive is recorded.',
  };
}

async function objectsCard(visit: Visit, { value, objects, moreObjects }: ValueStory): Promise<Content> {
  const givers = new Map(objects.map(({ version, givenBy }) => [version.dateAdded, givenBy]));
  const rows = (await nameAll(visit, objects, 'value')).map((each) => {
    const { collection, version, object } = each;
    const names = givers.get(version.dateAdded)?.map((name) => name ?? 'A partner') ?? [];
    return [
      html`${typeLink(visit, each)} ${stateBadge(each, visit.now)}`,
      html`<bdi>${collection.title}</bdi>`,
      names.length > 0
        ? html`<bdi>${names.join(', ')}</bdi>`
        : muted(collection.kind === 'view' ? "The view's sources" : 'The service'),
      confidenceOf(object),
      tlpBadge(markingOf(version, collection)),
      when(Math.floor(version.dateAdded / 1000), visit.now),
    ];
  });
  const list = html`${table(['Object', 'Collection', 'Given by', 'Confidence', 'Marking', '#Added'], rows)}${pager(moreObjects && `The latest ${rows.length}.`)}`;
  return (
    rows.length > 0 &&
    card('Who gave it', list, downloadLinks(visit, '/lookup/download', { q: defang(value) }))
  );
}

async function timelineCard(visit: Visit, { events }: ValueStory): Promise<Html> {
  const reports = await nameAll(
    visit,
    events.flatMap(({ kind, found }) => (kind === 'reported' && found) || []),
    'value',
  );
  const items = events.map(({ at, kind, found }) => {
    const report = reports.find(({ version }) => version.dateAdded === found?.version.dateAdded);
    const place = report
      ? html` in ${nameCell(visit, report)}`
      : found && html` in <bdi>${found.collection.title}</bdi>`;
    return html`<li>${moment(isoTime(at))}<span>${EVENTS[kind]}${place}</span></li>`;
  });
  return card(
    'Timeline',
    items.length > 0 ? html`<ol class="timeline">${items}</ol>` : emptyState('Nothing to show'),
  );
}

async function companionsCard(visit: Visit, { companions }: ValueStory): Promise<Html> {
  const ties = new Map(companions.map((each) => [each.version.dateAdded, each]));
  const rows = (await nameAll(visit, companions, 'value')).map((each) => {
    const { isLinked, reports = 0 } = ties.get(each.version.dateAdded) ?? {};
    return [typeLink(visit, each), nameCell(visit, each), isLinked ? 'Linked' : counted(reports, 'report')];
  });
  return card(
    'Appears with',
    rows.length > 0
      ? table(['Type', 'Name or value', '#Tie'], rows)
      : emptyState('Nothing', 'No report or relationship ties it to anything else.'),
  );
}

function listsCard({ collections }: Visit, { lists }: ValueStory): Content {
  const rows = lists.map(({ collection, files, reason }) => [
    html`<bdi>${collections.find(({ alias }) => alias === collection)?.title}</bdi>`,
    reason
      ? muted(`None. ${defangProse(reason)}`)
      : labelChips(files.map((file) => (file === MISP_FEED ? 'MISP feed' : file))),
  ]);
  return rows.length > 0 && card('Lists that hold it', table(['Collection', 'Lists'], rows));
}
