import { isDeepStrictEqual } from 'node:util';
import { callerOf, rightsIn } from '../../../access/caller.js';
import { encloses, lowerCeiling, mayRead, roleOf } from '../../../access/clearance.js';
import { clip, describeCounts, number } from '../../../formats/words.js';
import {
  BEYOND_OWN,
  changeAccount,
  removeAccount,
  requireAccount,
  viewOf,
} from '../../../operations/accounts.js';
import { describeFilters } from '../../../operations/explain/receipt.js';
import { planPurge, purgeAccount } from '../../../operations/purge.js';
import { lagOf } from '../../../operations/status/lag.js';
import type { Account } from '../../../store/accounts/accounts.js';
import { listPollPositions } from '../../../store/audit/positions.js';
import { folded, isConfirmed, postForm, question } from '../../view/forms.js';
import type { Content, Html } from '../../view/html.js';
import { html } from '../../view/html.js';
import {
  capitalised,
  card,
  emptyState,
  facts,
  heading,
  moment,
  muted,
  table,
  tlpBadge,
  when,
} from '../../view/widgets.js';
import type { Page, Reply, Visit } from '../../visit.js';
import { afterAction, CENSUS_PATIENCE_MS, withFields } from '../../visit.js';
import { mayConfigure } from '../setup/collections.js';
import { accountFields, changeInForm } from './account-form.js';
import { connectionSheet, listUrlsCard } from './connection-sheet.js';
import type { AccountPlace } from './credentials.js';
import { credentialForms, issuedCard, issuedFor } from './credentials.js';
import {
  ALL_HIDDEN,
  accountBadges,
  grantChips,
  isAllHidden,
  LAG_SEARCH_MS,
  lagBadge,
  partnerPath,
} from './partners.js';

const MOST_COUNTED = 1000;

export async function partnerPage(visit: Visit): Promise<Page> {
  return accountPage(visit, await requireAccount(visit.db, visit.field('account')));
}

export function partnerPlace(visit: Visit): AccountPlace {
  const name = visit.field('account');
  return {
    name,
    path: partnerPath({ name }),
    page: async (issued) => accountPage(visit, await requireAccount(visit.db, name), issued),
  };
}

export async function accountPage(visit: Visit, account: Account, justIssued?: string): Promise<Page> {
  const { now, caller, href } = visit;
  const issued = await issuedFor(visit, account, justIssued);
  const mayChange = encloses(caller, account, visit.collections);
  const path = partnerPath(account);
  // The fields of the form that added it are not those of this one.
  const editing = justIssued ? withFields(visit, new Map()) : visit;
  const form =
    mayChange &&
    postForm(
      visit,
      path,
      html`${await accountFields(editing, account)}<div class="row"><button class="primary">Save</button></div>`,
      'stack padded',
    );
  const manage = mayChange
    ? [credentialForms(visit, account, path), endings(visit, account)]
    : muted(BEYOND_OWN);
  const about = html`<a href="${href('/partners')}">All partners</a> · <a href="${href('/activity', { account: account.name })}">Activity</a> ${accountBadges(account, now)}`;
  const side = [
    card('Account', accountFacts(visit, account)),
    card('Manage', html`<div class="padded stack">${manage}</div>`),
  ];
  const body = html`${heading(account.name, about)}${issuedCard(account, issued)}
    <div class="split start">${form ? html`<div class="stack">${side}</div>${card('Change', form)}` : side}</div>
    ${await pollsCard(visit, account)}
    ${connectionSheet(visit, account, issued)}${issued.token && listUrlsCard(visit, account, issued)}`;
  return { title: account.name, section: '/partners', body };
}

export function accountFacts(visit: Visit, account: Account): Html {
  const { oldSecretEndsAt, expiresAt, rateLimit, allowlist, certificates } = viewOf(account, visit.now);
  return facts([
    ['Role', capitalised(roleOf(account))],
    ['Organisation', account.organisation && html`<bdi>${account.organisation}</bdi>`],
    ['Grants', grantChips(visit, account)],
    ['Ceiling', tlpBadge(account.maxTlp)],
    ['Indicators', account.liveOnly && 'Live only: revoked and expired ones are left out'],
    [
      'Confidence',
      account.maxConfidence !== null && `What it pushes counts for ${account.maxConfidence} at most`,
    ],
    ['Sign-on', account.sso],
    ['Created', when(account.createdAt, visit.now)],
    ['Expires', moment(expiresAt)],
    ['Old secret', oldSecretEndsAt && html`works until ${moment(oldSecretEndsAt)}`],
    [
      'Rate limit',
      rateLimit !== null && (rateLimit === 0 ? 'None' : `${number(rateLimit)} requests a minute`),
    ],
    ['Addresses', allowlist.join(', ')],
    ['Certificates', certificates.join(', ')],
  ]);
}

