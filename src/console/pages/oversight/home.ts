import { rightsIn } from '../../../access/caller.js';
import { number } from '../../../formats/words.js';
import { readableCollections } from '../../../operations/search/found.js';
import { searchObjects } from '../../../operations/search/search.js';
import { sizeOf } from '../../../operations/status/status.js';
import { RIGHTS } from '../../../store/accounts/accounts.js';
import { html } from '../../view/html.js';
import { nameAll, objectTable } from '../../view/object-table.js';
import { card, emptyState, heading, labelChips, linkButton, table, tlpBadge } from '../../view/widgets.js';
import type { Page, Visit } from '../../visit.js';
import { CENSUS_PATIENCE_MS, collectionPath } from '../../visit.js';

const REPORTS_SHOWN = 10;

/** The first page of a member or a reviewer. */
export async function homePage(visit: Visit): Promise<Page> {
  const { caller, collections, href } = visit;
  const readable = await readableCollections(visit);
  const search = { collections: readable, text: '', type: 'report', state: 'live' } as const;
  const { found } = await searchObjects(visit, search, {
    from: undefined,
    size: REPORTS_SHOWN,
    isLate: visit.isLate,
    mostCounted: REPORTS_SHOWN,
  });
  // They include the expired indicators that such an account is not served.
  const counts = caller.liveOnly ? undefined : await visit.census.read(CENSUS_PATIENCE_MS);
  const rows = collections.map((collection) => {
    const rights = rightsIn(caller, collection);
    const size = counts && rights.read && sizeOf(counts.get(collection.key), collection, caller.maxTlp);
    const title = html`<bdi>${collection.title}</bdi>`;
    return [
      rights.read ? html`<a class="name" href="${href(collectionPath(collection))}">${title}</a>` : title,
      labelChips(RIGHTS.filter((right) => rights[right])),
      size && number(size.indicator),
      size && number(size.report),
    ];
  });
  const reports =
    found.length > 0
      ? objectTable(visit, await nameAll(visit, found, 'browse'), { withCollection: true })
      : emptyState('None to show');
  const body = html`${heading('Overview', html`What is shared with you, up to ${tlpBadge(caller.maxTlp)}`, linkButton(href('/account'), 'Connect a tool'))}
    ${card('Collections', rows.length > 0 ? table(['Collection', 'You may', '#Indicators', '#Reports'], rows) : emptyState('None yet', 'An operator can give your account a grant.'))}
    ${card('Latest reports', reports, found.length > 0 && html`<a href="${href('/lookup', { type: 'report' })}">All</a>`)}`;
  return { title: 'Overview', section: '/', body };
}
