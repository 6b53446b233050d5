import { parseGrants } from '../../access/account-input.js';
import { encloses, lowerCeiling } from '../../access/clearance.js';
import { HTTP_STATUS, UserError } from '../../errors/user-error.js';
import { tlpName } from '../../formats/words.js';
import { addAccount, requireAccount } from '../../operations/accounts.js';
import { parseTlp, TLP_LEVELS, tlpRank } from '../../stix/tlp.js';
import type { Collection } from '../../store/collections.js';
import { type Content, html } from '../view/html.js';
import { heading, options, postForm, tlpBadge } from '../view/widgets.js';
import type { Page, Reply, Visit } from '../visit.js';
import { accountPage } from './partner.js';

const RIGHTS = [
  ['read', 'Read'],
  ['write', 'Write'],
  ['read,write', 'Read and write'],
  ['read,write,manage', 'Read, write and manage'],
] as const;

function targetsOf({ collections }: Visit): (Pick<Collection, 'id' | 'title'> & Partial<Collection>)[] {
  return [
    { id: '*', title: 'All collections, also future ones' },
    ...collections.filter(({ exposed }) => exposed),
  ];
}

export async function newPartnerPage(visit: Visit): Promise<Page> {
  return formPage(visit);
}

function formPage(visit: Visit, error?: { status: number; message: string }): Page {
  const { caller, collections, field, href } = visit;
  const levels = TLP_LEVELS.filter((level) => tlpRank(level) <= tlpRank(caller.maxTlp));
  const grants = targetsOf(visit).map(({ id, title, settings }): Content => {
    const offered = RIGHTS.filter(([rights]) =>
      encloses(caller, { ...caller, grants: parseGrants([`${id}:${rights}`]) }, collections),
    );
    const choices = options([['', 'No grant'], ...offered], field(`grant:${id}`));
    return (
      offered.length > 0 &&
      html`<label class="line"><span><bdi>${title}</bdi> ${settings && tlpBadge(settings.defaultTlp)}</span><select name="grant:${id}">${choices}</select></label>`
    );
  });
  const ceilings = options(
    levels.map((level) => [level, tlpName(level)]),
    field('ceiling') || lowerCeiling('amber', caller.maxTlp),
  );
  const fields = html`${error && html`<p class="banner error" role="alert">${error.message}</p>`}
    <label>Name <input name="name" value="${field('name')}" required autofocus autocomplete="off" maxlength="128" placeholder="Such as siem"></label>
    <label>TLP ceiling <select name="ceiling">${ceilings}</select>
      <span class="hint">It is never served anything stricter. Unmarked objects count as the marking beside their collection.</span></label>
    <fieldset><legend>Grants</legend>${grants}</fieldset>
    <label class="check"><input type="checkbox" name="live-only" value="yes"${field('live-only') && html` checked`}> Live only: is served no revoked or expired indicators, as Cortex XSOAR needs</label>
    <label class="check"><input type="checkbox" name="operator" value="yes"${field('operator') && html` checked`}> Operator: may sign in to this console</label>
    <div class="row"><button class="primary">Add the partner</button><a class="button" href="${href('/partners')}">Cancel</a></div>`;
  const body = html`${heading('Add a partner', 'Its secret is shown once, on the next page.')}
    <section class="card padded narrow">${postForm(visit, '/add-partner', fields, 'stack')}</section>`;
  return { title: 'Add a partner', section: '/partners', body, status: error?.status ?? 200 };
}

export async function addPartner(visit: Visit): Promise<Reply> {
  const { db, field } = visit;
  const maxTlp = parseTlp(field('ceiling'));
  const operator = field('operator') !== '';
  const grants = targetsOf(visit).flatMap(({ id }) =>
    field(`grant:${id}`) ? `${id}:${field(`grant:${id}`)}` : [],
  );
  if (!maxTlp) return formPage(visit, { status: 400, message: 'Choose a TLP ceiling.' });
  if (grants.length === 0 && !operator)
    return formPage(visit, { status: 400, message: 'Choose at least one grant.' });
  try {
    const wanted = { name: field('name'), grants, maxTlp, operator, liveOnly: field('live-only') !== '' };
    const { name, secret } = await addAccount(visit, wanted);
    return await accountPage(visit, await requireAccount(db, name), secret);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return formPage(visit, { status: HTTP_STATUS[error.kind], message: error.message });
  }
}
