import { randomBytes } from 'node:crypto';
import { maySeeUnmarked, roleOf } from '../../access/clearance.js';
import { clip } from '../../formats/words.js';
import type { Problem, SyncState } from '../../operations/status/problems.js';
import { problemsOf, syncStateOf } from '../../operations/status/problems.js';
import type { Status } from '../../operations/status/status.js';
import type { Assets } from '../assets.js';
import type { Page, Visit } from '../visit.js';
import { hidden, ONCE_FIELD, postForm } from './forms.js';
import type { Content, Html } from './html.js';
import { html } from './html.js';
import { navigation } from './navigation.js';
import { defangProse } from './objects.js';
import type { Tone } from './widgets.js';
import { inConsoleWords, tlpBadge, when } from './widgets.js';

export interface Site {
  /** The console's path as browsers see it, with no slash at the end. */
  readonly base: string;
  readonly assets: Assets;
  /** Whether single sign-on is set up. */
  readonly hasProvider: boolean;
}

export const SYNC_STATES: Record<SyncState, { label: string; tone: Tone }> = {
  current: { label: 'In sync', tone: 'good' },
  starting: { label: 'Starting', tone: 'neutral' },
  stopped: { label: 'Not syncing', tone: 'error' },
  failing: { label: 'Sync failing', tone: 'error' },
  stale: { label: 'Out of date', tone: 'error' },
};

const PROBLEM_PAGES: Partial<Record<Problem['code'], string>> = {
  'revocations-held': '/revocations',
  'outbox-stuck': '/pushes',
  'pushes-refused': '/pushes',
  'pushes-failed': '/pushes',
  'review-waiting': '/review',
  'source-failing': '/sources',
  'source-shrunk': '/sources',
  'source-stale': '/sources',
  'view-unguarded': '/collections',
};

/** The bridge's state in a word. It is not in sync while it has yet to read what is there. */
export function overallState(status: Status): { label: string; tone: Tone } {
  const state = syncStateOf(status);
  return state === 'current' && status.sync.backfill
    ? { label: 'Catching up', tone: 'neutral' }
    : SYNC_STATES[state];
}

function documentOf({ assets }: Site, title: string, body: Html): string {
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>${clip(title, 100)} · enclave-bridge</title><link rel="icon" href="${assets.href('icon.svg')}">
<link rel="stylesheet" href="${assets.href('console.css')}"><script src="${assets.href('console.js')}"></script>
<script src="${assets.href('forms.js')}" defer></script></head>${body}</html>`.text;
}

function brand({ assets }: Site): Html {
  return html`<div class="brand"><img src="${assets.href('icon.svg')}" alt="" width="24" height="24">enclave-bridge</div>`;
}

/** A page for someone who may not be signed in. */
export function lonePage(site: Site, title: string, body: Html): string {
  return documentOf(
    site,
    title,
    html`<body class="lone"><header>${brand(site)}</header><main class="card">${body}</main></body>`,
  );
}

export async function framedPage(site: Site, visit: Visit, page: Page): Promise<string> {
  const { caller, status, now, href, field } = visit;
  const state = overallState(status);
  const notice = await visit.receipts.takeNotice(field('done'));
  const lookUp = html`<textarea name="q" rows="1" aria-label="Look up" placeholder="Look up a value, a log, an id or words" data-shortcut data-one-line required></textarea>
    <kbd aria-hidden="true">/</kbd><button class="without-script">Look up</button>`;
  const sync =
    caller.operator &&
    html`<span class="dot ${state.tone}"></span><strong>${state.label}</strong> ${status.sync.listedAt !== null && html`checked ${when(status.sync.listedAt, now)}`}`;
  const body = html`<body data-account="${caller.id}">
    <a class="skip" href="#main">Skip to the content</a>
    <aside class="side">${brand(site)}<button type="button" popovertarget="menu">Menu</button>
      <div id="menu" popover>${await navigation(visit, page.section)}
        <div class="account"><div><a class="name" href="${href('/account')}">${caller.name}</a> ${tlpBadge(caller.maxTlp)} <span class="muted">${roleOf(caller)}</span></div>
          <div class="row"><button type="button" data-theme-switch hidden>Theme</button>
          ${postForm(visit, '/sign-out', html`<button data-sign-out>Sign out</button>`)}</div></div></div>
    </aside>
    <div class="content">
      <header class="top">${page.section !== '/lookup' && html`<div role="search">${postForm(visit, '/lookup', lookUp, 'look-up')}</div>`}<p id="sync">${sync}</p></header>
      <p id="unreachable" class="banner error" role="alert" hidden><strong>The bridge does not answer.</strong> This page is out of date.</p>
      <main id="main" tabindex="-1"${page.live && html` data-live="${page.live}"`}>
        ${notice && html`<p class="banner good" role="status" data-notice>${notice}</p>`}
        ${page.error && html`<p class="banner error" role="alert">${page.error}</p>`}
        ${banners(visit, page)}
        ${page.body}
      </main>
    </div></body>`;
  const title = caller.operator && state.tone === 'error' ? `(${state.label}) ${page.title}` : page.title;
  // Filled in last, so that a page which was kept gets a new one too.
  return documentOf(site, title, body).replaceAll(
    ONCE_FIELD.text,
    hidden('once', randomBytes(12).toString('hex')).text,
  );
}

/** An outage shows on every page, since it makes each of them out of date. */
function banners({ caller, href, status, collections }: Visit, { section }: Page): Content {
  if (!caller.operator) {
    const isLate =
      SYNC_STATES[syncStateOf(status)].tone === 'error' && collections.some(({ kind }) => kind !== 'local');
    return (
      isLate &&
      html`<p class="banner warning"><strong>The bridge is behind.</strong> What you see and poll may be out of date.</p>`
    );
  }
  return problemsOf(status)
    .filter(({ severity }) => severity === 'error' || section === '/')
    .map(({ code, severity, summary, advice, cause }) => {
      const path = PROBLEM_PAGES[code];
      return html`<p class="banner ${severity}"><strong>${summary}.</strong> ${inConsoleWords(advice)}
        ${path && html`<a href="${href(path)}">Review</a>`}
        ${cause && maySeeUnmarked(caller) && html`<small>${defangProse(clip(cause, 400))}</small>`}</p>`;
    });
}
