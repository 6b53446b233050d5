import { encloses, FULL_CLEARANCE, mayRead } from '../../../access/clearance.js';
import { UserError } from '../../../errors/user-error.js';
import { counted, number } from '../../../formats/words.js';
import { addCollection, setCollection, settingsInForceFor } from '../../../operations/collections.js';
import { requireFullRights } from '../../../operations/operation.js';
import { sizeOf } from '../../../operations/status/status.js';
import { listViews } from '../../../operations/views.js';
import type { TlpLevel } from '../../../stix/tlp.js';
import { parseTlp, TLP_LEVELS } from '../../../stix/tlp.js';
import type { Collection } from '../../../store/collections.js';
import type { Control, Values } from '../../view/forms.js';
import {
  asChanges,
  asValues,
  baseline,
  changedIn,
  controls,
  formCard,
  isConfirmed,
  liveCount,
  question,
  SEVERITY_CHOICES,
  TLP_CHOICES,
} from '../../view/forms.js';
import type { Content, Html } from '../../view/html.js';
import { html } from '../../view/html.js';
import {
  badge,
  capitalised,
  card,
  emptyState,
  heading,
  labelChips,
  linkButton,
  muted,
  table,
  tlpBadge,
} from '../../view/widgets.js';
import type { Page, Reply, Visit } from '../../visit.js';
import { afterAction, CENSUS_PATIENCE_MS, collectionPath, readableCollection } from '../../visit.js';

export const COLLECTION_CONTROLS: readonly Control[] = [
  {
    name: 'alias',
    label: 'Alias',
    hint: 'Its name in URLs and grants.',
    required: true,
    placeholder: 'Such as members',
  },
  { name: 'title', label: 'Title', placeholder: 'Its alias' },
  { name: 'description', label: 'Description' },
  { name: 'default-tlp', label: 'Marking of what has none', choices: TLP_CHOICES },
  { name: 'default-severity', label: 'Severity of what has none', choices: SEVERITY_CHOICES },
  {
    name: 'review',
    label: 'Held for review',
    choices: [
      ['off', 'Nothing'],
      ['flagged', 'Pushes that a guard or a warninglist hits'],
      ['all', 'Every push'],
    ],
  },
  {
    name: 'contributions',
    label: 'Pushes are served',
    choices: [
      ['as-sent', 'As they came'],
      ['republish', "Only as the bridge's own objects"],
    ],
  },
  {
    name: 'score-sources',
    label: 'Sources of scores',
    hint: 'With commas between.',
    placeholder: 'The intelligence sources and the enclave itself',
  },
  { name: 'expose', kind: 'check', label: 'Served' },
  { name: 'anonymous-read', kind: 'check', label: 'Open to callers without an account' },
  { name: 'show-sources', kind: 'check', label: 'Indicators name their sources and raw scores' },
  { name: 'benign', kind: 'check', label: 'Values that are scored benign are served' },
  { name: 'opencti-score', kind: 'check', label: "Indicators carry OpenCTI's score" },
  { name: 'redact', kind: 'check', label: 'The service redacts reports first' },
  { name: 'delete-upstream', kind: 'check', label: 'A DELETE also deletes in the service' },
];
const NEW_COLLECTION: Values = {
  alias: '',
  title: '',
  description: '',
  'default-tlp': 'amber',
  'default-severity': '',
  review: 'off',
};
const NEW_CONTROLS = COLLECTION_CONTROLS.filter(({ name }) => name in NEW_COLLECTION);
/** A change to any other may show objects to more callers, or take them from some. */
const HARMLESS = ['title', 'description', 'review'];

export function mayConfigure({ caller }: Visit): boolean {
  return caller.operator && encloses(caller, FULL_CLEARANCE, []);
}

export function settingsPath(collection: Pick<Collection, 'alias' | 'kind'>): string {
  return collection.kind === 'view'
    ? `/views/${encodeURIComponent(collection.alias)}`
    : `${collectionPath(collection)}/settings`;
}

