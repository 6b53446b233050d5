import { setImmediate } from 'node:timers/promises';
import { callerOf, grantCovers, rightsIn } from '../../../access/caller.js';
import { lowerCeiling, roleOf } from '../../../access/clearance.js';
import { HOUR } from '../../../clock/duration.js';
import { span } from '../../../formats/words.js';
import { viewOf } from '../../../operations/accounts.js';
import type { Counts } from '../../../operations/status/census.js';
import type { Lag } from '../../../operations/status/lag.js';
import { lagOf } from '../../../operations/status/lag.js';
import { sizeOf } from '../../../operations/status/status.js';
import type { TlpLevel } from '../../../stix/tlp.js';
import type { Account } from '../../../store/accounts/accounts.js';
import { listAccounts } from '../../../store/accounts/accounts.js';
import type { PollPosition } from '../../../store/audit/positions.js';
import { listPollPositions } from '../../../store/audit/positions.js';
import type { Collection } from '../../../store/collections.js';
import type { Content, Html } from '../../view/html.js';
import { html } from '../../view/html.js';
import { badge, card, emptyState, heading, muted, table, tlpBadge, when } from '../../view/widgets.js';
import type { Page, Visit } from '../../visit.js';
import { CENSUS_PATIENCE_MS } from '../../visit.js';

export const LAG_SEARCH_MS = 150;
export const ALL_HIDDEN = badge('Its ceiling hides everything', 'warning');
const OTHER_CALLERS_SHOWN = 50;

export function partnerPath({ name }: { name: string }): string {
  return `/partners/${encodeURIComponent(name)}`;
}

export async function partnersPage(visit: Visit): Promise<Page> {
  const { db, href, now } = visit;
  const [accounts, polls] = [await listAccounts(db), await listPollPositions(db)];
  const deadline = performance.now() + LAG_SEARCH_MS;
  const counts = await visit.census.read(CENSUS_PATIENCE_MS / 3);
  const rows: Content[][] = [];
  for (const account of accounts) {
    const own = polls.filter(({ accountId }) => accountId === account.id);
    const lag = await worstLag(visit, account, own, deadline);
    const blind = visit.collections.filter(
      (each) =>
        own.some(({ collectionId }) => collectionId === each.id) && isAllHidden(visit, counts, account, each),
    );
    rows.push([
      html`<a class="name" href="${href(partnerPath(account))}">${account.name}</a> ${accountBadges(account, now)}`,
      account.organisation && html`<bdi>${account.organisation}</bdi>`,
      grantChips(visit, account),
      tlpBadge(account.maxTlp),
      blind.length > 0 && typeof lag !== 'object'
        ? html`${ALL_HIDDEN} ${muted(`in ${blind.map(({ alias }) => alias).join(', ')}`)}`
        : lag && lagBadge(lag, now),
      when(own.length > 0 ? Math.max(...own.map(({ polledAt }) => polledAt)) : null, now),
    ]);
  }
  const add = html`<a class="button primary" href="${href('/add-partner')}">Add a partner</a>`;
  const advice =
    'Give each SIEM, platform or partner an account of its own. You can then see how far its polls have got.';
  const body = html`${heading('Partners', 'The accounts that poll, push and sign in.', add)}
    <section class="card">${table(['Account', 'Organisation', 'Grants', 'Ceiling', 'Progress', '#Last poll'], rows)}
      ${accounts.every(({ operator }) => operator) && emptyState('No partners yet', advice)}</section>
    ${otherCallers(visit, accounts, polls)}`;
  return { title: 'Partners', section: '/partners', body };
}

async function worstLag(
  visit: Visit,
  account: Account,
  polls: readonly PollPosition[],
  deadline: number,
): Promise<Lag | undefined> {
  const ceiling = lowerCeiling(account.maxTlp, visit.caller.maxTlp);
  const lags: Lag[] = [];
  for (const poll of polls) {
    const collection = visit.collections.find(({ id }) => id === poll.collectionId);
    if (!collection || !rightsIn(callerOf(account), collection).read) continue;
    lags.push(
      await lagOf(visit, { poll, collection, ceiling, liveOnly: account.liveOnly }, { limit: 1, deadline }),
    );
    await setImmediate();
  }
  const [worst] = lags.filter((lag) => typeof lag === 'object').sort((a, b) => a.oldestAt - b.oldestAt);
  return worst ?? lags.find((lag) => lag === 'unknown') ?? lags[0];
}

/** Such a poller has nothing left to fetch, and is far from up to date. Identities and markings do not count as content. */
export function isAllHidden(
  { caller }: Visit,
  counts: Counts | undefined,
  account: Account,
  collection: Collection,
): boolean {
  const contentWithin = (ceiling: TlpLevel): number => {
    const { indicator, report } = sizeOf(counts?.get(collection.key), collection, ceiling);
    return indicator + report;
  };
  return contentWithin(account.maxTlp) === 0 && contentWithin(caller.maxTlp) > 0;
}

/** Behind by the age of the oldest version that it has yet to fetch. */
export function lagBadge(lag: Lag, now: number): Html {
  if (lag === 'none') return badge('Up to date', 'good');
  if (lag === 'unknown') return badge('Not worked out');
  return badge(`${span(now - lag.oldestAt)} behind`, now - lag.oldestAt > HOUR ? 'warning' : 'neutral');
}

export function accountBadges(account: Account, now: number): Html {
  const { state } = viewOf(account, now);
  return html`${roleOf(account) !== 'member' && badge(roleOf(account))} ${account.liveOnly && badge('live only')} ${state !== 'active' && badge(state, 'error')}`;
}

export function grantChips({ collections }: Visit, { grants }: Account): Content {
  if (grants.length === 0) return html`<span class="muted">None</span>`;
  return grants.map((grant) => {
    const named = collections.find((collection) => grantCovers(grant, collection));
    const name =
      grant.collection === '*' ? 'all collections' : (named?.alias ?? `${grant.collection} (unknown)`);
    return html`<span class="chip">${name}: ${grant.rights.join(', ') || 'none'}</span> `;
  });
}

function otherCallers(
  { collections, now }: Visit,
  accounts: readonly Account[],
  polls: readonly PollPosition[],
): Content {
  const ids = new Set(accounts.map(({ id }) => id));
  const rows = polls
    .filter(({ accountId }) => !ids.has(accountId))
    .sort((a, b) => b.polledAt - a.polledAt)
    .slice(0, OTHER_CALLERS_SHOWN)
    .map((poll) => [
      poll.account,
      collections.find(({ id }) => id === poll.collectionId)?.title,
      when(poll.polledAt, now),
    ]);
  return (
    rows.length > 0 && card('Callers without an account', table(['Caller', 'Collection', '#Last poll'], rows))
  );
}
