import type { Entity } from '../entity.js';
import type { Candidate, Line } from '../find.js';
import type { Outline } from './outline.js';

/** A value. With `aside`, the text names it and does not mean it as an indicator, for that reason. */
export interface Judged extends Entity {
  readonly aside?: string;
}

export interface Setting {
  readonly outline: Outline;
  /** Whether the author defangs, so that a live link is one that readers are meant to follow. */
  readonly defangs: boolean;
  /** A mail's words are the attacker's, and cannot excuse a link. */
  readonly isMail: boolean;
}

export interface Place {
  readonly setting: Setting;
  readonly line: Line;
  readonly written: string;
  readonly before: string;
  readonly after: string;
  readonly heading: string;
  /** Whether it fills a cell or an item of a list, with no word beside it. */
  readonly isListed: boolean;
}

const REACH = 60;
const CELL_END = /^[`"'*+_\]]* *(?:$|[|,;\t<])/;
export const NETWORK_WORD =
  /\b(?:ips?|ipv4|address(?:es)?|c2|c&c|cnc|hosts?|hosted|dns|resolv\w*|connect\w*|contact\w*|beacon\w*|ping\w*|block\w*|scan\w*|traffic|proxy|src|dst|source|destination|domains?|sites?|c2s)\b/i;

export function placeOf(line: Line, candidate: Candidate, setting: Setting): Place {
  const { start, end } = candidate;
  const before = line.text.slice(Math.max(0, start - REACH), start);
  const after = line.text.slice(end, end + REACH);
  const written = line.text.slice(start, end);
  const isListed = CELL_END.test(after) && opensCell(before);
  return { setting, line, written, before, after, isListed, heading: setting.outline.above(line, candidate) };
}

function opensCell(before: string): boolean {
  for (let at = before.length - 1; at >= 0; at--) {
    const character = before.charAt(at);
    if ('|,;\t:"\'`>['.includes(character)) return true;
    if (!' *+_'.includes(character)) return /^[\s\d.)•・#>*-]*$/.test(before.slice(0, at + 1));
  }
  return true;
}