export async function collectionsPage(visit: Visit): Promise<Page> {
  const { caller, collections, href } = visit;
  const counts = await visit.census.read(CENSUS_PATIENCE_MS);
  const definitions = await listViews(visit.db);
  const isAllowed = mayConfigure(visit);
  const rowOf = (collection: Collection, middle: Content[]): Content[] => [
    html`${mayRead(caller, collection) ? html`<a class="name" href="${href(collectionPath(collection))}"><bdi>${collection.title}</bdi></a>` : html`<bdi>${collection.title}</bdi>`}
      ${!collection.exposed && badge('not served', 'warning')} ${collection.settings.anonymousRead && badge('open to anyone', 'warning')}`,
    html`<code>${collection.alias}</code>`,
    ...middle,
    counts ? number(sizeOf(counts.get(collection.key), collection, caller.maxTlp).indicator) : '…',
    isAllowed &&
      html`<a href="${href(settingsPath(collection))}">Settings<span class="unseen"> of ${collection.alias}</span></a>`,
  ];
  const sources = collections
    .filter(({ kind }) => kind !== 'view')
    .map((each) =>
      rowOf(each, [capitalised(each.kind), tlpBadge(each.settings.defaultTlp), each.settings.review]),
    );
  const views = collections.flatMap((view) => {
    const settings = definitions.find(({ id }) => id === view.id)?.settings;
    if (!settings) return [];
    const { title, description, guards, 'anonymous-read': open, ...filter } = asValues(settings);
    return [
      rowOf(view, [
        html`${labelChips(Object.entries(filter).map(([key, value]) => `${key}: ${value}`))}${guards !== 'true' && badge('no guards', 'warning')}`,
      ]),
    ];
  });
  const add = (path: string, label: string): Content => isAllowed && linkButton(href(path), label);
  const advice =
    'A view filters collections and keeps out what is dangerous to block. Give one to each firewall.';
  const body = html`${heading('Collections and views', !isAllowed && 'Changing them takes the ceiling TLP:RED and every right on all collections.')}
    ${card('Collections', sources.length > 0 ? table(['Collection', 'Alias', 'Kind', 'Unmarked is', 'Review', '#Indicators', ''], sources) : emptyState('No collections yet'), add('/add-collection', 'Add a collection'))}
    ${card('Views', views.length > 0 ? table(['View', 'Alias', 'Filter', '#Indicators', ''], views) : emptyState('No views yet', advice), add('/add-view', 'Add a view'))}`;
  return { title: 'Collections and views', section: '/collections', body };
}

export function saveButtons(visit: Visit, label: string, cancel = '/collections', more?: Content): Html {
  return html`<div class="row"><button class="primary">${label}</button>${more}${linkButton(visit.href(cancel), 'Cancel')}</div>`;
}

export async function newCollectionPage(visit: Visit): Promise<Page> {
  requireFullRights(visit.operator, 'Changing collections and views');
  const form = html`${baseline(visit, NEW_COLLECTION)}${controls(visit, NEW_CONTROLS, NEW_COLLECTION)}${saveButtons(visit, 'Add the collection')}`;
  const body = html`${heading('Add a collection', 'What members post to it is served here, and sent nowhere else.')}${formCard(visit, '/add-collection', form)}`;
  return { title: 'Add a collection', section: '/collections', body };
}

export async function createCollection(visit: Visit): Promise<Reply> {
  const { alias = '', ...changed } = changedIn(visit, NEW_CONTROLS);
  const collection = await addCollection(visit, alias, asChanges(changed));
  return afterAction(visit, '/collections', `The collection ${collection.alias} is added.`);
}

