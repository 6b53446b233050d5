import { MINUTE } from '../../../clock/duration.js';
import { UserError } from '../../../errors/user-error.js';
import { clip, counted, number, span } from '../../../formats/words.js';
import type { Changes } from '../../../operations/definitions.js';
import { requireFullRights } from '../../../operations/operation.js';
import { SETTLED_BY } from '../../../operations/sources/definition.js';
import type { SourceHealth } from '../../../operations/sources/health.js';
import { describeShrinkage } from '../../../operations/sources/health.js';
import { listPresets } from '../../../operations/sources/presets.js';
import type { ShownSource, SourceReading } from '../../../operations/sources/sources.js';
import {
  addSource,
  approveShrinkage,
  listSources,
  pollSourceNow,
  previewSource,
  removeSource,
  setSource,
} from '../../../operations/sources/sources.js';
import { sizeOf } from '../../../operations/status/status.js';
import type { Choices, Control, Values } from '../../view/forms.js';
import {
  asChanges,
  baseline,
  changedIn,
  controls,
  folded,
  formCard,
  hidden,
  isConfirmed,
  postForm,
  question,
  SEVERITY_CHOICES,
  TLP_CHOICES,
} from '../../view/forms.js';
import type { Content, Html } from '../../view/html.js';
import { html } from '../../view/html.js';
import { defangProse } from '../../view/objects.js';
import type { Tone } from '../../view/widgets.js';
import {
  badge,
  card,
  emptyState,
  facts,
  heading,
  inConsoleWords,
  lines,
  linkButton,
  table,
  when,
} from '../../view/widgets.js';
import type { Page, Reply, Visit } from '../../visit.js';
import { afterAction, CENSUS_PATIENCE_MS, collectionPath, numberField } from '../../visit.js';
import { valueCode } from '../values/standing.js';
import { saveButtons } from './collections.js';

const HEALTH: Record<SourceHealth['health'], [words: string, tone: Tone]> = {
  new: ['Not polled yet', 'neutral'],
  ok: ['Healthy', 'good'],
  failing: ['Failing', 'error'],
  held: ['Waits for approval', 'warning'],
  stale: ['Unchanged for long', 'warning'],
  removing: ['Being removed', 'neutral'],
};

const words = (...all: string[]): Choices => all.map((word) => [word, word || 'The default']);
const NAME: Control = {
  name: 'name',
  label: 'Name',
  hint: 'The alias of the collection that it fills.',
  required: true,
};
const MAIN_CONTROLS: readonly Control[] = [
  { name: 'url', label: 'URL', hint: '{secret} in it stands for the secret.' },
  {
    name: 'format',
    label: 'Format',
    choices: [
      ['', 'Choose one'],
      ['list', 'A plain list'],
      ['csv', 'CSV'],
      ['json', 'JSON'],
      ['misp', 'A MISP feed'],
      ['taxii', 'A TAXII server'],
    ],
  },
  { name: 'every', label: 'Time between polls', placeholder: '1h' },
  { name: 'severity', label: 'Severity of what has no score', choices: SEVERITY_CHOICES },
  { name: 'default-tlp', label: 'Marking of what has none', choices: [['', 'The default'], ...TLP_CHOICES] },
  { name: 'review', label: 'Held for review', choices: words('', 'off', 'flagged', 'all') },
];
const MORE_CONTROLS: readonly Control[] = [
  {
    name: 'mode',
    label: 'Mode',
    hint: 'A snapshot revokes what it drops. In a window, values expire by age.',
    choices: words('', 'snapshot', 'window'),
  },
  { name: 'organisation', label: 'Organisation', placeholder: 'Its name' },
  { name: 'max-confidence', kind: 'number', label: 'Highest confidence', placeholder: '100' },
  {
    name: 'secret-env',
    label: 'Variable with its secret',
    hint: "In the server's environment. Its name must begin with SOURCE_.",
  },
  { name: 'user', label: 'User name for the secret' },
  { name: 'header', label: 'Or header for the secret', placeholder: 'Such as Auth-Key' },
  { name: 'allow-http', kind: 'check', label: 'The secret may cross the network without TLS' },
  { name: 'collection', label: 'TAXII: title or id of the collection' },
  { name: 'backfill', label: 'TAXII and MISP: how far back to begin', placeholder: 'All' },
  { name: 'deliver-to', label: 'TAXII and MISP: enclave to deliver reports to' },
  { name: 'column', label: 'Files: columns', placeholder: 'FIELD=HEADER, with commas between' },
  { name: 'where', label: 'Files: only such rows', placeholder: 'HEADER=TEXT' },
  { name: 'scale', kind: 'number', label: 'Files: highest possible score' },
  { name: 'date-order', label: 'Files: order of dates', choices: words('', 'dmy', 'mdy') },
  {
    name: 'max-shrink',
    kind: 'number',
    label: 'Percent that it may shrink without approval',
    placeholder: '50',
  },
  { name: 'max-size', kind: 'number', label: 'Most MiB of a download', placeholder: '128' },
  { name: 'stale-after', label: 'Warn if unchanged for', placeholder: '14d' },
];
export const SOURCE_CONTROLS = [...MAIN_CONTROLS, ...MORE_CONTROLS];

