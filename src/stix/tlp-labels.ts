// TLP as people write it in a label or a tag.

import { parseTlp, strictestTlp, type TlpLevel } from './tlp.js';

const GAP = String.raw`[^\p{L}\d]`;
const TLP = String.raw`(?<!\p{L})tlp(?:${GAP}{0,3}v?[12](?:[._]?0)?)?`;
// Neither `amber+strct` nor `white-paper` plainly names a level.
const LEVEL = String.raw`(?:amber${GAP}{0,3}strict|amber(?! ?\+)|(?:clear|white)(?![_-]\p{L})|green|red)(?!\p{L})`;
const ALTERNATIVE = '(?: ?[/|,>] ?| or | to )';

const IN_FULL = new RegExp(`traffic${GAP}{0,3}light${GAP}{0,3}protocol(?: ?\\(tlp\\))?`, 'gu');
/** A label that is a level and then the protocol, as in `RED (TLP)`. */
const LEVEL_FIRST = new RegExp(`^${GAP}{0,3}(${LEVEL})${GAP}{1,4}${TLP}${GAP}{0,3}$`, 'u');
const LEVELS = new RegExp(LEVEL, 'gu');
const PLAIN_CLAIM = new RegExp(
  String.raw`(?<!\b(?:no|not|non|never)[ _-])${TLP}${GAP}{0,8}(?:level${GAP}{1,4})?${LEVEL}(?:${ALTERNATIVE}${LEVEL}){0,4}`,
  'gu',
);
/** What follows `tlp-` in a label that is about the protocol. */
const TOPIC = '(?:awareness|compliance|compliant|guidance|guide|guidelines|policy|protocol|review|training)$';
/** `tlp:` before anything, or `tlp-` before one last word. */
const OTHER_CLAIM = new RegExp(
  String.raw`${TLP} {0,3}[:=]|(?:^|[:=/] ?)${TLP}[ _.+-]{1,3}(?!${TOPIC})[\p{L}+]{2,40}(?:[ _-]strict)?$`,
  'u',
);

/** The level of a label that is nothing but `TLP` and a level's name. */
export function tlpSpelledBy(label: string): TlpLevel | undefined {
  return /^\s*tlp/i.test(label) ? parseTlp(label) : undefined;
}

/**
 * The level that a label or tag claims: the strictest that it plainly names, else `red`. Undefined when it makes no
 * claim: `red` is only a colour, and `tlp-training` a topic.
 */
export function tlpOfLabel(label: string): TlpLevel | undefined {
  const text = label
    .normalize('NFKC')
    .replace(/\p{Cf}/gu, '')
    .trim()
    .toLowerCase()
    .replace(IN_FULL, 'tlp')
    .replace(LEVEL_FIRST, 'tlp:$1');
  if (!text.includes('tlp')) return undefined;
  const spelled = tlpSpelledBy(text);
  if (spelled) return spelled;
  if (OTHER_CLAIM.test(text.replace(PLAIN_CLAIM, '#'))) return 'red';
  const names = text.match(PLAIN_CLAIM)?.join(' ').match(LEVELS) ?? [];
  return strictestTlp(names.map((name) => parseTlp(name.replace(/\P{L}/gu, ''))));
}
