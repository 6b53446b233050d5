import { UserError } from '../../../errors/user-error.js';
import { clip, counted, number } from '../../../formats/words.js';
import type { Changes } from '../../../operations/definitions.js';
import { requireFullRights } from '../../../operations/operation.js';
import { sizeOf } from '../../../operations/status/status.js';
import type { ViewPreview } from '../../../operations/view-preview.js';
import { previewView } from '../../../operations/view-preview.js';
import type { ViewListing } from '../../../operations/views.js';
import { addView, listViews, removeView, setView } from '../../../operations/views.js';
import { listPollPositions } from '../../../store/audit/positions.js';
import type { Collection } from '../../../store/collections.js';
import { listFetches } from '../../../store/lists/fetches.js';
import type { Choices, Control, Values } from '../../view/forms.js';
import {
  asChanges,
  asValues,
  baseline,
  changedIn,
  controls,
  formCard,
  hidden,
  isConfirmed,
  liveCount,
  postForm,
  question,
  TLP_CHOICES,
} from '../../view/forms.js';
import type { Html } from '../../view/html.js';
import { html } from '../../view/html.js';
import { facts, heading, inConsoleWords } from '../../view/widgets.js';
import type { Page, Reply, Visit } from '../../visit.js';
import { afterAction } from '../../visit.js';
import { saveButtons, settingsPath } from './collections.js';

const NEW_VIEW: Values = { guards: 'true' };
const ALIAS: Control = {
  name: 'alias',
  label: 'Alias',
  hint: 'Its name in URLs and grants.',
  required: true,
  placeholder: 'Such as firewall',
};
/** A person who is about to save can wait longer for a count than one who is typing. */
const THOROUGH_MS = 3000;
const COSMETIC = ['title', 'description'];

export function viewControls(collections: readonly Collection[]): Control[] {
  const sources: Choices = collections
    .filter(({ kind, exposed }) => kind !== 'view' && exposed)
    .map(({ alias, title }) => [alias, title]);
  const commas = 'With commas between.';
  return [
    { name: 'title', label: 'Title', placeholder: 'Its alias' },
    { name: 'description', label: 'Description' },
    {
      name: 'from',
      kind: 'many',
      label: 'Draws on',
      choices: [['*', 'All collections, also future ones'], ...sources],
    },
    {
      name: 'min-confidence',
      kind: 'number',
      label: 'Lowest confidence',
      hint: 'It also leaves out what is unscored.',
      placeholder: 'Any',
    },
    {
      name: 'min-contributors',
      kind: 'number',
      label: 'Fewest organisations that give a value',
      placeholder: 'Any',
    },
    { name: 'max-tlp', label: 'Strictest marking', choices: [['', 'Any'], ...TLP_CHOICES] },
    { name: 'guards', kind: 'check', label: 'Guards', hint: 'They keep out what is dangerous to block.' },
    { name: 'max-confidence', kind: 'number', label: 'Highest confidence', placeholder: 'Any' },
    { name: 'types', label: 'STIX types', hint: commas, placeholder: 'Such as indicator, report' },
    {
      name: 'observables',
      label: 'Types of observable',
      hint: commas,
      placeholder: 'Such as ipv4-addr, domain-name',
    },
    { name: 'labels', label: 'With one of these labels', hint: commas },
    { name: 'without-labels', label: 'With none of these labels', hint: commas },
    { name: 'report-tags', label: 'In a report with one of these tags', hint: commas },
    { name: 'anonymous-read', kind: 'check', label: 'Open to callers without an account' },
  ];
}

/** The view that the path names, if it names one. */
async function viewIn(visit: Visit): Promise<ViewListing | undefined> {
  requireFullRights(visit.operator, 'Changing collections and views');
  if (!visit.field('view')) return undefined;
  const view = (await listViews(visit.db)).find(({ alias }) => alias === visit.field('view'));
  if (!view) throw new UserError('There is no such view.', 'not-found');
  return view;
}

const pathOf = (view: ViewListing | undefined): string =>
  view ? settingsPath({ alias: view.alias, kind: 'view' }) : '/add-view';

export async function viewPage(visit: Visit): Promise<Page> {
  const view = await viewIn(visit);
  const stored = view ? asValues(view.settings) : NEW_VIEW;
  const all = viewControls(visit.collections);
  const path = pathOf(view);
  const title = view ? `The view ${view.alias}` : 'Add a view';
  if (view?.definedIn) {
    const settings = facts(Object.entries(stored).map(([key, value]) => [key, value]));
    const guards =
      stored.guards !== 'true' &&
      postForm(
        visit,
        path,
        html`${hidden('guards', 'yes')}<button>Turn its guards on</button>`,
        'row padded',
      );
    return {
      title,
      section: '/collections',
      body: html`${heading(title, `${view.definedIn} defines it. Change it there.`)}<section class="card narrow">${settings}${guards}</section>`,
    };
  }
  const split = all.findIndex(({ name }) => name === 'max-confidence');
  const rest = all.slice(split);
  const isOpen = rest.some(
    ({ name }) => visit.field(name) !== '' || !['', 'false'].includes(stored[name] ?? ''),
  );
  const form = html`${baseline(visit, stored)}${controls(visit, [...(view ? [] : [ALIAS]), ...all.slice(0, split)], stored)}
    <details${isOpen && html` open`}><summary>More filters</summary><div class="stack more">${controls(visit, rest, stored)}</div></details>
    ${liveCount(visit.href(`${path}/count`), await countOf(visit, view, visit.isLate))}
    ${saveButtons(visit, view ? 'Save' : 'Add the view', '/collections', html`<button name="count" value="yes" class="without-script" formnovalidate>Count</button>`)}`;
  const remove = view && postForm(visit, `${path}/remove`, html`<button class="danger">Remove…</button>`);
  const body = html`${heading(title, 'A read-only collection of copies, which the bridge revokes when their originals go.', remove)}${formCard(visit, path, form)}`;
  return { title, section: '/collections', body };
}

