import pLimit from 'p-limit';
import { rightsIn } from '../../../access/caller.js';
import { UserError } from '../../../errors/user-error.js';
import { clip, counted, tlpName } from '../../../formats/words.js';
import type { ReportDetail, ReportName } from '../../../operations/reports/browse.js';
import { showReport } from '../../../operations/reports/browse.js';
import type { Filing } from '../../../operations/reports/file.js';
import { addReport, editReport, removeReport } from '../../../operations/reports/file.js';
import type { Found } from '../../../operations/search/found.js';
import { findVisible } from '../../../operations/search/found.js';
import { parseTlp, tlpRank } from '../../../stix/tlp.js';
import type { Collection } from '../../../store/collections.js';
import { firstOf, LARGEST_FILE } from '../../form-body.js';
import type { Choices, Control, Values } from '../../view/forms.js';
import {
  baseline,
  changedIn,
  controls,
  FILE_INPUT,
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
import { heading, linkButton } from '../../view/widgets.js';
import type { Page, Reply, Visit } from '../../visit.js';
import {
  afterAction,
  collectionPath,
  fileField,
  objectPath,
  readableCollection,
  writableCollections,
} from '../../visit.js';
import type { Choosing } from './choosing.js';
import { choose, choosingCard } from './choosing.js';

/** Reading a long text takes the thread that answers polls. */
const oneAtATime = pLimit(1);
const SEVERITY_TAG = /^severity-(\w+)$/;

const OUTCOMES: Record<Filing['outcome'], string> = {
  stored: 'The report is saved.',
  waiting: 'The report is saved, and is on its way to the service.',
  held: 'The report is sent. Some or all of it waits for a reviewer.',
  unchanged: 'It was so already, and nothing was changed.',
  'dry-run': 'Nothing was changed.',
};

function gradingControls({ caller }: Visit, isNew: boolean): Control[] {
  const markings = TLP_CHOICES.slice(0, tlpRank(caller.maxTlp) + 1);
  return [
    { name: 'tlp', label: 'Marking', choices: isNew ? [['', "The collection's"], ...markings] : markings },
    { name: 'severity', label: 'Severity', choices: SEVERITY_CHOICES },
    { name: 'tags', label: 'Tags', placeholder: 'With commas between' },
  ];
}

function tagsIn(text: string): string[] {
  return text
    .split(',')
    .map((tag) => tag.trim())
    .filter(Boolean);
}

/** A browser sends each line end as two characters. */
function textOf({ fields }: Visit): string {
  return firstOf(fields, 'text').replaceAll('\r\n', '\n');
}

function textControl(text: string, hint: string): Html {
  // A browser drops the first line end in the element.
  return html`<label>Text <textarea name="text" rows="12" placeholder="${hint}">${'\n'}${text}</textarea></label>`;
}

function reportForm(
  visit: Visit,
  path: string,
  fields: Content,
  choosing: Choosing | undefined,
  buttons: Content,
): Html {
  const form = html`<section class="card padded stack">${fields}</section>${choosing && choosingCard(choosing)}<div class="row">${buttons}</div>`;
  return postForm(visit, path, form, 'stack report');
}

export async function newReportPage(visit: Visit, choosing?: Choosing): Promise<Page> {
  const homes: Choices = writableCollections(visit).map(({ alias, title, settings }) => [
    alias,
    `${title} (${tlpName(settings.defaultTlp)})`,
  ]);
  if (homes.length === 0)
    throw new UserError('Writing a report takes a grant to read and write a collection.', 'forbidden');
  const file = textOf(visit).trim() ? undefined : fileField(visit);
  const title: Control = {
    name: 'title',
    label: 'Title',
    required: choosing?.found.title === '',
    placeholder: choosing ? choosing.chosen.title : "Left empty, a mail's subject or a file's name",
  };
  const fields = html`${controls(visit, [title], {})}
    ${
      file
        ? html`${hidden('file', visit.field('file'))}${hidden('file-name', file.name)}<p>Read from <strong><bdi>${file.name}</bdi></strong>.</p>`
        : textControl(textOf(visit), 'Write or paste it. Values may be defanged.')
    }
    <label>${file ? 'Or another file' : 'Or drop a file'} ${FILE_INPUT}<span class="hint">Text, Markdown, HTML, a PDF or an .eml, of up to ${LARGEST_FILE / 2 ** 20} MiB.</span></label>
    <div class="row fill">${controls(visit, [{ name: 'collection', label: 'Collection', choices: homes }, ...gradingControls(visit, true)], {})}</div>`;
  const buttons = choosing
    ? html`<button name="step" value="read">Read it again</button><button class="primary" name="step" value="file">File the report</button>`
    : html`<button class="primary">Find the values</button>`;
  const body = html`${heading('Write a report', 'You see its values before anything is shared.')}${reportForm(visit, '/add-report', fields, choosing, buttons)}`;
  return { title: 'Write a report', section: '/add-report', body };
}

export async function fileReport(visit: Visit): Promise<Reply> {
  const { field } = visit;
  const [file, text] = [fileField(visit), textOf(visit)];
  if (file && text.trim()) throw new UserError('Give a text or a file, and not both.', 'invalid');
  if (!file && !text.trim()) throw new UserError('Give a text or a file.', 'invalid');
  if (field('tlp') && !parseTlp(field('tlp'))) throw new UserError('Choose a marking.', 'invalid');
  const collection = readableCollection(visit);
  const content = file?.bytes ?? text;
  const given = {
    ...{ collection: collection.id, content, title: field('title') || undefined, fallbackTitle: file?.name },
    ...{ tlp: parseTlp(field('tlp')), severity: field('severity') || undefined, tags: tagsIn(field('tags')) },
  };
  return oneAtATime(async () => {
    const choosing = await choose(visit, [content], (choices) =>
      addReport(visit, { ...given, ...choices, dryRun: true }),
    );
    if (field('step') !== 'file' || !choosing.isAsTicked || !choosing.chosen.title)
      return newReportPage(visit, choosing);
    return afterFiling(visit, collection, await addReport(visit, { ...given, ...choosing.choices }));
  });
}

async function afterFiling(visit: Visit, collection: Collection, { id, outcome }: Filing): Promise<Reply> {
  const [served] = await findVisible(visit, collection, [id]);
  return afterAction(visit, served ? objectPath(collection, id) : '/account', OUTCOMES[outcome]);
}

export function mayEdit({ caller }: Visit, { collection, version }: Found): boolean {
  const { write, manage } = rightsIn(caller, collection);
  return (
    version.type === 'report' &&
    version.newest &&
    !version.revoked &&
    (manage || (write && version.owner === caller.id))
  );
}

async function openReport(
  visit: Visit,
): Promise<{ collection: Collection; name: ReportName; report: ReportDetail; path: string }> {
  const collection = readableCollection(visit);
  const name = { id: visit.field('object'), collection: collection.id };
  // Refuses whoever may not change it.
  await editReport(visit, { ...name, dryRun: true });
  const report = await showReport(visit, name);
  return { collection, name, report, path: objectPath(collection, report.id) };
}

function storedValues({ title, tlp, tags }: ReportDetail): Values {
  const severity = tags.map((tag) => SEVERITY_TAG.exec(tag)?.[1]).find(Boolean) ?? '';
  return { title, tlp, severity, tags: tags.filter((tag) => !SEVERITY_TAG.test(tag)).join(', ') };
}

const TITLE: Control = { name: 'title', label: 'Title', required: true };

export async function editReportPage(visit: Visit, choosing?: Choosing): Promise<Page> {
  const { collection, report, path } = await openReport(visit);
  const stored = storedValues(report);
  visit.audit('console-read', collection, { page: 'edit', objectIds: [report.id] });
  const fields = html`${baseline(visit, stored)}${hidden('version', report.modified)}${controls(visit, [TITLE], stored)}
    ${textControl(visit.fields.has('text') ? textOf(visit) : report.text, '')}<div class="row fill">${controls(visit, gradingControls(visit, false), stored)}</div>`;
  const isFiled = report.origin === 'filed';
  const buttons = html`${isFiled && html`<button name="step" value="read"${!choosing && html` class="primary"`}>${choosing ? 'Read it again' : 'Check the values'}</button>`}
    ${(choosing || !isFiled) && html`<button class="primary" name="step" value="file">Save</button>`}${linkButton(visit.href(path), 'Cancel')}`;
  const about = {
    filed: 'Its indicators follow.',
    pushed: 'It was pushed as STIX, so only the report itself changes.',
    service: 'It is changed in the service, and comes back from there.',
  };
  const remove = postForm(visit, `${path}/remove`, html`<button class="danger">Remove…</button>`);
  const body = html`${heading('Edit a report', about[report.origin], remove)}${reportForm(visit, `${path}/edit`, fields, choosing, buttons)}`;
  return { title: 'Edit a report', section: collectionPath(collection), body };
}

export async function saveReport(visit: Visit): Promise<Reply> {
  const { collection, name, report } = await openReport(visit);
  if (visit.field('version') !== report.modified)
    throw new UserError(
      'Someone has changed the report since you opened it. Your text is below, and sending it again replaces theirs.',
      'conflict',
    );
  const changed: Partial<Values> = changedIn(visit, [TITLE, ...gradingControls(visit, false)]);
  const text = textOf(visit);
  const isRewritten = visit.fields.has('text') && text !== report.text.replace(/\r\n?/g, '\n');
  const tags = changed.tags === undefined ? undefined : tagsIn(changed.tags.toLowerCase());
  const given = {
    ...name,
    ...{
      title: changed.title,
      tlp: parseTlp(changed.tlp ?? ''),
      severity: changed.severity === '' ? 'none' : changed.severity,
    },
    tags: tags?.filter((tag) => !report.tags.some((own) => own.toLowerCase() === tag)),
    untag: tags && report.tags.filter((tag) => !SEVERITY_TAG.test(tag) && !tags.includes(tag.toLowerCase())),
  };
  const content = isRewritten ? text : report.text;
  return oneAtATime(async () => {
    if (report.origin !== 'filed')
      return afterFiling(
        visit,
        collection,
        await editReport(visit, { ...given, ...(isRewritten && { content }) }),
      );
    const choosing = await choose(visit, [content], (choices) =>
      editReport(visit, { ...given, ...choices, content, dryRun: true }),
    );
    // What it revokes has to have been shown.
    const isShown = visit.field('revokes') === String(choosing.chosen.revoked.length);
    if (visit.field('step') !== 'file' || !choosing.isAsTicked || !isShown)
      return editReportPage(visit, choosing);
    return afterFiling(
      visit,
      collection,
      await editReport(visit, { ...given, ...choosing.choices, content }),
    );
  });
}

export async function removeReportForm(visit: Visit): Promise<Reply> {
  const { collection, name, report, path } = await openReport(visit);
  if (!isConfirmed(visit)) {
    const takes = {
      filed: `It is revoked for good, with its ${counted(report.values.length, 'value')}. One that another also gave stays.`,
      pushed: `It is revoked for good. The ${counted(report.values.length, 'value')} that it lists stay.`,
      service: `It is deleted in the service. Those of its ${counted(report.values.length, 'value')} that no other report holds are revoked.`,
    };
    const effect = html`<p><strong><bdi>${defangProse(clip(report.title, 200))}</bdi></strong></p><p>${takes[report.origin]}</p>`;
    return question(visit, {
      title: 'Remove this report?',
      section: collectionPath(collection),
      path: `${path}/remove`,
      effect,
      button: 'Remove the report',
      cancel: path,
    });
  }
  const { revoked, outcome } = await removeReport(visit, name);
  return afterAction(
    visit,
    collectionPath(collection),
    outcome === 'held'
      ? 'The removal waits for a reviewer.'
      : `The report is removed, with ${counted(revoked.length, 'value')}.`,
  );
}
