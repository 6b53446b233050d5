import { markingRank } from './markings.js';
import type { StixObject } from './object.js';
import { stringsOf } from './object.js';

const LONGEST_CAPTION = 200;

/** What to call an object that is not stored, with the TLP rank that it claims for itself. */
export interface Caption {
  readonly text: string;
  readonly rank: number;
}

/** For anything that was sent as an object, valid or not. */
export function captionOf(sent: Readonly<Record<string, unknown>>): Caption {
  const [text = ''] = stringsOf([sent.pattern, sent.name, sent.value, sent.relationship_type]);
  return { text: text.slice(0, LONGEST_CAPTION), rank: markingRank(sent as StixObject) ?? 0 };
}