async function editable(visit: Visit): Promise<{ collection: Collection; all: Control[]; stored: Values }> {
  requireFullRights(visit.operator, 'Changing collections and views');
  const collection = readableCollection(visit);
  if (collection.kind === 'view') throw new UserError('That is a view.', 'not-found');
  const { settings, definedIn } = await settingsInForceFor(visit.db, collection);
  const all = COLLECTION_CONTROLS.filter(({ name }) => name in settings).map((control) => ({
    ...control,
    locked: definedIn[control.name] && `Set in ${definedIn[control.name]}.`,
  }));
  return { collection, all, stored: asValues(settings) };
}

export async function collectionSettingsPage(visit: Visit): Promise<Page> {
  const { collection, all, stored } = await editable(visit);
  const path = settingsPath(collection);
  const form = html`${baseline(visit, stored)}${controls(visit, all, stored)}
    ${liveCount(visit.href(`${path}/count`), await reachOf(visit, collection, changedIn(visit, all)))}${saveButtons(visit, 'Save')}`;
  return {
    title: collection.title,
    section: '/collections',
    body: html`${heading(html`<bdi>${collection.title}</bdi>`, 'Settings')}${formCard(visit, path, form)}`,
  };
}

export async function collectionCount(visit: Visit): Promise<Reply> {
  const { collection, all } = await editable(visit);
  return { fragment: await reachOf(visit, collection, changedIn(visit, all)) };
}

/** How many objects each ceiling is served after these changes. */
async function reachOf(visit: Visit, collection: Collection, changed: Partial<Values>): Promise<Html> {
  const counts = await visit.census.read(CENSUS_PATIENCE_MS);
  if (!counts) return html`Its objects are still being counted.`;
  const within = (ceiling: TlpLevel, defaultTlp: TlpLevel): number =>
    Object.values(
      sizeOf(
        counts.get(collection.key),
        { ...collection, settings: { ...collection.settings, defaultTlp } },
        ceiling,
      ),
    ).reduce((sum, count) => sum + count);
  const before = collection.settings.defaultTlp;
  const after = parseTlp(changed['default-tlp'] ?? '') ?? before;
  const total = counted(within('red', before), 'object');
  if (changed.expose ? changed.expose === 'false' : !collection.exposed)
    return html`None of its ${total} is served. Pollers keep what they have, and views revoke their copies.`;
  const reach = TLP_LEVELS.map((level) => {
    const [then, now] = [within(level, after), within(level, before)];
    return html`<span class="nowrap">${tlpBadge(level)} <strong>${number(then)}</strong>${then !== now && muted(` (now ${number(now)})`)}</span> `;
  });
  const isRepublished =
    collection.kind === 'enclave' && Object.keys(changed).some((key) => !HARMLESS.includes(key));
  return html`<p>Of its ${total}, an account is served this many, by its ceiling:</p><p class="row">${reach}</p>
    ${isRepublished && html`<p>The service's objects are counted as they are now. They are published again under the new settings.</p>`}`;
}

export async function saveCollectionSettings(visit: Visit): Promise<Reply> {
  const { collection, all } = await editable(visit);
  const changed = changedIn(visit, all);
  const weighty = all.filter(({ name }) => name in changed && !HARMLESS.includes(name));
  if (Object.keys(changed).length === 0) return afterAction(visit, '/collections', 'Nothing was changed.');
  if (weighty.length > 0 && !isConfirmed(visit)) {
    const effect = html`<p>You are changing: ${weighty.map(({ label }) => `“${label}”`).join(', ')}. What a poller has fetched cannot be taken back.
      ${'alias' in changed && `URLs and grants that name it as ${collection.alias} stop working.`}</p>${await reachOf(visit, collection, changed)}`;
    const path = settingsPath(collection);
    return question(visit, {
      title: `Change ${collection.alias}?`,
      section: '/collections',
      path,
      effect,
      button: 'Save the change',
      cancel: path,
    });
  }
  const { alias } = await setCollection(visit, collection.id, asChanges(changed));
  return afterAction(visit, '/collections', `The collection ${alias} is saved.`);
}
