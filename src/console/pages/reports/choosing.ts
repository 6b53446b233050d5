import { hash } from 'node:crypto';
import { counted } from '../../../formats/words.js';
import type { Filing, ReportChanges } from '../../../operations/reports/file.js';
import type { ValueShown } from '../../../operations/reports/preview.js';
import { hidden } from '../../view/forms.js';
import type { Content, Html } from '../../view/html.js';
import { html } from '../../view/html.js';
import { defangProse } from '../../view/objects.js';
import type { Tone } from '../../view/widgets.js';
import { badge, card, emptyState, muted, pager, table, tlpBadge } from '../../view/widgets.js';
import type { Visit } from '../../visit.js';
import { valueCode } from '../values/standing.js';

// The step between a text and its report, in which its values are ticked. What is filed is exactly what was shown ticked.

type Named = Pick<ValueShown, 'type' | 'value'>;
type Reader = (choices: Pick<ReportChanges, 'exclude' | 'include'>) => Promise<Filing>;

export interface Choosing {
  /** With nothing ticked or unticked. */
  readonly found: Filing;
  readonly chosen: Filing;
  readonly choices: Parameters<Reader>[0];
  /** Of what was read. Ticks count only for the text that they were set on. */
  readonly digest: string;
  /** Whether `chosen` has just the values that the form had ticked. */
  readonly isAsTicked: boolean;
  /** Ticked, and yet taken along by one that was not. */
  readonly takenAlong: number;
}

const idOf = ({ type, value }: Named): string => hash('sha256', `${type} ${value}`).slice(0, 12);
const indicatorsOf = ({ values }: Filing): ValueShown[] => values.filter(({ context }) => !context);

/** `read` is a dry run of the filing. `source` is all that decides what it finds. */
export async function choose(
  { field, fields }: Visit,
  source: readonly (string | Buffer)[],
  read: Reader,
): Promise<Choosing> {
  const digest = hash('sha256', source.map((part) => hash('sha256', part)).join());
  const found = await read({});
  if (field('read') !== digest)
    return { found, chosen: found, choices: {}, digest, isAsTicked: false, takenAlong: 0 };
  const ticked = new Set(fields.get('keep'));
  const others = [...found.values.filter(({ context }) => context), ...found.leftOut];
  const choices = {
    exclude: indicatorsOf(found).flatMap((each) => (ticked.has(idOf(each)) ? [] : each.value)),
    include: others.flatMap((each) => (ticked.has(idOf(each)) ? each.value : [])),
  };
  const chosen = choices.exclude.length + choices.include.length > 0 ? await read(choices) : found;
  const kept = new Set(indicatorsOf(chosen).map(idOf));
  const takenAlong = [...ticked].filter((id) => !kept.has(id)).length;
  return {
    found,
    chosen,
    choices,
    digest,
    takenAlong,
    isAsTicked: takenAlong === 0 && kept.size === ticked.size,
  };
}

export function choosingCard({ found, chosen, digest, takenAlong }: Choosing): Html {
  const kept = new Set(indicatorsOf(chosen).map(idOf));
  const row = (each: Named, notes: Content, isOffered = true): Content[] => [
    html`<label class="check"><input type="checkbox" name="keep" value="${idOf(each)}" data-row${kept.has(idOf(each)) && html` checked`}${!isOffered && html` disabled`}>${valueCode(each.value, 120)}</label>`,
    html`<span class="nowrap">${each.type.toLowerCase().replaceAll('_', ' ')}</span>`,
    notes,
  ];
  const note = (word: string, tone: Tone, why: string | null): Content =>
    why && html`<div>${badge(word, tone)} ${defangProse(why)}</div>`;
  const rows = [
    ...found.values.map((each) =>
      row(each, [
        note('Guarded', 'warning', each.guarded),
        note('Not served', 'error', each.suppressed),
        note('Only context', 'neutral', each.context),
        each.known && badge('Known'),
      ]),
    ),
    ...found.leftOut.map((each) =>
      row(each, note('Left out', 'neutral', each.reason), !each.reason.includes('victim')),
    ),
  ];
  const warning =
    takenAlong > 0 &&
    html`<p class="banner warning" role="alert">${counted(takenAlong, 'more value')} had to be unticked: a domain takes its subdomains and URLs along, and a block what is in it.</p>`;
  const list =
    rows.length > 0
      ? table(['Value', 'Type', 'Notes'], rows)
      : emptyState('No value was found', 'The report can be filed without any.');
  const revoked =
    chosen.revoked.length > 0 &&
    html`Saving revokes ${counted(chosen.revoked.length, 'value')} for good: ${chosen.revoked.slice(0, 10).map((value) => html`${valueCode(value)} `)}`;
  return html`${hidden('read', digest)}${hidden('revokes', chosen.revoked.length)}${warning}${revoked && html`<p class="banner warning">${revoked}</p>`}
    ${card(
      `${counted(kept.size, 'value')} to share`,
      html`${list}${rows.length > 0 && pager('Each ticked value becomes an indicator. One that you untick is also taken out of the text.')}`,
      html`<span class="row">${tlpBadge(chosen.tlp)} ${muted(chosen.confidence === null ? 'No severity' : `Confidence ${chosen.confidence}`)}</span>`,
    )}`;
}
