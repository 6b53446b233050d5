import { MINUTE, parseDuration } from '../../../clock/duration.js';
import { UserError } from '../../../errors/user-error.js';
import { span } from '../../../formats/words.js';
import { rotateSecret, rotateToken, secretStamp, viewOf } from '../../../operations/accounts.js';
import { secretMatches } from '../../../secrets/secret.js';
import type { Account } from '../../../store/accounts/accounts.js';
import type { Choices } from '../../view/forms.js';
import { folded, hidden, options, postForm } from '../../view/forms.js';
import type { Content, Html } from '../../view/html.js';
import { html } from '../../view/html.js';
import { copyButton } from '../../view/widgets.js';
import type { Page, Reply, Visit } from '../../visit.js';
import { afterAction, isFromBrowser } from '../../visit.js';

// Secrets and list tokens, on an account's own page and on an operator's page of it.

const SHOWN_FOR = 15 * MINUTE;
const OVERLAPS: Choices = [
  ['1d', 'for a day'],
  ['1h', 'for an hour'],
  ['7d', 'for a week'],
  ['0', 'no longer: it has leaked'],
];

export interface Issued {
  readonly secret?: string;
  readonly token?: string;
}

/** A browser is sent to the account's page, which can show it again after Back or a reload. */
export async function showIssued(
  visit: Visit,
  path: string,
  issued: string,
  page: (issued: string) => Promise<Page>,
): Promise<Reply> {
  if (!isFromBrowser(visit)) return page(issued);
  return { redirect: visit.href(path, { issued: await visit.receipts.keep(issued, SHOWN_FOR) }) };
}

/** What this browser was just issued, unless it has been replaced since. */
export async function issuedFor(visit: Visit, account: Account, given?: string): Promise<Issued> {
  const text = given ?? (await visit.receipts.recall(visit.field('issued')));
  if (typeof text !== 'string') return {};
  const isCurrent = (all: Account['secrets']): boolean =>
    all.some(({ hash, endsAt }) => endsAt === null && secretMatches(text, hash));
  return isCurrent(account.secrets) ? { secret: text } : isCurrent(account.tokens) ? { token: text } : {};
}

export function issuedCard({ name }: Account, { secret, token }: Issued): Content {
  const kind = secret ? 'secret' : 'list token';
  return (
    (secret ?? token) &&
    html`<section class="card answer good"><div><h2>The ${kind} of ${name}</h2>
      <p><code id="secret" class="value">${secret ?? token}</code></p>
      <p class="muted">Copy it now. Only this page in this browser can show it, for ${span(SHOWN_FOR)} from when it was issued.</p></div>
      ${copyButton('secret', `Copy the ${kind}`)}</section>`
  );
}

export function credentialForms(visit: Visit, account: Account, path: string): Content {
  const { hasListToken } = viewOf(account, visit.now);
  const overlap = (kind: string): Html =>
    html`<label>The old ${kind} works <select name="overlap">${options(OVERLAPS, '1d')}</select></label><p class="hint">After that, whatever still uses it is refused.</p>`;
  const secret = html`${hidden('replaces', secretStamp(account))}${overlap('secret')}<button class="danger">Issue a new secret</button>`;
  const token = html`${overlap('token')}<div class="row"><button class="danger">Issue a new token</button><button name="revoke" value="yes">End it, and issue none</button></div>`;
  return [
    folded('Rotate the secret', postForm(visit, `${path}/rotate`, secret, 'stack')),
    hasListToken
      ? folded('Rotate the list token', postForm(visit, `${path}/token`, token, 'stack'))
      : postForm(visit, `${path}/token`, html`${hidden('overlap', '1d')}<button>Issue a list token</button>`),
  ];
}

function overlapOf({ field }: Visit): number {
  const overlap = OVERLAPS.some(([value]) => value === field('overlap'))
    ? parseDuration(field('overlap'))
    : undefined;
  if (overlap === undefined) throw new UserError('Choose how long the old one works.', 'invalid');
  return overlap;
}

/** Where an account's page is, and how to draw it. */
export interface AccountPlace {
  readonly name: string;
  readonly path: string;
  page(issued: string): Promise<Page>;
}

export async function issueSecret(visit: Visit, { name, path, page }: AccountPlace): Promise<Reply> {
  const isOwn = name.toLowerCase() === visit.caller.name.toLowerCase();
  // Otherwise a secret on its way out could make itself a lasting one.
  if (isOwn && visit.session.isByOldSecret)
    throw new UserError(
      'You signed in with a secret that has been replaced. Sign in with the new one.',
      'forbidden',
    );
  const { secret } = await rotateSecret(visit, name, overlapOf(visit), visit.field('replaces'));
  if (isOwn) await visit.session.renew(secret);
  return showIssued(visit, path, secret, page);
}

export async function issueToken(visit: Visit, { name, path, page }: AccountPlace): Promise<Reply> {
  const { token } = await rotateToken(visit, name, {
    overlapMs: overlapOf(visit),
    revoke: visit.field('revoke') !== '',
  });
  return token
    ? showIssued(visit, path, token, page)
    : afterAction(visit, path, 'No new token is issued, and the old one ends as you chose.');
}
