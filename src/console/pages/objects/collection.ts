import { isRemovedView } from '../../../store/collections.js';
import { html } from '../../view/html.js';
import { heading, linkButton, tlpBadge } from '../../view/widgets.js';
import type { Page, Visit } from '../../visit.js';
import { collectionPath, readableCollection, writableCollections } from '../../visit.js';
import { mayConfigure, settingsPath } from '../setup/collections.js';
import { resultsCard } from './results.js';

export async function collectionPage(visit: Visit): Promise<Page> {
  const collection = readableCollection(visit);
  const about = html`<code>${collection.alias}</code> · <code>${collection.id}</code> · unmarked objects are ${tlpBadge(collection.settings.defaultTlp)}`;
  const write =
    writableCollections(visit).includes(collection) &&
    linkButton(visit.href('/add-report', { collection: collection.alias }), 'Write a report');
  const settings =
    mayConfigure(visit) &&
    !isRemovedView(collection) &&
    linkButton(visit.href(settingsPath(collection)), 'Settings');
  const body = html`${heading(html`<bdi>${collection.title}</bdi>`, about, [write, settings])}${await resultsCard(visit, collection)}`;
  return { title: collection.title, section: collectionPath(collection), body };
}