const sourcePath = ({ name }: { name: string }): string => `/sources/${encodeURIComponent(name)}`;

async function indicatorsOf(visit: Visit, { id }: ShownSource): Promise<number | undefined> {
  const [counts, collection] = [
    await visit.census.read(CENSUS_PATIENCE_MS / 3),
    visit.collections.find((each) => each.id === id),
  ];
  return counts && collection && sizeOf(counts.get(collection.key), collection, 'red').indicator;
}

/** A source that no server is polling is not healthy, whatever its last poll said. */
function healthBadge({ now }: Visit, { health, dueAt, every }: ShownSource): Html {
  const isOverdue = health === 'ok' && now - (dueAt ?? now) > Math.max(every, 10 * MINUTE);
  return isOverdue ? badge('Overdue', 'warning') : badge(...HEALTH[health]);
}

function troubleOf({ failure, held }: ShownSource): Content {
  return failure ? defangProse(clip(failure.message, 400)) : held && describeShrinkage(held);
}

export async function sourcesPage(visit: Visit): Promise<Page> {
  const { href, now } = visit;
  const sources = await listSources(visit);
  const rows = await Promise.all(
    sources.map(async (source) => {
      const count = await indicatorsOf(visit, source);
      return [
        html`<a class="name" href="${href(sourcePath(source))}">${source.name}</a><div class="hint">${source.format}, every ${span(source.every)}</div>`,
        html`${healthBadge(visit, source)}<div class="hint wrap">${troubleOf(source)}</div>`,
        count === undefined ? '…' : number(count),
        when(source.succeededAt, now),
        when(source.changedAt, now),
      ];
    }),
  );
  const list =
    rows.length > 0
      ? table(['Source', 'Health', '#Indicators', '#Last read', '#Last change'], rows)
      : emptyState('No sources yet');
  const top = heading(
    'Sources',
    'Feeds and servers that the bridge polls, each into a collection of its own.',
    linkButton(href('/add-source'), 'Add a source', 'primary'),
  );
  return { title: 'Sources', section: '/sources', body: html`${top}<section class="card">${list}</section>` };
}

function sourceFields(visit: Visit, stored: Values): Html {
  const isOpen = MORE_CONTROLS.some(({ name }) => visit.field(name) !== '');
  return html`${baseline(visit, stored)}${controls(visit, MAIN_CONTROLS, stored)}
    <details${isOpen && html` open`}><summary>Secrets, columns and limits</summary><div class="stack more">${controls(visit, MORE_CONTROLS, stored)}
    <p class="hint">Certificates and files with secrets are named at the command line.</p></div></details>`;
}

function changesInForm(visit: Visit): Changes {
  return asChanges(changedIn(visit, SOURCE_CONTROLS));
}

function previewOf({ counts, values, notes }: SourceReading['preview']): Html {
  const tally = Object.entries(counts).map(([type, count]) => `${number(count)} ${type}`);
  return html`<p>Read <strong>${tally.join(', ') || 'nothing yet'}</strong>${values.length > 0 && ', such as:'}</p>
    <div>${lines(values.slice(0, 10).map(({ value }) => valueCode(value)))}</div>${notes.map((note) => html`<p class="hint">${defangProse(inConsoleWords(note))}</p>`)}`;
}

export async function newSourcePage(visit: Visit): Promise<Page> {
  requireFullRights(visit.operator, 'Managing sources');
  const presets: Choices = [['', 'None'], ...listPresets().map(({ name, about }) => [name, about] as const)];
  const preset: Control = {
    name: 'preset',
    label: 'A public feed',
    hint: 'It fills in whatever you leave empty below.',
    choices: presets,
  };
  const form = html`${controls(visit, [NAME, preset], {})}${sourceFields(visit, {})}${saveButtons(visit, 'Read it…', '/sources')}`;
  const body = html`${heading('Add a source', 'You see what it holds before anything is stored.')}${formCard(visit, '/add-source', form)}`;
  return { title: 'Add a source', section: '/sources', body };
}

export async function createSource(visit: Visit): Promise<Reply> {
  const { field } = visit;
  const changes = { ...changesInForm(visit), ...(field('preset') && { preset: field('preset') }) };
  if (!isConfirmed(visit)) {
    const { preview, terms } = await previewSource(visit, changes);
    const effect = html`${previewOf(preview)}${terms && html`<p>Its terms: ${terms}</p>`}<p>Views that draw on all collections take its values too.</p>`;
    return question(visit, {
      title: `Add ${field('name')}?`,
      section: '/sources',
      path: '/add-source',
      effect,
      button: 'Add the source',
      cancel: '/sources',
    });
  }
  const { source } = await addSource(visit, field('name'), changes);
  return afterAction(visit, sourcePath(source), 'The source is added.');
}

