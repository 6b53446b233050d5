import { UserError } from '../../errors/user-error.js';
import type { Fields } from '../form-body.js';
import type { Onward } from '../receipts.js';
import { carried, postForm } from '../view/forms.js';
import { html, keptMarkup } from '../view/html.js';
import { heading } from '../view/widgets.js';
import type { Page, Reply, Visit } from '../visit.js';

/** A page that answered a form, or a form that came after its session had ended. */
type Kept =
  | { page: Omit<Page, 'body'>; markup: string; clearance: string }
  | { unsent: { path: string; fields: [string, string[]][] } };

function clearanceOf({ caller: { grants, maxTlp, operator } }: Visit): string {
  return JSON.stringify([grants, maxTlp, operator]);
}

export async function onwardOf(visit: Visit, reply: Reply): Promise<Onward> {
  if ('redirect' in reply) return { location: reply.redirect, notice: reply.notice, isDone: true };
  if (!('body' in reply)) throw new Error('A form is answered with a page or a redirect');
  const { body, ...page } = reply;
  const id = await visit.receipts.keep({
    page,
    markup: body.text,
    clearance: clearanceOf(visit),
  } satisfies Kept);
  return { location: visit.href(`/result/${id}`), isDone: false };
}

export async function resultPage(visit: Visit): Promise<Page> {
  const kept = (await visit.receipts.recall(visit.field('result'))) as Kept | undefined;
  if (kept && typeof kept === 'object' && 'unsent' in kept)
    return unsentPage(visit, kept.unsent.path, new Map(kept.unsent.fields));
  // It may show what the account has since lost the right to.
  if (!kept || typeof kept !== 'object' || kept.clearance !== clearanceOf(visit))
    throw new UserError('This answered a form, and is no longer kept. Go back to the form.', 'not-found');
  return { ...kept.page, body: keptMarkup(kept.markup) };
}

function unsentPage(visit: Visit, path: string, fields: Fields): Page {
  const content = html`${carried(fields)}<p>Your session had ended when you sent it, so it was not acted on then. All that you typed is kept.</p>
    <div class="row"><button class="primary" autofocus>Send it now</button><a class="button" href="${visit.href('/')}">Drop it</a></div>`;
  const body = html`${heading('Send your form?', html`To <code>${path}</code>`)}<section class="card padded narrow">${postForm(visit, path, content, 'stack')}</section>`;
  return { title: 'Send your form?', section: '', body };
}
