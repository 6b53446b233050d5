import { callerOf, rightsIn } from '../../access/caller.js';
import { encloses, lowerCeiling, mayRead } from '../../access/clearance.js';
import { parseDuration } from '../../clock/duration.js';
import { UserError } from '../../errors/user-error.js';
import { clip, number } from '../../formats/words.js';
import {
  BEYOND_OWN,
  changeAccount,
  requireAccount,
  rotateSecret,
  secretStamp,
  viewOf,
} from '../../operations/accounts.js';
import { describeFilters } from '../../operations/explain/receipt.js';
import { lagOf } from '../../operations/status/lag.js';
import type { Account } from '../../store/accounts/accounts.js';
import { listPollPositions } from '../../store/audit/positions.js';
import { type Content, type Html, html } from '../view/html.js';
import { afterAction } from '../view/layout.js';
import {
  card,
  confirmed,
  copyButton,
  emptyState,
  facts,
  heading,
  hidden,
  options,
  postForm,
  table,
  tlpBadge,
  when,
} from '../view/widgets.js';
import type { Page, Reply, Visit } from '../visit.js';
import { connectionSheet } from './connection-sheet.js';
import { accountBadges, grantChips, LAG_SEARCH_MS, lagBadge, partnerPath } from './partners.js';

const MOST_COUNTED = 1000;
const OVERLAPS = [
  ['1d', 'for a day'],
  ['1h', 'for an hour'],
  ['7d', 'for a week'],
  ['0', 'no longer: it has leaked'],
] as const;

export async function partnerPage(visit: Visit): Promise<Page> {
  return accountPage(visit, await requireAccount(visit.db, visit.field('account')));
}

/** With `secret` just after it was issued, which is the only time that it is known. */
export async function accountPage(visit: Visit, account: Account, secret?: string): Promise<Page> {
  const { now, caller } = visit;
  const { oldSecretEndsAt, expiresAt, rateLimit, allowlist, certificates } = viewOf(account, now);
  const issued = html`<section class="card answer good"><div><h2>The secret of ${account.name}</h2>
      <p><code id="secret" class="value">${secret}</code></p>
      <p class="muted">Copy it now: it is not shown again.${account.id === caller.id && ' Your session has ended, so sign in with it.'}</p></div>
    ${copyButton('secret', 'Copy the secret')}</section>`;
  const details = facts([
    ['Grants', grantChips(visit, account)],
    ['Ceiling', tlpBadge(account.maxTlp)],
    ['Indicators', account.liveOnly && 'Live only: revoked and expired ones are left out'],
    ['Created', when(account.createdAt, now)],
    ['Expires', expiresAt],
    ['Old secret', oldSecretEndsAt && `works until ${oldSecretEndsAt}`],
    [
      'Rate limit',
      rateLimit !== null && (rateLimit === 0 ? 'None' : `${number(rateLimit)} requests a minute`),
    ],
    ['Addresses', allowlist.join(', ')],
    ['Certificates', certificates.join(', ')],
  ]);
  const body = html`${heading(account.name, html`<a href="${visit.href('/partners')}">All partners</a> ${accountBadges(account, now)}`)}
    ${secret && issued}
    <div class="split">${card('Account', details)}${card('Manage', html`<div class="padded stack">${controls(visit, account)}</div>`)}</div>
    ${await pollsCard(visit, account)}
    ${connectionSheet(visit, account, secret)}`;
  return { title: account.name, section: '/partners', body };
}

function controls(visit: Visit, account: Account): Content {
  if (!encloses(visit.caller, account, visit.collections)) return html`<p class="muted">${BEYOND_OWN}</p>`;
  const path = partnerPath(account);
  const rotate = html`${hidden('replaces', secretStamp(account))}
    <label>The old secret works <select name="overlap">${options(OVERLAPS, '1d')}</select></label>
    <button class="danger">Issue a new secret</button>`;
  const disable = html`<p>Its polls and pushes are refused until it is enabled again.</p><button class="danger">Disable the account</button>`;
  return [
    confirmed('Rotate the secret', postForm(visit, `${path}/rotate`, rotate, 'stack')),
    account.disabled
      ? postForm(visit, `${path}/enable`, html`<button>Enable the account</button>`)
      : account.id !== visit.caller.id &&
        confirmed('Disable', postForm(visit, `${path}/disable`, disable, 'stack')),
    html`<p class="hint">Change its grants and limits with <code class="nowrap">enclave-bridge account</code>.</p>`,
  ];
}

async function pollsCard(visit: Visit, account: Account): Promise<Html> {
  const { db, now, caller } = visit;
  const polls = (await listPollPositions(db)).filter(({ accountId }) => accountId === account.id);
  const bounds = { limit: MOST_COUNTED, deadline: performance.now() + LAG_SEARCH_MS };
  const ceiling = lowerCeiling(account.maxTlp, caller.maxTlp);
  const rows: Content[][] = [];
  for (const collection of visit.collections.filter((each) => rightsIn(callerOf(account), each).read)) {
    const poll = polls.find(({ collectionId }) => collectionId === collection.id);
    const lag =
      poll && (await lagOf(visit, { poll, collection, ceiling, liveOnly: account.liveOnly }, bounds));
    const mayShowFilters = ceiling === account.maxTlp && mayRead(caller, collection);
    rows.push([
      html`<bdi>${collection.title}</bdi>`,
      lag ? lagBadge(lag, now) : html`<span class="muted">Not polled</span>`,
      poll?.filters && mayShowFilters && html`<code>${clip(describeFilters(poll.filters), 200)}</code>`,
      typeof lag === 'object' ? `${lag.more ? 'over ' : ''}${number(lag.count)}` : lag === 'none' && '0',
      when(poll?.polledAt, now),
    ]);
  }
  if (rows.length === 0) return card('Polls', emptyState('It may read no collection'));
  return card('Polls', table(['Collection', 'Progress', 'Filters', '#Yet to fetch', '#Last poll'], rows));
}

export async function rotatePartner(visit: Visit): Promise<Reply> {
  const { db, field } = visit;
  const overlap = OVERLAPS.some(([value]) => value === field('overlap'))
    ? parseDuration(field('overlap'))
    : undefined;
  if (overlap === undefined) throw new UserError('Choose how long the old secret works.', 'invalid');
  const { name, secret } = await rotateSecret(visit, field('account'), overlap, field('replaces'));
  return accountPage(visit, await requireAccount(db, name), secret);
}

export async function setDisabled(visit: Visit, disabled: boolean): Promise<Reply> {
  const account = await changeAccount(visit, visit.field('account'), { disabled });
  return afterAction(visit, partnerPath(account), disabled ? 'disabled' : 'enabled');
}
