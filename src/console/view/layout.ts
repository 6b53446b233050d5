import { mayRead, maySeeUnmarked } from '../../access/clearance.js';
import { clip } from '../../formats/words.js';
import { type Problem, problemsOf, type SyncState, syncStateOf } from '../../operations/status/problems.js';
import type { Assets } from '../assets.js';
import { collectionPath, type Page, type Visit } from '../visit.js';
import { type Content, type Html, html } from './html.js';
import { postForm, type Tone, tlpBadge, when } from './widgets.js';

export interface Site {
  /** The console's path as browsers see it, with no slash at the end. */
  readonly base: string;
  readonly assets: Assets;
}

export const SYNC_STATES: Record<SyncState, { label: string; tone: Tone }> = {
  current: { label: 'In sync', tone: 'good' },
  starting: { label: 'Starting', tone: 'neutral' },
  stopped: { label: 'Not syncing', tone: 'error' },
  failing: { label: 'Sync failing', tone: 'error' },
  stale: { label: 'Out of date', tone: 'error' },
};

/** What an action's redirect may have the next page say. Fixed, so that a link cannot put words there. */
const NOTICES = {
  disabled: 'The account is disabled.',
  enabled: 'The account is enabled.',
  retried: 'The objects go back into their collection, and are sent again within seconds.',
  dropped: 'The refused objects are dropped.',
  approved: 'The revocations are approved, and pollers get them within seconds.',
  already: 'It was withdrawn already. The first reason and time stand.',
  withdrawn: 'The value is withdrawn. Pollers get its revocation within seconds.',
  restored: 'The value is restored. It is published again under a new id, unless another list blocks it.',
};

const PROBLEM_PAGES: Partial<Record<Problem['code'], string>> = {
  'revocations-held': '/revocations',
  'outbox-stuck': '/pushes',
  'pushes-refused': '/pushes',
  'pushes-failed': '/pushes',
};

/** Strokes on a grid of 16. */
const ICONS = {
  overview: 'M2 2h5v7H2zM9 2h5v4H9zM2 11h5v3H2zM9 8h5v6H9z',
  explain: 'M7 2a5 5 0 1 0 0 10A5 5 0 0 0 7 2zM11 11l3.5 3.5',
  partners:
    'M6 2.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5zM1.5 14c0-5.3 9-5.3 9 0M11 3c2.4.6 2.4 3.4 0 4M12.5 10.5q2 1 2 3.5',
  pushes: 'M8 10.5V2M4.5 5.5 8 2l3.5 3.5M2 10v4h12v-4',
  revocations: 'M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM3.8 3.8l8.4 8.4',
  collection: 'M8 2l6 3-6 3-6-3zM2 8l6 3 6-3M2 11l6 3 6-3',
};

export function afterAction({ href }: Visit, path: string, done: keyof typeof NOTICES): { redirect: string } {
  return { redirect: href(path, { done }) };
}

function documentOf({ assets }: Site, title: string, body: Html): string {
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>${clip(title, 100)} · enclave-bridge</title><link rel="icon" href="${assets.href('icon.svg')}">
<link rel="stylesheet" href="${assets.href('console.css')}"><script src="${assets.href('console.js')}"></script>
</head>${body}</html>`.text;
}

function brand({ assets }: Site): Html {
  return html`<div class="brand"><img src="${assets.href('icon.svg')}" alt="" width="24" height="24">enclave-bridge</div>`;
}

/** A page for someone who may not be signed in. */
export function lonePage(site: Site, title: string, body: Html): string {
  return documentOf(
    site,
    title,
    html`<body class="lone">${brand(site)}<main class="card">${body}</main></body>`,
  );
}

export function framedPage(site: Site, visit: Visit, page: Page): string {
  const { caller, status, now, href, field } = visit;
  const state = SYNC_STATES[syncStateOf(status)];
  const notice = new Map(Object.entries(NOTICES)).get(field('done'));
  // An outage shows on every page, since it makes each of them out of date.
  const problems = problemsOf(status).filter(({ severity }) => severity === 'error' || page.section === '/');
  const body = html`<body>
    <a class="skip" href="#main">Skip to the content</a>
    <aside class="side">${brand(site)}${navigation(visit, page.section)}
      <div class="account"><div><strong>${caller.name}</strong> ${tlpBadge(caller.maxTlp)}</div>
        <div class="row"><button type="button" data-theme-switch hidden>Theme</button>
        ${postForm(visit, '/sign-out', html`<button>Sign out</button>`)}</div></div>
    </aside>
    <div class="content">
      <header class="top">
        <form action="${href('/explain')}" role="search">
          <input name="value" type="search" aria-label="Look up a value" placeholder="Look up an address, domain, URL or hash" data-shortcut required><kbd aria-hidden="true">/</kbd>
        </form>
        <p id="sync"><span class="dot ${state.tone}"></span><strong>${state.label}</strong> ${status.sync.listedAt !== null && html`checked ${when(status.sync.listedAt, now)}`}</p>
      </header>
      <p id="unreachable" class="banner error" role="alert" hidden><strong>The bridge does not answer.</strong> This page is out of date.</p>
      <main id="main" tabindex="-1"${page.live && html` data-live`}>
        ${notice && html`<p class="banner good" role="status">${notice}</p>`}
        ${problems.map((problem) => banner(visit, problem))}
        ${page.body}
      </main>
    </div></body>`;
  return documentOf(site, state.tone === 'error' ? `(${state.label}) ${page.title}` : page.title, body);
}

function banner({ caller, href }: Visit, { code, severity, summary, advice, cause }: Problem): Html {
  const path = PROBLEM_PAGES[code];
  return html`<p class="banner ${severity}"><strong>${summary}.</strong> ${advice}
    ${path && html`<a href="${href(path)}">Review</a>`}
    ${cause && maySeeUnmarked(caller) && html`<small>${clip(cause, 400)}</small>`}</p>`;
}

function navigation({ caller, collections, status, href }: Visit, section: string): Html {
  const link = (path: string, icon: keyof typeof ICONS, label: Content, count = 0): Html =>
    html`<a href="${href(path)}"${path === section && html` aria-current="page"`}>
      <svg viewBox="0 0 16 16" aria-hidden="true"><path d="${ICONS[icon]}"/></svg><span>${label}</span>
      ${count > 0 && html`<b title="Waiting for you">${count}</b>`}</a>`;
  const readable = collections.filter((collection) => mayRead(caller, collection));
  return html`<nav id="navigation" aria-label="Console">
    ${link('/', 'overview', 'Overview')}
    ${link('/explain', 'explain', 'Explain')}
    ${link('/partners', 'partners', 'Partners')}
    ${link('/pushes', 'pushes', 'Pushes', status.outbox.failures)}
    ${link('/revocations', 'revocations', 'Revocations', status.held.length)}
    ${readable.length > 0 && html`<p>Collections</p>`}
    ${readable.map((collection) => link(collectionPath(collection), 'collection', collection.title))}
  </nav>`;
}
