import type { Request } from 'express';
import { hasRole } from '../../access/clearance.js';
import { UserError } from '../../errors/user-error.js';
import { storable } from '../../store/batch.js';
import type { Fields } from '../form-body.js';
import type { Onward } from '../receipts.js';
import { carried, postForm } from '../view/forms.js';
import { html, keptMarkup } from '../view/html.js';
import { heading } from '../view/widgets.js';
import type { Page, Reply, Route, Visit } from '../visit.js';
import { withFields } from '../visit.js';

type Sent = [name: string, values: readonly string[]][];

type Kept =
  /** The next step of a form. */
  | { page: Omit<Page, 'body'>; markup: string; clearance: string }
  /** Its page is drawn anew each time, so that all but the typed text is up to date. */
  | { refused: { route: string; fields: Sent; error: string; status: number } }
  /** It came after its session had ended. */
  | { unsent: { path: string; fields: Sent } };

function clearanceOf({ caller: { grants, maxTlp, operator } }: Visit): string {
  return JSON.stringify([grants, maxTlp, operator]);
}

export async function onwardOf(visit: Visit, { route, params }: Request, reply: Reply): Promise<Onward> {
  if ('redirect' in reply) return { location: reply.redirect, notice: reply.notice, isDone: true };
  if (!('body' in reply)) throw new Error('A form is answered with a page or a redirect');
  const { body, ...page } = reply;
  const fields: Sent = [
    ...visit.fields,
    ...Object.entries(params).map(([name, value]): Sent[number] => [name, [storable(String(value))]]),
  ];
  const kept: Kept = page.error
    ? { refused: { route: route.path, fields, error: page.error, status: page.status ?? 400 } }
    : { page, markup: body.text, clearance: clearanceOf(visit) };
  return { location: visit.href(`/result/${await visit.receipts.keep(kept)}`), isDone: false };
}

export async function resultPage(visit: Visit, actions: Readonly<Record<string, Route>>): Promise<Page> {
  const kept = Object(await visit.receipts.recall(visit.field('result'))) as Kept;
  if ('unsent' in kept) return unsentPage(visit, kept.unsent.path, new Map(kept.unsent.fields));
  if ('refused' in kept) {
    const { route, fields, ...refusal } = kept.refused;
    const action = actions[route];
    if (action?.form && hasRole(visit.caller, action.role))
      return { ...(await action.form(withFields(visit, new Map(fields)))), ...refusal };
  }
  // It may show what the account has since lost the right to.
  if ('page' in kept && kept.clearance === clearanceOf(visit))
    return { ...kept.page, body: keptMarkup(kept.markup) };
  throw new UserError('This answered a form, and is no longer kept. Go back to the form.', 'not-found');
}

function unsentPage(visit: Visit, path: string, fields: Fields): Page {
  const content = html`${carried(fields)}<p>Your session had ended when you sent it, so it was not acted on then. All that you typed is kept.</p>
    <div class="row"><button class="primary" autofocus>Send it now</button><a class="button" href="${visit.href('/')}">Drop it</a></div>`;
  const body = html`${heading('Send your form?', html`To <code>${path}</code>`)}<section class="card padded narrow">${postForm(visit, path, content, 'stack')}</section>`;
  return { title: 'Send your form?', section: '', body };
}
