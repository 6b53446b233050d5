import { z } from 'zod';
import { UserError } from '../../errors/user-error.js';
import { tlpName } from '../../formats/words.js';
import type { Changes } from '../../operations/definitions.js';
import { TLP_LEVELS } from '../../stix/tlp.js';
import type { Fields } from '../form-body.js';
import { LARGEST_FILE } from '../form-body.js';
import type { Page, Visit } from '../visit.js';
import type { Content, Html } from './html.js';
import { html } from './html.js';
import { heading, linkButton } from './widgets.js';

export type Choices = readonly (readonly [value: string, label: string])[];

/** One control. Its value is text: `true` or `false` for a check, and with commas for many. */
export interface Control {
  readonly name: string;
  readonly label: Content;
  readonly hint?: Content;
  readonly kind?: 'check' | 'many' | 'number' | 'date' | 'line';
  readonly choices?: Choices;
  readonly placeholder?: string;
  readonly required?: boolean;
  readonly suggestions?: readonly string[];
  /** Why it cannot be changed here. */
  readonly locked?: string | undefined;
}

export type Values = Readonly<Record<string, string>>;

export const TLP_CHOICES: Choices = TLP_LEVELS.map((level) => [level, tlpName(level)]);
export const SEVERITY_CHOICES: Choices = [
  ['', 'None'],
  ['low', 'Low'],
  ['medium', 'Medium'],
  ['high', 'High'],
];

export function options(choices: Choices, chosen: string): Content {
  return choices.map(
    ([value, label]) =>
      html`<option value="${value}"${value === chosen && html` selected`}>${label}</option>`,
  );
}

export function hidden(name: string, value: string | number): Html {
  return html`<input type="hidden" name="${name}" value="${value}">`;
}

/** Tells one showing of a form from the next. The frame gives it its value. */
export const ONCE_FIELD = hidden('once', '');

export const FILE_INPUT = html`<input type="file" name="file" data-most-bytes="${LARGEST_FILE}">`;

export function postForm({ href, session }: Visit, path: string, content: Content, layout = 'row'): Html {
  const encoding =
    html`${content}`.text.includes('<input type="file"') && html` enctype="multipart/form-data"`;
  return html`<form method="post" action="${href(path)}" class="${layout}"${encoding}>${hidden('token', session.browser.formToken)}${ONCE_FIELD}${content}</form>`;
}

export function formCard(visit: Visit, path: string, content: Content): Html {
  return html`<section class="card padded narrow">${postForm(visit, path, content, 'stack')}</section>`;
}

/** A form's fields again, for its next step. */
export function carried(fields: Fields, without: readonly string[] = []): Content {
  return [...fields].map(
    ([name, values]) =>
      !['token', 'once', ...without].includes(name) && values.map((value) => hidden(name, value)),
  );
}

/** A form that is opened first, for what takes a moment's thought. */
export function folded(label: string, content: Content): Html {
  return html`<details class="confirm"><summary>${label}</summary><div>${content}</div></details>`;
}

export interface Question {
  readonly title: string;
  readonly section: string;
  /** The action, which gets the same form again with `answers`. */
  readonly path: string;
  readonly answers?: Values;
  /** How much it affects. */
  readonly effect: Content;
  readonly button: string;
  readonly cancel: string;
}

/** The second step of what cannot be undone. */
export function question(
  visit: Visit,
  { title, section, path, answers = { confirmed: 'yes' }, effect, button, cancel }: Question,
): Page {
  const hasField = html`${effect}`.text.includes(' autofocus');
  const content = html`${carried(visit.fields, Object.keys(answers))}${Object.entries(answers).map(([name, value]) => hidden(name, value))}${effect}
    <div class="row"><button class="danger"${!hasField && html` autofocus`}>${button}</button>${linkButton(visit.href(cancel), 'Cancel')}</div>`;
  return {
    title,
    section,
    body: html`${heading(title, 'Sending this is the last step.')}${formCard(visit, path, content)}`,
  };
}

export function isConfirmed({ field }: Visit): boolean {
  return field('confirmed') !== '';
}

