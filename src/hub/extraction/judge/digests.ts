import type { Place } from './place.js';

const OTHER_DIGEST =
  /\b(?:imp ?hash|import hash|authenti ?hash|pe ?hash|v ?hash|telfhash|cdhash|rich ?(?:pe )?(?:header|hash)|ja[34]\w?|jarm|hassh\w*|thumbprint|fingerprint|serial|certificates?|certs?|commit|mutex(?:es)?|keys?|iv|password|token|guid|uuid|(?:session|campaign|bot|client|victim|transaction) ?id|txid)(?:e?s)?\b/i;
const QUALIFIERS = /^(?:\W|hash|value|number|is|was|of|sha-?\d+|md5){0,12}$/i;

/** A label counts when nothing but its own qualifiers stand between it and the digits: "JA3 hash (MD5): ". */
export function isOtherDigest({ before, after, heading, isListed }: Place): boolean {
  const afterLabels = /[g-z]/i.test(before) ? before.replaceAll('_', ' ').split(OTHER_DIGEST).slice(1) : [];
  if (afterLabels.length > 0 && QUALIFIERS.test(afterLabels.at(-1) ?? '')) return true;
  const [, tag] = /^[`"'*+]* ?[(,|\t] ?"?([\w ]{3,20})"? ?(?:[),|\t]|$)/.exec(after) ?? [];
  if (tag?.replace(OTHER_DIGEST, '').trim() === '') return true;
  if (
    !isListed ||
    !OTHER_DIGEST.test(heading) ||
    /files?|samples?|signed|indicators|iocs?|findings/.test(heading)
  )
    return false;
  return heading.split(' ').length <= 4 && !/(?:sha ?-?(?:1|256)|md5)\W{0,4}$/i.test(before);
}