function changesOf(visit: Visit): Changes {
  return asChanges(changedIn(visit, viewControls(visit.collections)));
}

async function countOf(visit: Visit, view: ViewListing | undefined, isLate: () => boolean): Promise<Html> {
  try {
    return await describePreview(visit, await previewView(visit, view?.alias, changesOf(visit), isLate));
  } catch (error) {
    if (error instanceof UserError) return html`${inConsoleWords(error.message)}`;
    throw error;
  }
}

async function describePreview(
  visit: Visit,
  { indicators, others, leaving, tried, isWhole, sources }: ViewPreview,
): Promise<Html> {
  const holds = html`<strong>${counted(indicators, 'indicator')}</strong> and ${counted(others, 'other object')}`;
  const revokes = leaving > 0 && html`, and revoke <strong>${number(leaving)}</strong> that it has now`;
  if (isWhole) return html`It would hold ${holds}${revokes}.`;
  const counts = await visit.census.read(0);
  const total = sources.reduce((sum, source) => {
    const { indicator, report, other } = sizeOf(counts?.get(source.key), source, 'red');
    return sum + indicator + report + other;
  }, 0);
  const scaled = (count: number): string => number(Number(((count * total) / tried).toPrecision(2)));
  return html`Of the latest ${counted(tried, 'object')} in its sources it would hold ${holds}${revokes}.
    ${total > tried && `If all ${number(total)} are alike, that is about ${scaled(indicators)} indicators${leaving > 0 ? `, and ${scaled(leaving)} revoked` : ''}.`}`;
}

export async function viewCount(visit: Visit): Promise<Reply> {
  return { fragment: await countOf(visit, await viewIn(visit), visit.isLate) };
}

export async function saveViewForm(visit: Visit): Promise<Reply> {
  if (visit.field('count')) return viewPage(visit);
  const view = await viewIn(visit);
  const changes = changesOf(visit);
  if (!view)
    return afterAction(
      visit,
      '/collections',
      `The view ${(await addView(visit, visit.field('alias'), changes)).alias} is added. The server fills it.`,
    );
  if (Object.keys(changes).length === 0) return afterAction(visit, '/collections', 'Nothing was changed.');
  if (!isConfirmed(visit) && Object.keys(changes).some((key) => !COSMETIC.includes(key))) {
    const deadline = performance.now() + THOROUGH_MS;
    const count = await describePreview(
      visit,
      await previewView(visit, view.alias, changes, () => performance.now() > deadline || visit.abandoned()),
    );
    const effect = html`<p>${count}</p><p>Its pollers act on that within seconds, and a revocation is final for its id.
      ${changes['anonymous-read'] === 'true' && 'Callers without an account can then read it.'}</p>`;
    return question(visit, {
      title: `Change ${view.alias}?`,
      section: '/collections',
      path: pathOf(view),
      effect,
      button: 'Save the change',
      cancel: pathOf(view),
    });
  }
  await setView(visit, view.alias, changes);
  return afterAction(visit, '/collections', `The view ${view.alias} is saved.`);
}

export async function removeViewForm(visit: Visit): Promise<Reply> {
  const view = await viewIn(visit);
  const alias = view?.alias ?? '';
  if (!isConfirmed(visit)) {
    const polled = (await listPollPositions(visit.db)).flatMap(({ collectionId, account }) =>
      collectionId === view?.id ? account : [],
    );
    const fetched = (await listFetches(visit.db)).flatMap(({ collection_id, account }) =>
      collection_id === view?.id ? account : [],
    );
    const readers = [...new Set([...polled, ...fetched])];
    const effect = html`<p>${counted(readers.length, 'account')} ${readers.length === 1 ? 'has' : 'have'} fetched from it${readers.length > 0 && `: ${clip(readers.join(', '), 500)}`}.
      Pollers are refused from now on. They are sent no revocations, so they keep what they have.</p>`;
    return question(visit, {
      title: `Remove ${alias}?`,
      section: '/collections',
      path: `${pathOf(view)}/remove`,
      effect,
      button: 'Remove the view',
      cancel: pathOf(view),
    });
  }
  await removeView(visit, alias);
  return afterAction(visit, '/collections', `The view ${alias} is removed.`);
}
