import {
  encloses,
  FULL_CLEARANCE,
  hasRole,
  mayRead,
  maySeeUnmarked,
  overseesAll,
} from '../../access/clearance.js';
import { number } from '../../formats/words.js';
import { openItems } from '../../operations/review/queue.js';
import { isRemovedView } from '../../store/collections.js';
import type { Visit } from '../visit.js';
import { collectionPath, writableCollections } from '../visit.js';
import type { Content, Html } from './html.js';
import { html } from './html.js';

/** Strokes on a grid of 16. */
const ICONS = {
  overview: 'M2 2h5v7H2zM9 2h5v4H9zM2 11h5v3H2zM9 8h5v6H9z',
  lookUp: 'M7 2a5 5 0 1 0 0 10A5 5 0 0 0 7 2zM11 11l3.5 3.5',
  explain: 'M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM6.3 6.5C6.3 4.3 10 4.3 9.7 6.6 9.5 7.7 8 7.8 8 9M8 11.2v.1',
  report: 'M3.5 2h6l3 3v9h-9zM6 8h4M6 11h4',
  account: 'M8 2.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5zM3 14c0-5.5 10-5.5 10 0',
  review: 'M2.5 2.5h11v11h-11zM5.5 8l2 2 3.2-4',
  partners:
    'M6 2.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5zM1.5 14c0-5.3 9-5.3 9 0M11 3c2.4.6 2.4 3.4 0 4M12.5 10.5q2 1 2 3.5',
  pushes: 'M8 10.5V2M4.5 5.5 8 2l3.5 3.5M2 10v4h12v-4',
  sources: 'M8 2v8.5M4.5 7 8 10.5 11.5 7M2 10v4h12v-4',
  revocations: 'M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM3.8 3.8l8.4 8.4',
  settings: 'M2 4.5h12M2 11.5h12M5.5 2.5v4M10.5 9.5v4',
  guard: 'M8 2l5 2v4c0 3-2.5 5-5 6-2.5-1-5-3-5-6V4z',
  activity: 'M1.5 8h3l2-5 3 10 2-5h3',
  chart: 'M3 14V8M8 14V2M13 14V5.5',
  collection: 'M8 2l6 3-6 3-6-3zM2 8l6 3 6-3M2 11l6 3 6-3',
};

/** Beyond this, working out whose they are would slow every page. */
const MOST_SORTED = 500;

export async function navigation(visit: Visit, section: string): Promise<Html> {
  const { caller, collections, status, href } = visit;
  const link = (path: string, icon: keyof typeof ICONS, label: Content, count = 0): Html =>
    html`<a href="${href(path)}"${path === section && html` aria-current="page"`}>
      <svg viewBox="0 0 16 16" aria-hidden="true"><path d="${ICONS[icon]}"/></svg><span>${label}</span>
      ${count > 0 && html`<b title="Waiting for you">${number(count)}</b>`}</a>`;
  const readable = collections.filter(
    (collection) => mayRead(caller, collection) && !isRemovedView(collection),
  );
  const isOwn = (id: string): boolean => readable.some((collection) => collection.id === id);
  const held = caller.operator ? status.held.filter(({ collectionId }) => isOwn(collectionId)).length : 0;
  return html`<nav id="navigation" aria-label="Console">
    ${link('/', 'overview', 'Overview')}
    ${link('/lookup', 'lookUp', 'Look up')}
    ${writableCollections(visit).length > 0 && link('/add-report', 'report', 'Write a report')}
    ${caller.operator && link('/explain', 'explain', 'Explain')}
    ${hasRole(caller, 'reviewer') && [link('/review', 'review', 'Review queue', await waitingFor(visit)), link('/revocations', 'revocations', 'Revocations', held)]}
    ${link('/account', 'account', 'Your account')}
    ${
      caller.operator && [
        html`<p>Run the bridge</p>`,
        link('/partners', 'partners', 'Partners'),
        link('/pushes', 'pushes', 'Pushes', maySeeUnmarked(caller) ? status.outbox.failures : 0),
        link('/collections', 'settings', 'Collections and views'),
        encloses(caller, FULL_CLEARANCE, []) &&
          link('/sources', 'sources', 'Sources', status.sources.filter(({ held }) => held).length),
        link('/warninglists', 'guard', 'Warninglists'),
        link('/activity', 'activity', 'Activity'),
        overseesAll(caller) && link('/contributions', 'chart', 'Contributions'),
      ]
    }
    ${readable.length > 0 && html`<p>Collections</p>`}
    ${readable.map((collection) => link(collectionPath(collection), 'collection', collection.title))}
  </nav>`;
}

async function waitingFor({ db, caller, status: { review } }: Visit): Promise<number> {
  const items = review.submissions + review.falsePositives;
  if (items === 0 || (overseesAll(caller) && encloses(caller, FULL_CLEARANCE, []))) return items;
  return items + review.objects > MOST_SORTED ? 0 : (await openItems(db, caller)).length;
}
