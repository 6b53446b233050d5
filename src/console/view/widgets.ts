import { ago, isoTime, tlpName } from '../../formats/words.js';
import { isTimestamp } from '../../stix/timestamp.js';
import type { TlpLevel } from '../../stix/tlp.js';
import type { Visit } from '../visit.js';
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
    (cells) => html`<tr>${cells.map((cell, at) => html`<td class="${kinds[at]}">${cell}</td>`)}</tr>`,
  );
  return html`<div class="scroll"><table><thead><tr>${head}</tr></thead><tbody>${body}</tbody></table></div>`;
}

/** Names and values. Those with no value are left out. */
export function facts(pairs: readonly (readonly [string, Content])[]): Html {
  const shown = pairs.filter(([, value]) => (Array.isArray(value) ? value.length > 0 : value || value === 0));
  return html`<dl class="facts">${shown.map(([name, value]) => html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>`;
}

export function options(
  choices: readonly (readonly [value: string, label: string])[],
  chosen: string,
): Content {
  return choices.map(
    ([value, label]) =>
      html`<option value="${value}"${value === chosen && html` selected`}>${label}</option>`,
  );
}

export function hidden(name: string, value: string | number): Html {
  return html`<input type="hidden" name="${name}" value="${value}">`;
}

export function postForm({ href, formToken }: Visit, path: string, content: Content, layout = 'row'): Html {
  return html`<form method="post" action="${href(path)}" class="${layout}">${hidden('token', formToken)}${content}</form>`;
}

/** Something that cannot be undone takes two steps. */
export function confirmed(label: string, content: Content): Html {
  return html`<details class="confirm"><summary>${label}</summary><div>${content}</div></details>`;
}

/** The script shows the button, which copies the element with this id. */
export function copyButton(id: string, label = 'Copy'): Html {
  return html`<button type="button" data-copy="${id}" aria-live="polite" hidden>${label}</button>`;
}