function endings(visit: Visit, account: Account): Content {
  if (account.id === visit.caller.id) return undefined;
  const path = partnerPath(account);
  const disable = html`<p>Its polls, pushes and sign-ins are refused until it is enabled again.</p><button class="danger">Disable the account</button>`;
  const remove = html`${mayConfigure(visit) && html`<label class="check"><input type="checkbox" name="purge" value="yes"> Also take out all that it pushed</label>`}<button class="danger">Remove…</button>`;
  return [
    account.disabled
      ? postForm(visit, `${path}/enable`, html`<button>Enable the account</button>`)
      : folded('Disable', postForm(visit, `${path}/disable`, disable, 'stack')),
    folded('Remove the account', postForm(visit, `${path}/remove`, remove, 'stack')),
  ];
}

async function pollsCard(visit: Visit, account: Account): Promise<Html> {
  const { db, now, caller } = visit;
  const polls = (await listPollPositions(db)).filter(({ accountId }) => accountId === account.id);
  const bounds = { limit: MOST_COUNTED, deadline: performance.now() + LAG_SEARCH_MS };
  const ceiling = lowerCeiling(account.maxTlp, caller.maxTlp);
  const counts = await visit.census.read(CENSUS_PATIENCE_MS / 3);
  const rows: Content[][] = [];
  for (const collection of visit.collections.filter((each) => rightsIn(callerOf(account), each).read)) {
    const poll = polls.find(({ collectionId }) => collectionId === collection.id);
    const lag =
      poll && (await lagOf(visit, { poll, collection, ceiling, liveOnly: account.liveOnly }, bounds));
    const mayShowFilters = ceiling === account.maxTlp && mayRead(caller, collection);
    rows.push([
      html`<bdi>${collection.title}</bdi>`,
      isAllHidden(visit, counts, account, collection)
        ? ALL_HIDDEN
        : lag
          ? lagBadge(lag, now)
          : muted('Not polled'),
      poll?.filters && mayShowFilters && html`<code>${clip(describeFilters(poll.filters), 200)}</code>`,
      typeof lag === 'object' ? `${lag.more ? 'over ' : ''}${number(lag.count)}` : lag === 'none' && '0',
      when(poll?.polledAt, now),
    ]);
  }
  if (rows.length === 0) return card('Polls', emptyState('It may read no collection'));
  return card('Polls', table(['Collection', 'Progress', 'Filters', '#Yet to fetch', '#Last poll'], rows));
}

export async function changePartner(visit: Visit): Promise<Reply> {
  const account = await requireAccount(visit.db, visit.field('account'));
  const change = await changeInForm(visit, account);
  const narrowsOwn =
    account.id === visit.caller.id &&
    (change.maxTlp || change.grants?.length || change.revoke?.length || change.allowlist || change.expiresAt);
  if (narrowsOwn && !isConfirmed(visit)) {
    const effect = html`<p>This is the account that you are signed in with. What you take from it, only another operator or the command line can give back.</p>`;
    return question(visit, {
      title: 'Change your own access?',
      section: '/partners',
      path: partnerPath(account),
      effect,
      button: 'Change it',
      cancel: partnerPath(account),
    });
  }
  const after = await changeAccount(visit, account.name, change);
  const isSame = isDeepStrictEqual(after, viewOf(account, visit.now));
  return afterAction(visit, partnerPath(account), isSame ? 'Nothing was changed.' : 'The account is saved.');
}

export async function setDisabled(visit: Visit, disabled: boolean): Promise<Reply> {
  const account = await changeAccount(visit, visit.field('account'), { disabled });
  return afterAction(visit, partnerPath(account), `The account is ${disabled ? 'disabled' : 'enabled'}.`);
}

export async function removePartner(visit: Visit): Promise<Reply> {
  const { name } = await requireAccount(visit.db, visit.field('account'));
  const isPurge = visit.field('purge') !== '';
  if (!isConfirmed(visit)) {
    const pushed = isPurge
      ? `It takes out the ${describeCounts(await planPurge(visit, name))} that it pushed, and its feedback. A value that another also gave stays.`
      : 'What it pushed stays, under its name.';
    const effect = html`<p>This ends the secret, the token and the sessions of ${name} for good. ${pushed}</p>`;
    const path = partnerPath({ name });
    return question(visit, {
      title: `Remove ${name}?`,
      section: '/partners',
      path: `${path}/remove`,
      effect,
      button: isPurge ? 'Remove and purge' : 'Remove it',
      cancel: path,
    });
  }
  if (!isPurge) return afterAction(visit, '/partners', `Removed ${(await removeAccount(visit, name)).name}.`);
  const { collections } = await purgeAccount(visit, name);
  const untold = [...new Set(collections.flatMap(({ untoldPollers }) => untoldPollers))];
  const taken = describeCounts(
    Object.fromEntries(collections.map(({ collection, objects }) => [collection, objects])),
  );
  return afterAction(
    visit,
    '/partners',
    `Removed ${name}, and took out ${taken}.${untold.length > 0 ? ` These poll a collection itself, and keep what they fetched: ${untold.join(', ')}.` : ''}`,
  );
}