/** What was typed into a control, or undefined if its form was not sent. */
function typedIn({ fields, field }: Visit, { name, kind, locked }: Control): string | undefined {
  if (locked) return undefined;
  // A browser sends nothing for a box that is not ticked.
  const isSent = fields.has(name) || (fields.has('was') && (kind === 'check' || kind === 'many'));
  if (!isSent) return undefined;
  if (kind === 'check') return String(fields.has(name));
  return kind === 'many' ? (fields.get(name) ?? []).toSorted().join(',') : field(name);
}

/** Controls that show what was typed, or else what is stored. */
export function controls(visit: Visit, all: readonly Control[], stored: Values): Content {
  return all.map((control) => controlOf(control, typedIn(visit, control) ?? stored[control.name] ?? ''));
}

/** Goes once into a form with `controls`, to say what they showed at first. */
export function baseline({ field }: Visit, stored: Values): Html {
  return hidden('was', field('was') || Buffer.from(JSON.stringify(stored)).toString('base64url'));
}

/** What the person changed. The rest is left out, so that saving does not undo what someone else changed meanwhile. */
export function changedIn(visit: Visit, all: readonly Control[]): Record<string, string> {
  const was = readBaseline(visit.field('was'));
  return Object.fromEntries(
    all.flatMap((control) => {
      const typed = typedIn(visit, control);
      return typed === undefined || typed === (was[control.name] ?? (control.kind === 'check' ? 'false' : ''))
        ? []
        : [[control.name, typed]];
    }),
  );
}

function readBaseline(text: string): Values {
  try {
    return z
      .record(z.string(), z.string())
      .parse(JSON.parse(Buffer.from(text, 'base64url').toString() || '{}'));
  } catch {
    throw new UserError('The form is damaged. Reload its page.', 'invalid');
  }
}

/** For an operation that takes the keys of the configuration file, where null is a key's default. */
export function asChanges(changed: Values): Changes {
  return Object.fromEntries(Object.entries(changed).map(([key, value]) => [key, value || null]));
}

/** Settings as the controls hold them. */
export function asValues(settings: Readonly<Record<string, unknown>>): Values {
  return Object.fromEntries(
    Object.entries(settings).map(([key, value]) => [
      key,
      Array.isArray(value) ? value.toSorted().join(',') : String(value ?? ''),
    ]),
  );
}

function controlOf(
  { name, label, hint, kind, choices, placeholder, required, suggestions, locked }: Control,
  value: string,
): Html {
  const note = (locked ?? hint) && html`<span class="hint">${locked ?? hint}</span>`;
  const flags = html`${required && html` required`}${locked && html` disabled`}`;
  const box = (sent: string, text: Content, isTicked: boolean): Html =>
    html`<label class="check"><input type="checkbox" name="${name}" value="${sent}"${isTicked && html` checked`}${locked && html` disabled`}><span>${text}</span></label>`;
  if (kind === 'check') return box('yes', html`${label} ${note}`, value === 'true');
  const chosen = kind === 'many' ? value.split(',').filter(Boolean) : [value];
  // What a command set may be none of the usual choices, and must not be lost by saving.
  const offered = choices && [
    ...choices,
    ...chosen
      .filter((each) => each && !choices.some(([known]) => known === each))
      .map((each) => [each, each] as const),
  ];
  if (kind === 'many')
    return html`<fieldset><legend>${label}</legend>${offered?.map(([sent, text]) => box(sent, html`<bdi>${text}</bdi>`, chosen.includes(sent)))}${note}</fieldset>`;
  if (offered)
    return html`<label${kind === 'line' && html` class="line"`}><span>${label}</span><select name="${name}"${flags}>${options(offered, value)}</select>${note}</label>`;
  const list =
    suggestions &&
    html`<datalist id="${name}-list">${suggestions.map((each) => html`<option value="${each}"></option>`)}</datalist>`;
  const type = kind === 'number' ? html` inputmode="numeric"` : kind === 'date' && html` type="date"`;
  return html`<label><span>${label}</span><input name="${name}" value="${value}"${type} autocomplete="off"${placeholder && html` placeholder="${placeholder}"`}${list && html` list="${name}-list"`}${flags}>${note}</label>${list}`;
}

/** The script keeps it up to date with the form around it, from the page at `address`. */
export function liveCount(address: string, content: Content): Html {
  return html`<div class="banner neutral" role="status" data-count="${address}">${content}</div>`;
}
