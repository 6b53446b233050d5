import { ago, isoTime, tlpName } from '../../formats/words.js';
import { isTimestamp } from '../../stix/timestamp.js';
import type { TlpLevel } from '../../stix/tlp.js';
import { type Content, type Html, html } from './html.js';

export type Tone = 'good' | 'warning' | 'error' | 'neutral';

export const HIDDEN_TEXT = html`<span class="muted">Hidden: it may quote what is above your clearance.</span>`;

export function badge(text: Content, tone: Tone = 'neutral'): Html {
  return html`<span class="badge ${tone}">${text}</span>`;
}

export function tlpBadge(level: TlpLevel): Html {
  return html`<span class="tlp ${level.replace('+', ' ')}">${tlpName(level)}</span>`;
}

export function labelChips(labels: readonly string[]): Content {
  return labels.map((label) => html`<bdi class="chip">${label}</bdi> `);
}

/** How long ago, with the exact time on hover. */
export function when(at: number | null | undefined, now: number): Html {
  const exact = isoTime(at);
  return exact
    ? html`<time datetime="${exact}" title="${exact}">${ago(at, now)}</time>`
    : html`<span class="muted">never</span>`;
}

/** A STIX timestamp to the minute. Anything else shows nothing. */
export function moment(timestamp: unknown): Content {
  if (!isTimestamp(timestamp)) return undefined;
  const exact = String(timestamp);
  return html`<time datetime="${exact}" title="${exact}">${exact.slice(0, 10)} ${exact.slice(11, 16)} UTC</time>`;
}

export function heading(title: Content, subtitle?: Content, actions?: Content): Html {
  return html`<header class="heading"><div><h1>${title}</h1>${subtitle && html`<p>${subtitle}</p>`}</div>
    ${actions && html`<div class="row">${actions}</div>`}</header>`;
}

export function card(title: Content, body: Content, aside?: Content): Html {
  return html`<section class="card"><header><h2>${title}</h2>${aside}</header>${body}</section>`;
}

export function emptyState(title: Content, advice?: Content): Html {
  return html`<div class="empty"><strong>${title}</strong>${advice && html`<p>${advice}</p>`}</div>`;
}

/** A heading that begins with `#` is that of a column of numbers. An empty one is over a column of actions. */
export function table(headings: readonly string[], rows: readonly (readonly Content[])[]): Html {
  const kinds = headings.map((text) => (text === '' ? 'actions' : text.startsWith('#') ? 'number' : ''));
  const head = headings.map(
    (text, at) =>
      html`<th scope="col" class="${kinds[at]}">${text.replace(/^#/, '') || html`<span class="unseen">Actions</span>`}</th>`,
  );
  const body = rows.map(
    // On a phone a row becomes a block, in which each cell shows its heading.
    (cells) =>
      html`<tr>${cells.map((cell, at) => html`<td class="${kinds[at]}" data-label="${headings[at]?.replace(/^#/, '')}">${cell}</td>`)}</tr>`,
  );
  return html`<div class="scroll"><table><thead><tr>${head}</tr></thead><tbody>${body}</tbody></table></div>`;
}

/** Names and values. Those with no value are left out. */
export function facts(pairs: readonly (readonly [string, Content])[]): Html {
  const shown = pairs.filter(([, value]) => (Array.isArray(value) ? value.length > 0 : value || value === 0));
  return html`<dl class="facts">${shown.map(([name, value]) => html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>`;
}

/** The script shows the button, which copies the element with this id. */
export function copyButton(id: string, label = 'Copy'): Html {
  return html`<button type="button" data-copy="${id}" aria-live="polite" hidden>${label}</button>`;
}

export function linkButton(address: string, label: Content, kind = ''): Html {
  return html`<a class="button ${kind}" href="${address}">${label}</a>`;
}

export function muted(text: Content): Html {
  return html`<span class="muted">${text}</span>`;
}

export function lines(items: readonly Content[]): Content {
  return items.map((item) => html`<div>${item}</div>`);
}

export function pager(note: Content, ...links: Content[]): Content {
  return [note, ...links].some(Boolean) && html`<footer class="pager"><span>${note}</span>${links}</footer>`;
}

export function tile(name: string, figure: Content, detail: Content, tone = ''): Html {
  return html`<section class="card tile"><h2>${name}</h2><p class="figure ${tone}">${figure}</p>${detail}</section>`;
}

/** Links of which one is the page's own. */
export function switcher(
  label: string,
  choices: readonly { name: string; address: string; isCurrent: boolean }[],
): Html {
  const links = choices.map(
    ({ name, address, isCurrent }) =>
      html`<a href="${address}"${isCurrent && html` aria-current="true"`}>${name}</a>`,
  );
  return html`<nav class="switch" aria-label="${label}">${links}</nav>`;
}

export function capitalised(text: string): string {
  return text.replace(/^./, (first) => first.toUpperCase());
}

/** An operation's message speaks of flags and commands. */
export function inConsoleWords(message: string): string {
  return message
    .replace(/ See: [a-z -]+$/, '')
    .replace(/(?<=^|\s)--([a-z][a-z-]*)/g, (_, key: string) => `“${key.replaceAll('-', ' ')}”`);
}
