import { clip } from '../../../formats/words.js';
import { defang } from '../../../values/fang.js';
import type { State } from '../../../values/standing.js';
import type { Html } from '../../view/html.js';
import { html } from '../../view/html.js';
import type { Tone } from '../../view/widgets.js';
import { badge } from '../../view/widgets.js';

const STANDINGS: Record<State, [words: string, tone: Tone]> = {
  active: ['To be blocked', 'error'],
  'not-yet-valid': ['Not valid yet', 'neutral'],
  guarded: ['Guarded', 'warning'],
  expired: ['Expired', 'neutral'],
  benign: ['Benign', 'good'],
  mentioned: ['Only mentioned', 'neutral'],
  revoked: ['Revoked', 'neutral'],
  suppressed: ['Suppressed', 'warning'],
  unknown: ['Not known', 'neutral'],
};

export function standingBadge(state: State): Html {
  return badge(...STANDINGS[state]);
}

export function valueCode(value: string, length = 200): Html {
  return html`<code class="value">${clip(defang(value), length)}</code>`;
}