async function sourceIn(visit: Visit): Promise<ShownSource> {
  const source = (await listSources(visit)).find(({ name }) => name === visit.field('source'));
  if (!source) throw new UserError('There is no such source.', 'not-found');
  return source;
}

export async function sourcePage(visit: Visit): Promise<Page> {
  const { href, now } = visit;
  const source = await sourceIn(visit);
  const { name, held, notes, failure } = source;
  const path = sourcePath(source);
  const count = await indicatorsOf(visit, source);
  const state = facts([
    ['Health', html`${healthBadge(visit, source)} ${failure && html`since ${when(failure.since, now)}`}`],
    ['Why', troubleOf(source)],
    [
      'Indicators',
      count !== undefined && html`<a href="${href(collectionPath({ alias: name }))}">${number(count)}</a>`,
    ],
    ['Last read', when(source.succeededAt, now)],
    ['Last change', when(source.changedAt, now)],
    ['Next poll', when(source.dueAt, now)],
    ['Notes', lines(notes.map((note) => defangProse(inConsoleWords(note))))],
  ]);
  const approval =
    held &&
    html`${hidden('listed', held.listed)}<p>Revocation is final. Check that the source is whole.</p><button class="danger">Revoke ${counted(held.gone, 'object')}</button>`;
  const actions = html`${postForm(visit, `${path}/poll`, html`<button>Poll now</button>`)}${postForm(visit, `${path}/remove`, html`<button class="danger">Remove…</button>`)}`;
  const form = postForm(
    visit,
    path,
    html`${sourceFields(visit, source.settings)}${saveButtons(visit, 'Save…', '/sources')}`,
    'stack padded',
  );
  const body = html`${heading(name, html`<a href="${href('/sources')}">All sources</a>`, actions)}<div class="split start">
    ${card('State', html`${state}${approval && html`<div class="padded">${folded('Approve', postForm(visit, `${path}/approve`, approval, 'stack'))}</div>`}`)}${card('Change', form)}</div>`;
  return { title: name, section: '/sources', body };
}

export async function saveSourceForm(visit: Visit): Promise<Reply> {
  const source = await sourceIn(visit);
  const [path, changes] = [sourcePath(source), changesInForm(visit)];
  if (Object.keys(changes).length === 0) return afterAction(visit, path, 'Nothing was changed.');
  if (
    !isConfirmed(visit) &&
    Object.keys(changes).some((key) => [...SETTLED_BY, 'mode', 'default-tlp'].includes(key))
  ) {
    const { preview } = await setSource(visit, source.name, changes, { dryRun: true });
    const count = await indicatorsOf(visit, source);
    const effect = html`${preview && previewOf(preview)}<p>This applies to ${count === undefined ? 'all' : `the ${counted(count, 'indicator')}`} that it gives now. A snapshot revokes those that it no longer lists.</p>`;
    return question(visit, {
      title: `Change ${source.name}?`,
      section: '/sources',
      path,
      effect,
      button: 'Save the change',
      cancel: path,
    });
  }
  await setSource(visit, source.name, changes);
  return afterAction(visit, path, 'The source is saved.');
}

/** A poll that did not go through is no good news, and the page's state says why. */
function afterPoll(
  visit: Visit,
  path: string,
  { outcome }: Awaited<ReturnType<typeof pollSourceNow>>,
  notice: string,
): Reply {
  return outcome === 'done' ? afterAction(visit, path, notice) : { redirect: visit.href(path) };
}

export async function pollSourceForm(visit: Visit): Promise<Reply> {
  const source = await sourceIn(visit);
  return afterPoll(visit, sourcePath(source), await pollSourceNow(visit, source.name), 'It was polled.');
}

export async function approveSourceForm(visit: Visit): Promise<Reply> {
  const [source, listed] = [await sourceIn(visit), numberField(visit, 'listed')];
  if (listed === undefined) throw new UserError('Look at what it would revoke first.', 'invalid');
  return afterPoll(
    visit,
    sourcePath(source),
    await approveShrinkage(visit, source.name, { listed }),
    'What it dropped is revoked.',
  );
}

export async function removeSourceForm(visit: Visit): Promise<Reply> {
  const source = await sourceIn(visit);
  const path = sourcePath(source);
  if (isConfirmed(visit))
    return afterPoll(
      visit,
      '/sources',
      await removeSource(visit, source.name),
      `The source ${source.name} is removed.`,
    );
  const count = await indicatorsOf(visit, source);
  const effect = html`<p>This revokes all that it gave${count !== undefined && html`: <strong>${counted(count, 'indicator')}</strong>`}. Its collection stays, so that pollers learn of that.</p>`;
  return question(visit, {
    title: `Remove ${source.name}?`,
    section: '/sources',
    path: `${path}/remove`,
    effect,
    button: 'Remove the source',
    cancel: path,
  });
}
